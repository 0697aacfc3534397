#include "cql/response.h"

#include "cql/notation.h"

namespace faultline::cql {
namespace {

constexpr std::size_t tracing_id_bytes = 16;
constexpr std::size_t min_column_bytes = 4;
constexpr std::size_t min_cell_bytes = 4;

// Returns a reader positioned after the tracing ID, warnings and custom payload, if present.
ProtocolReader make_body_reader(const Frame& frame) {
  if ((frame.flags & frame_flag::compressed) != 0)
    throw MalformedBytesError("compressed frames are unsupported");
  ProtocolReader reader(frame.body);
  if ((frame.flags & frame_flag::tracing) != 0) reader.read_raw(tracing_id_bytes);
  if ((frame.flags & frame_flag::warnings) != 0) reader.read_string_list();
  if ((frame.flags & frame_flag::custom_payload) != 0) reader.skip_bytes_map();
  return reader;
}

bool is_result_kind(std::int32_t number, ResultKind kind) {
  return number == static_cast<std::int32_t>(kind);
}

Columns read_columns(ProtocolReader& reader, std::int32_t flags, std::size_t count) {
  if (count > reader.get_remaining().size() / min_column_bytes)
    throw MalformedBytesError("column count exceeds the remaining bytes");
  const auto skip_table = [&] {
    reader.read_string();
    reader.read_string();
  };
  const bool has_global_table_spec = (flags & rows_flag::global_table_spec) != 0;
  if (has_global_table_spec) skip_table();
  auto columns = std::make_shared<std::vector<Column>>(count);
  for (Column& column : *columns) {
    if (!has_global_table_spec) skip_table();
    column.name = reader.read_string();
    column.type = reader.read_type();
  }
  return columns;
}

void read_rows(ProtocolReader& reader, const Columns& cached_columns, Response& response) {
  const auto flags = reader.read_fixed<std::int32_t>();
  const std::size_t column_count = reader.read_fixed<std::uint32_t>();
  if ((flags & rows_flag::more_pages) != 0)
    response.paging_state = reader.read_value().value_or("");
  response.columns = (flags & rows_flag::no_metadata) != 0
                         ? cached_columns
                         : read_columns(reader, flags, column_count);
  if (!response.columns || response.columns->size() != column_count) {
    throw MalformedBytesError("result columns do not match the prepared statement");
  }
  if (column_count == 0) return;
  response.cells.resize(reader.read_count(column_count * min_cell_bytes) * column_count);
  for (Value& cell : response.cells) {
    if (const ValueView bytes = reader.read_value()) cell.emplace(*bytes);
  }
}

}  // namespace

Response read_response(const Frame& frame, const Columns& cached_columns) {
  ProtocolReader reader = make_body_reader(frame);
  Response response;
  if (frame.opcode == Opcode::error) {
    response.error = reader.read_error();
    return response;
  }
  if (frame.opcode != Opcode::result) throw MalformedBytesError("expected a RESULT or ERROR frame");
  const auto kind = reader.read_fixed<std::int32_t>();
  if (is_result_kind(kind, ResultKind::rows)) {
    read_rows(reader, cached_columns, response);
  } else if (is_result_kind(kind, ResultKind::schema_change)) {
    response.schema_changed = true;
  } else if (is_result_kind(kind, ResultKind::set_keyspace)) {
    response.keyspace = reader.read_string();
  } else if (!is_result_kind(kind, ResultKind::void_result)) {
    throw MalformedBytesError("unexpected result kind");
  }
  return response;
}

PreparedStatement read_prepared(const Frame& frame) {
  ProtocolReader reader = make_body_reader(frame);
  if (frame.opcode != Opcode::result ||
      !is_result_kind(reader.read_fixed<std::int32_t>(), ResultKind::prepared)) {
    throw MalformedBytesError("expected a RESULT of kind Prepared");
  }
  PreparedStatement prepared{.id = std::string(reader.read_string())};
  if (prepared.id.empty()) throw MalformedBytesError("empty prepared statement ID");

  const auto marker_flags = reader.read_fixed<std::int32_t>();
  const std::size_t markers = reader.read_fixed<std::uint32_t>();
  reader.read_raw(reader.read_count(2) * 2);  // which markers make up the partition key
  prepared.markers = read_columns(reader, marker_flags, markers);

  const auto flags = reader.read_fixed<std::int32_t>();
  const std::size_t column_count = reader.read_fixed<std::uint32_t>();
  if ((flags & rows_flag::no_metadata) == 0 && column_count > 0) {
    prepared.columns = read_columns(reader, flags, column_count);
  }
  return prepared;
}

}  // namespace faultline::cql
