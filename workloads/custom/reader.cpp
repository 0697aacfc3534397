#include "workloads/custom/reader.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "config/toml_file.h"
#include "history/byte_pattern.h"
#include "server/grammar/tokens.h"
#include "server/types/request_error.h"
#include "workloads/custom/cql_text.h"
#include "workloads/custom/statements.h"

namespace faultline {
namespace workload_file {
namespace {

template <class Read>
auto read_cql(const TomlValue& text, Read read) {
  try {
    return text.parse_with(read);
  } catch (const server::RequestError& error) {
    text.reject_value(error.what());
  }
}

// `write`, `read` or `delete`.
struct StatementEntry {
  StatementEntry(const TomlValue& definition, const TableCopy& table,
                 StatementAnalysis (*analyze)(std::string_view, const TableCopy&))
      : source(definition) {
    definition.validate_keys({"cql", "at"});
    TomlValue text = definition.require_member("cql");
    text.key = definition.key;
    analysis =
        read_cql(text, [&](std::string_view statement) { return analyze(statement, table); });
    cql = text.text;
    level = definition.require_member("at").parse_with([&](std::string_view name) {
      const ConsistencyLevel parsed_level = parse_level(name);
      if (is_serial(parsed_level) || parsed_level == ConsistencyLevel::node_local ||
          (parsed_level == ConsistencyLevel::any && analyze == analyze_read_statement)) {
        throw InputError(fmt::format("{} is not a consistency level for a {}",
                                     get_name(parsed_level), definition.key));
      }
      return parsed_level;
    });
  }

  bool has_column(const std::string& name) const { return contains(analysis.columns, name); }

  const TomlValue& source;
  std::string cql;
  StatementAnalysis analysis;
  ConsistencyLevel level;
};

// Returns the number of distinct keys that `entry` can address. It must address the same row as
// `write`.
std::uint64_t count_distinct_keys(const StatementEntry& entry, const StatementEntry& write) {
  std::uint64_t max_count = 1;
  for (const auto& [column, pattern] : entry.analysis.key_patterns) {
    if (pattern != write.analysis.key_patterns.at(column))
      entry.source.reject_value(
          fmt::format("the key column {} has a different value than in the write", column));
    max_count = std::max(max_count, byte_pattern::get_capacity(pattern));
  }
  if (max_count == 1)
    entry.source.reject_value("the statement needs :key in a key column that is not a boolean");
  return max_count;
}

// Returns the first column that is bound to `:value`, or else the widest that is bound to any
// marker.
const TableCopy::Column& select_checked_column(const TableCopy& table, const StatementEntry& write,
                                               const StatementEntry& read) {
  std::vector<std::string> names = write.analysis.columns;
  if (write.analysis.value_marker_count > 0) names.resize(write.analysis.value_marker_count);
  const auto get_capacity = [&](const std::string& name) {
    const TableCopy::Column& column = table.get_column(name);
    return column.is_static || !column.type.is_single_cell
               ? 1
               : byte_pattern::get_capacity(column.type.pattern);
  };
  std::erase_if(names, [&](const std::string& name) { return get_capacity(name) == 1; });
  if (names.empty()) {
    write.source.reject_value(
        "the statement must set a column to :value that is not a boolean, a counter, static, or a "
        "collection that is not frozen");
  }
  const std::string written = join_text(names, " or ");
  std::erase_if(names, [&](const std::string& name) { return !read.has_column(name); });
  if (names.empty()) read.source.reject_value(fmt::format("the statement must select {}", written));
  return table.get_column(*std::ranges::max_element(names, {}, get_capacity));
}

// Cassandra hashes each component of a composite key with a length prefix and a trailing zero byte.
std::string make_key_pattern(const TableCopy& table, const StatementAnalysis& write) {
  if (table.key.partition.size() == 1) return write.key_patterns.at(table.key.partition[0]);
  std::string pattern;
  for (const std::string& column : table.key.partition) {
    const std::string& part = write.key_patterns.at(column);
    pattern += fmt::format("{:04x}{}00", part.size() / 2, part);
  }
  return pattern;
}

CustomTable make_custom_table(const TomlValue& file, const TableCopy& table,
                              const StatementEntry& write) {
  const StatementEntry read(file.require_member("read"), table, analyze_read_statement);
  const TableCopy::Column& checked = select_checked_column(table, write, read);
  std::vector<std::string> all_columns;
  for (const TableCopy::Column& column : table.columns)
    all_columns.push_back(server::quote_identifier(column.name));
  const std::vector<std::string>& selected = read.analysis.columns;
  CustomTable custom_table{
      .create_statement = table.create_statement,
      .clustering_order = table.clustering_order,
      .write = {rewrite_for_copy(write.cql, table.name), write.analysis.markers, write.level},
      .read = {rewrite_for_copy(
                   read.cql, table.name, join_text(all_columns, ", "),
                   fmt::format(", WRITETIME({})", server::quote_identifier(checked.name))),
               read.analysis.markers, read.level},
      .checked_column_index =
          static_cast<std::size_t>(std::ranges::find(selected, checked.name) - selected.begin()),
      .checked_pattern = checked.type.pattern,
      .max_key_count = count_distinct_keys(write, write)};
  custom_table.max_key_count =
      std::min(custom_table.max_key_count, count_distinct_keys(read, write));
  if (const TomlValue* definition = file.find("delete")) {
    const StatementEntry remove(*definition, table, analyze_delete_statement);
    if (!remove.has_column(checked.name))
      definition->reject_value(
          fmt::format("the statement must delete the row, or {}", checked.name));
    custom_table.remove = {rewrite_for_copy(remove.cql, table.name), remove.analysis.markers,
                           remove.level};
    custom_table.max_key_count =
        std::min(custom_table.max_key_count, count_distinct_keys(remove, write));
  }
  return custom_table;
}

Workload load_workload(const std::filesystem::path& path) {
  const TomlValue file = read_toml_file(path);
  check_file_kind(file, TomlFileKind::workload);
  file.validate_keys({"format", "table", "write", "read", "delete"});
  const TableCopy table =
      read_cql(file.require_member("table"), [](std::string_view text) { return TableCopy(text); });
  const StatementEntry write(file.require_member("write"), table, analyze_write_statement);
  Workload workload = make_custom_workload(make_custom_table(file, table, write));
  workload.name = path.stem();
  workload.key_pattern = make_key_pattern(table, write.analysis);
  if (workload.key_pattern.empty()) write.source.reject_value("a partition key cannot be empty");
  workload.table_options = table.options;
  if (!table.omitted_features.empty()) {
    workload.notes.push_back(fmt::format("Our copy of {} lacks {}.", table.original_name.name,
                                         join_text(table.omitted_features, ", ")));
  }
  return workload;
}

}  // namespace
}  // namespace workload_file

bool is_workload_file(std::string_view argument) { return to_lower(argument).ends_with(".toml"); }

Workload read_workload_file(const std::string& path) { return workload_file::load_workload(path); }

}  // namespace faultline
