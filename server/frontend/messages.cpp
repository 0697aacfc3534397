#include "server/frontend/messages.h"

#include <algorithm>
#include <map>

#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

struct RawValue {
  bool unset = false;
  cql::ValueView bytes;
};

RawValue read_raw_value(cql::ProtocolReader& in) {
  return {in.is_at_unset_value(), in.read_value()};
}

BoundValue validate_binding(const RawValue& raw, const ColumnSpec& variable) {
  return {raw.bytes ? cql::Value(canonicalize_value(variable.type, *raw.bytes)) : std::nullopt,
          raw.unset};
}

[[noreturn]] void throw_value_count_mismatch(std::size_t marker_count, std::size_t value_count) {
  throw_invalid_request("Invalid amount of bind variables: there are {} markers but {} values",
                        marker_count, value_count);
}

bool has_single_table(const ColumnSpecs& columns) {
  return !columns.empty() && std::ranges::all_of(columns, [&](const ColumnSpec& column) {
    return column.table == columns[0].table && column.keyspace == columns[0].keyspace;
  });
}

void write_column_specs(cql::ProtocolWriter& out, const ColumnSpecs& columns,
                        bool is_single_table) {
  for (const ColumnSpec& column : columns) {
    if (!is_single_table || &column == columns.data()) {
      out.write_string(column.keyspace);
      out.write_string(column.table);
    }
    out.write_string(column.name);
    out.write_type(column.type);
  }
}

void write_metadata(cql::ProtocolWriter& out, const ColumnSpecs& columns,
                    std::string_view paging_state, bool skip_metadata) {
  namespace flag = cql::rows_flag;
  const bool is_single_table = !skip_metadata && has_single_table(columns);
  out.write_fixed<std::int32_t>((skip_metadata ? flag::no_metadata : 0) |
                                (is_single_table ? flag::global_table_spec : 0) |
                                (paging_state.empty() ? 0 : flag::more_pages));
  out.write_fixed(static_cast<std::int32_t>(columns.size()));
  if (!paging_state.empty()) out.write_long_string(paging_state);
  if (!skip_metadata) write_column_specs(out, columns, is_single_table);
}

Timestamp get_changed_at(const TablePtr& table) { return table->changed_at; }
template <class Item>
Timestamp get_changed_at(const Item& item) {
  return item.changed_at;
}

// Calls `on_change(change, name)` for each difference between `before` and `after`.
template <class Item, class Note>
void visit_differences(const NameMap<Item>& before, const NameMap<Item>& after, Note on_change) {
  for (const auto& [name, item] : before) {
    if (!after.contains(name)) on_change("DROPPED", name);
  }
  for (const auto& [name, item] : after) {
    const auto old = before.find(name);
    if (old == before.end()) {
      on_change("CREATED", name);
    } else if (get_changed_at(old->second) != get_changed_at(item)) {
      on_change("UPDATED", name);
    }
  }
}

}  // namespace

BoundValues read_bindings(cql::ProtocolReader& in, const ColumnSpecs& variables, bool named) {
  const std::size_t count = in.read_fixed<std::uint16_t>();
  BoundValues bindings;
  bindings.reserve(variables.size());
  if (!named) {
    if (count != variables.size()) throw_value_count_mismatch(variables.size(), count);
    for (const ColumnSpec& variable : variables)
      bindings.push_back(validate_binding(read_raw_value(in), variable));
    return bindings;
  }
  std::map<std::string_view, RawValue> values_by_name;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view name = in.read_string();
    values_by_name[name] = read_raw_value(in);
  }
  for (const ColumnSpec& variable : variables) {
    const auto found = values_by_name.find(variable.name);
    if (found == values_by_name.end())
      throw_invalid_request("No value was given for the marker {}", variable.name);
    bindings.push_back(validate_binding(found->second, variable));
  }
  return bindings;
}

QueryOptions read_request(cql::ProtocolReader& in, const ColumnSpecs& variables,
                          ReplyChannel& reply) {
  namespace flag = cql::query_flag;
  QueryOptions request{.level = in.read_level()};
  const auto flags = in.read_fixed<std::uint8_t>();
  const auto has_flag = [flags](std::uint8_t mask) { return (flags & mask) != 0; };
  if (has_flag(flag::values)) {
    request.bindings = read_bindings(in, variables, has_flag(flag::named_values));
  } else if (!variables.empty()) {
    throw_value_count_mismatch(variables.size(), 0);
  }
  reply.skip_metadata = has_flag(flag::skip_metadata);
  if (has_flag(flag::page_size)) request.page_size = in.read_fixed<std::int32_t>();
  if (has_flag(flag::paging_state)) request.paging_state = in.read_value().value_or("");
  if (has_flag(flag::serial_level)) request.serial = in.read_level();
  if (has_flag(flag::timestamp)) request.timestamp = in.read_fixed<Timestamp>();
  if (request.timestamp == no_timestamp) throw MalformedBytesError("Out of bound timestamp");
  return request;
}

void write_result(cql::ProtocolWriter& out, const StatementResult& result, bool skip_metadata) {
  out.write_fixed(static_cast<std::int32_t>(result.kind));
  if (result.kind == cql::ResultKind::set_keyspace) out.write_string(result.keyspace);
  if (result.kind == cql::ResultKind::schema_change) write_schema_change(out, *result.change);
  if (result.kind != cql::ResultKind::rows) return;
  write_metadata(out, *result.columns, result.paging_state, skip_metadata);
  out.write_fixed(result.row_count);
  out.write_raw(result.cells);
}

void write_prepared(cql::ProtocolWriter& out, std::string_view id, const StatementPlan& statement) {
  out.write_fixed(static_cast<std::int32_t>(cql::ResultKind::prepared));
  out.write_string(id);
  const bool is_single_table = has_single_table(statement.variables);
  out.write_fixed<std::int32_t>(is_single_table ? cql::rows_flag::global_table_spec : 0);
  out.write_fixed(static_cast<std::int32_t>(statement.variables.size()));
  out.write_fixed(static_cast<std::int32_t>(statement.key_markers.size()));
  for (const int marker : statement.key_markers)
    out.write_fixed(static_cast<std::uint16_t>(marker));
  write_column_specs(out, statement.variables, is_single_table);
  write_metadata(out, statement.result_columns, {}, statement.result_columns.empty());
}

void write_schema_change(cql::ProtocolWriter& out, const SchemaChange& change) {
  out.write_string(change.change);
  out.write_string(change.target);
  out.write_string(change.keyspace);
  if (!change.name.empty()) out.write_string(change.name);
}

std::vector<SchemaChange> diff_schemas(const Schema& before, const Schema& after) {
  std::vector<SchemaChange> changes;
  visit_differences(before.keyspaces, after.keyspaces,
                    [&](std::string_view change, const std::string& name) {
                      changes.push_back({change, "KEYSPACE", name});
                    });
  const Keyspace empty_keyspace;
  for (const auto& entry : after.keyspaces) {
    const Keyspace& keyspace = entry.second;
    const Keyspace* found = before.find_keyspace(keyspace.name);
    const Keyspace& old = found == nullptr ? empty_keyspace : *found;
    visit_differences(old.types, keyspace.types,
                      [&](std::string_view change, const std::string& name) {
                        changes.push_back({change, "TYPE", keyspace.name, name});
                      });
    visit_differences(old.tables, keyspace.tables,
                      [&](std::string_view change, const std::string& name) {
                        changes.push_back({change, "TABLE", keyspace.name, name});
                      });
  }
  return changes;
}

}  // namespace faultline::server
