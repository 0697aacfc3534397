#include "server/types/values.h"

#include <algorithm>
#include <map>

#include "base/contains.h"
#include "cql/value_text.h"
#include "server/types/request_error.h"
#include "server/types/sort_key.h"

namespace faultline::server {
namespace {

using cql::TypeId;

// Fast path for the most common values, which avoids validating `bytes` by formatting them.
bool is_trivially_valid(TypeId type, std::string_view bytes) {
  switch (type) {
    case TypeId::blob:
    case TypeId::varint:
      return true;
    case TypeId::int32:
    case TypeId::float32:
      return bytes.size() == 4;
    case TypeId::bigint:
    case TypeId::counter:
    case TypeId::timestamp:
    case TypeId::float64:
      return bytes.size() == 8;
    case TypeId::uuid:
      return bytes.size() == 16;
    case TypeId::decimal:
      return bytes.size() > 4;
    case TypeId::ascii:
    case TypeId::text:
      return std::ranges::all_of(bytes, [](char byte) { return (byte & 0x80) == 0; });
    default:
      return false;
  }
}

void check_scalar(TypeId type, std::string_view bytes) {
  if (is_trivially_valid(type, bytes)) return;
  const bool is_newer_type = type == TypeId::smallint || type == TypeId::tinyint ||
                             type == TypeId::date || type == TypeId::time ||
                             type == TypeId::duration;
  if (bytes.empty() && is_newer_type) throw MalformedBytesError("it is empty");
  cql::format_scalar(type, bytes);
}

}  // namespace

std::string canonicalize_value(const cql::Type& type, std::string_view bytes) {
  try {
    if (type.parameters.empty()) {
      check_scalar(type.id, bytes);
      return std::string(bytes);
    }
    std::vector<cql::Value> parts;
    for (const cql::ValueView& part : cql::unpack_value(type.id, bytes)) {
      const cql::Type& element_type = get_part_type(type, parts.size());
      parts.push_back(part ? cql::Value(canonicalize_value(element_type, *part)) : std::nullopt);
    }
    if (!cql::is_collection(type.id) && parts.size() > type.parameters.size()) {
      throw MalformedBytesError("it has too many fields");
    }
    return compose_value(type, parts);
  } catch (const MalformedBytesError& error) {
    throw_invalid_request("Invalid value of type {}: {}", cql::get_name(type), error.what());
  }
}

std::string compose_value(const cql::Type& type, std::vector<cql::ValueView> parts) {
  if (cql::is_collection(type.id) && contains(parts, cql::ValueView())) {
    throw_invalid_request("null is not supported inside collections");
  }
  const std::size_t width = type.parameters.size();
  if ((type.id != TypeId::set && type.id != TypeId::map) || parts.size() <= width) {
    return cql::pack_value(type.id, parts);
  }
  // For duplicate keys, keeps the first key with the last value.
  std::map<std::string, std::size_t> index_by_key;
  for (std::size_t i = 0; i < parts.size(); i += width) {
    const std::size_t first =
        index_by_key.emplace(make_sort_key(type.parameters[0], *parts[i]), i).first->second;
    if (width == 2) parts[first + 1] = parts[i + 1];
  }
  std::vector<cql::ValueView> sorted;
  for (const auto& [key, index] : index_by_key) {
    sorted.insert(sorted.end(), parts.begin() + index, parts.begin() + index + width);
  }
  return cql::pack_value(type.id, sorted);
}

std::string compose_value(const cql::Type& type, const std::vector<cql::Value>& parts) {
  return compose_value(type, std::vector<cql::ValueView>(parts.begin(), parts.end()));
}

cql::ValueView find_element(const cql::Type& type, std::string_view collection,
                            std::string_view key) {
  const std::vector<cql::ValueView> parts = cql::unpack_value(type.id, collection);
  if (type.id == TypeId::list) {
    const std::size_t index = ByteReader(key).read_fixed<std::uint32_t>();
    return index < parts.size() ? parts[index] : std::nullopt;
  }
  const std::size_t width = type.parameters.size();
  for (std::size_t i = 0; i < parts.size(); i += width) {
    if (std::is_eq(compare_values(type.parameters[0], *parts[i], key))) return parts[i + width - 1];
  }
  return std::nullopt;
}

std::size_t get_field_index(const cql::Type& type, const std::string& field) {
  const auto found = std::ranges::find(type.names, field);
  if (found == type.names.end())
    throw_invalid_request("Type {} has no field {}", cql::get_name(type), field);
  return found - type.names.begin();
}

cql::ValueView get_field(std::string_view value, std::size_t index) {
  const std::vector<cql::ValueView> fields = cql::unpack_value(TypeId::udt, value);
  return index < fields.size() ? fields[index] : std::nullopt;
}

bool contains_type(const cql::Type& type, TypeId id) {
  return type.id == id || std::ranges::any_of(type.parameters, [id](const cql::Type& part) {
           return contains_type(part, id);
         });
}

bool is_assignable(const cql::Type& from, const cql::Type& to) {
  if (from.id == to.id) {
    return from.name == to.name &&
           std::ranges::equal(from.parameters, to.parameters, is_assignable);
  }
  switch (to.id) {
    case TypeId::blob:
      return true;
    case TypeId::text:
      return from.id == TypeId::ascii;
    case TypeId::uuid:
      return from.id == TypeId::timeuuid;
    case TypeId::varint:
      return from.id == TypeId::int32 || from.id == TypeId::bigint;
    case TypeId::bigint:
      return from.id == TypeId::timestamp;
    case TypeId::timestamp:
    case TypeId::counter:
      return from.id == TypeId::bigint;
    default:
      return false;
  }
}

}  // namespace faultline::server
