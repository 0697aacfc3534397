#include "cql/notation.h"

#include <limits>

namespace faultline::cql {
namespace {

constexpr int max_type_depth = 64;
constexpr std::string_view duration_class = "org.apache.cassandra.db.marshal.DurationType";

bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }

std::size_t get_parts_per_element(TypeId collection) { return collection == TypeId::map ? 2 : 1; }

bool is_timeout_or_failure(ErrorCode code) {
  return code == ErrorCode::write_timeout || code == ErrorCode::read_timeout ||
         code == ErrorCode::write_failure || code == ErrorCode::read_failure;
}
bool is_failure(ErrorCode code) {
  return code == ErrorCode::write_failure || code == ErrorCode::read_failure;
}
bool is_read_error(ErrorCode code) {
  return code == ErrorCode::read_timeout || code == ErrorCode::read_failure;
}

}  // namespace

void ProtocolWriter::write_string(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), std::numeric_limits<std::uint16_t>::max());
  while (size > 0 && size < text.size() && is_continuation_byte(text[size])) --size;
  write_fixed(static_cast<std::uint16_t>(size));
  write_raw(text.substr(0, size));
}

void ProtocolWriter::write_string_list(const std::vector<std::string>& list) {
  write_fixed(static_cast<std::uint16_t>(list.size()));
  for (const std::string& text : list) write_string(text);
}

void ProtocolWriter::write_type(const Type& type) {
  // Protocol v4 has no type code for `duration`.
  if (type.id == TypeId::duration) {
    return this->write_type({.id = TypeId::custom, .names = {std::string(duration_class)}});
  }
  write_fixed(static_cast<std::uint16_t>(type.id));
  if (type.id == TypeId::custom) write_string(type.names.at(0));
  if (type.id == TypeId::udt) {
    write_string(type.keyspace);
    write_string(type.name);
  }
  if (type.id == TypeId::udt || type.id == TypeId::tuple) {
    write_fixed(static_cast<std::uint16_t>(type.parameters.size()));
  }
  for (std::size_t index = 0; index < type.parameters.size(); ++index) {
    if (type.id == TypeId::udt) write_string(type.names.at(index));
    this->write_type(type.parameters[index]);
  }
}

void ProtocolWriter::write_error(const Error& error) {
  write_fixed(static_cast<std::int32_t>(error.code));
  write_string(error.message);
  if (error.code == ErrorCode::unavailable) {
    write_level(error.level);
    write_fixed<std::int32_t>(error.required);
    write_fixed<std::int32_t>(error.received);
  } else if (is_timeout_or_failure(error.code)) {
    write_level(error.level);
    write_fixed<std::int32_t>(error.received);
    write_fixed<std::int32_t>(error.required);
    if (is_failure(error.code)) write_fixed<std::int32_t>(error.failure_count);
    if (is_read_error(error.code)) {
      write_fixed<std::uint8_t>(error.data_present);
    } else {
      write_string(error.write_type);
    }
  } else if (error.code == ErrorCode::already_exists) {
    write_string(error.keyspace);
    write_string(error.table);
  } else if (error.code == ErrorCode::unprepared) {
    write_string(error.statement_id);
  } else if (error.code == ErrorCode::function_failure) {
    write_string(error.keyspace);
    write_string("");
    write_string_list({});
  }
}

std::size_t ProtocolReader::read_count(std::size_t item_bytes) {
  const std::size_t count = read_fixed<std::uint32_t>();
  if (count > get_remaining().size() / item_bytes)
    throw MalformedBytesError("element count exceeds the remaining bytes");
  return count;
}

ConsistencyLevel ProtocolReader::read_level() {
  const auto code = read_fixed<std::uint16_t>();
  if (code > static_cast<std::uint16_t>(ConsistencyLevel::node_local)) {
    throw MalformedBytesError("Unknown code " + std::to_string(code) + " for a consistency level");
  }
  return static_cast<ConsistencyLevel>(code);
}

std::vector<std::string> ProtocolReader::read_string_list() {
  std::vector<std::string> list;
  for (auto remaining_count = read_fixed<std::uint16_t>(); remaining_count > 0; --remaining_count)
    list.emplace_back(read_string());
  return list;
}

void ProtocolReader::skip_bytes_map() {
  for (auto remaining_count = read_fixed<std::uint16_t>(); remaining_count > 0; --remaining_count) {
    read_string();
    read_value();
  }
}

Type ProtocolReader::read_type(int depth) {
  if (depth > max_type_depth) throw MalformedBytesError("a type is nested too deeply");
  const auto code = read_fixed<std::uint16_t>();
  Type type{.id = static_cast<TypeId>(code)};
  if (code > 0xFF || get_name(type.id).empty()) {
    throw MalformedBytesError("unknown type code " + std::to_string(code));
  }
  if (type.id == TypeId::custom) {
    const std::string_view name = read_string();
    if (name == duration_class) return {.id = TypeId::duration};
    type.names.emplace_back(name);
  }
  if (type.id == TypeId::udt) {
    read_string();  // its keyspace
    read_string();  // its name
  }
  std::size_t parts = is_collection(type.id) ? get_parts_per_element(type.id) : 0;
  if (type.id == TypeId::udt || type.id == TypeId::tuple) parts = read_fixed<std::uint16_t>();
  for (; parts > 0; --parts) {
    if (type.id == TypeId::udt) type.names.emplace_back(read_string());
    type.parameters.push_back(this->read_type(depth + 1));
  }
  return type;
}

Error ProtocolReader::read_error() {
  Error error;
  const auto code = read_fixed<std::int32_t>();
  // Negative codes are client-side, and `not_sent` from a server would wrongly imply no effect.
  error.code = code < 0 ? ErrorCode::server : static_cast<ErrorCode>(code);
  error.message = read_string();
  if (error.code == ErrorCode::unavailable) {
    error.level = read_level();
    error.required = read_fixed<std::int32_t>();
    error.received = read_fixed<std::int32_t>();
  } else if (is_timeout_or_failure(error.code)) {
    error.level = read_level();
    error.received = read_fixed<std::int32_t>();
    error.required = read_fixed<std::int32_t>();
    if (is_failure(error.code)) error.failure_count = read_fixed<std::int32_t>();
    if (is_read_error(error.code)) {
      error.data_present = read_fixed<std::uint8_t>() != 0;
    } else {
      error.write_type = read_string();
    }
  } else if (error.code == ErrorCode::already_exists) {
    error.keyspace = read_string();
    error.table = read_string();
  } else if (error.code == ErrorCode::unprepared) {
    error.statement_id = read_string();
  }
  return error;
}

std::vector<ValueView> unpack_value(TypeId type, std::string_view bytes) {
  ProtocolReader reader(bytes);
  std::vector<ValueView> parts;
  if (is_collection(type)) {
    const std::size_t width = get_parts_per_element(type);
    parts.resize(reader.read_count(4 * width) * width);
    for (ValueView& part : parts) part = reader.read_value();
    if (!reader.empty()) throw MalformedBytesError("a collection has bytes after its last element");
  }
  while (!reader.empty()) parts.push_back(reader.read_value());
  return parts;
}

std::string pack_value(TypeId type, const std::vector<ValueView>& parts) {
  std::string bytes;
  ProtocolWriter writer(bytes);
  if (is_collection(type)) {
    writer.write_fixed(static_cast<std::int32_t>(parts.size() / get_parts_per_element(type)));
  }
  for (const ValueView& part : parts) writer.write_value(part);
  return bytes;
}

}  // namespace faultline::cql
