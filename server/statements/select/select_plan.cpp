#include "server/statements/select/select_plan.h"

#include <algorithm>

#include "base/contains.h"
#include "server/statements/select/select_executor.h"
#include "server/system/tables.h"
#include "server/types/json.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using ExpressionKind = syntax::Expression::ExpressionKind;

bool is_partition_level_column(const Column* column) {
  return column->kind == ColumnKind::partition_key || column->is_static();
}

}  // namespace

SelectPlan::SelectPlan(const syntax::SelectStatement& parsed, const NameResolver& resolver,
                       std::size_t marker_count)
    : table(resolver.resolve_table(parsed.table)), is_system(is_system_keyspace(table->keyspace)) {
  variables.resize(marker_count);
  ExpressionCompiler compiler(*table, &resolver.resolve_keyspace(table->keyspace), variables);
  plan_selectors(compiler, parsed);

  where = StatementRestrictions(compiler, parsed.where);
  where.plan_select(parsed.allow_filtering);
  key_markers = where.get_key_markers();
  returns_static_only_rows = !where.restricts_clustering() && !where.restricts_regular_columns();
  if (where.restricts_clustering() &&
      std::ranges::any_of(compiler.columns_read, &Column::is_static) &&
      std::ranges::all_of(compiler.columns_read, is_partition_level_column)) {
    throw_invalid_request("Cannot restrict clustering columns when selecting only static columns");
  }

  if (parsed.limit) limit = compiler.compile_value(*parsed.limit, {TypeId::int32}, "[limit]");
  if (parsed.per_partition_limit) {
    if (!aggregates.empty() && parsed.group_by.empty()) {
      throw_invalid_request("PER PARTITION LIMIT is not allowed with aggregate queries.");
    }
    per_partition_limit = compiler.compile_value(*parsed.per_partition_limit, {TypeId::int32},
                                                 "[per_partition_limit]");
  }
  if (parsed.distinct) plan_distinct(compiler, parsed);
  if (!parsed.group_by.empty()) plan_groups(parsed);
  if (!parsed.order_by.empty()) plan_order(parsed);
  plan_columns(compiler);
}

void SelectPlan::plan_selectors(ExpressionCompiler& compiler,
                                const syntax::SelectStatement& parsed) {
  std::vector<syntax::SelectStatement::SelectItem> items = parsed.items;
  if (items.empty()) {
    for (const Column& column : table->columns) {
      items.push_back({{ExpressionKind::column, column.name}});
    }
  }
  for (const syntax::SelectStatement::SelectItem& item : items) {
    const Term& selector = selectors.emplace_back(compiler.compile_selector(item.selector));
    // Casting a column to its declared type yields the column itself, unless it is descending.
    const bool is_column = selector.column != nullptr &&
                           item.selector.kind == ExpressionKind::cast &&
                           !selector.column->descending;
    std::string name = item.alias;
    if (name.empty()) name = is_column ? selector.column->name : format_display_name(item.selector);
    result_columns.push_back({table->keyspace, table->name, name, selector.type});
    if (parsed.json) json_keys.push_back(format_json_key(name));
  }
  if (parsed.json) result_columns = {{table->keyspace, table->name, "[json]", {TypeId::text}}};
  aggregates = std::move(compiler.aggregates);
}

void SelectPlan::plan_distinct(const ExpressionCompiler& compiler,
                               const syntax::SelectStatement& parsed) {
  if (parsed.per_partition_limit) {
    throw_invalid_request("PER PARTITION LIMIT is not allowed with SELECT DISTINCT queries");
  }
  const bool sorts_rows = where.has_partition_key_in_relation() && !parsed.order_by.empty();
  if (!returns_static_only_rows || sorts_rows ||
      !std::ranges::all_of(compiler.columns_read, is_partition_level_column)) {
    throw_invalid_request(
        "SELECT DISTINCT may only request and restrict partition key and static columns");
  }
  for (const Column& column : table->get_partition_key_columns()) {
    if (!where.is_range() || compiler.columns_read.contains(&column)) continue;
    throw_invalid_request(
        "SELECT DISTINCT queries must request all the partition key columns (missing {})",
        column.name);
  }
  per_partition_limit = make_constant_term({TypeId::int32}, to_bytes<std::int32_t>(1));
}

// GROUP BY may omit a column that has an equality restriction.
void SelectPlan::plan_groups(const syntax::SelectStatement& parsed) {
  std::size_t next = 0;
  for (const std::string& name : parsed.group_by) {
    const Column& column = get_column(*table, name);
    const auto column_index = static_cast<std::size_t>(&column - table->columns.data());
    while (column.is_in_primary_key() && next < column_index &&
           where.has_equality_restriction(table->columns[next]))
      ++next;
    if (!column.is_in_primary_key() || next != column_index) {
      throw_invalid_request(
          "Group by only supports PRIMARY KEY columns in their declared order, got {}", name);
    }
    ++next;
  }
  if (next < table->partition_key_size) {
    throw_invalid_request("Group by is not supported on only a part of the partition key");
  }
  group_size = next - table->partition_key_size;
  if (parsed.distinct && *group_size > 0) {
    throw_invalid_request(
        "Grouping on clustering columns is not allowed for SELECT DISTINCT queries");
  }
}

void SelectPlan::plan_order(const syntax::SelectStatement& parsed) {
  if (where.uses_index()) throw_invalid_request("ORDER BY with 2ndary indexes is not supported");
  if (where.is_range()) {
    throw_invalid_request(
        "ORDER BY is only supported when the partition key is restricted by an EQ or an IN.");
  }
  int next = 0;
  for (const syntax::Ordering& ordering : parsed.order_by) {
    const Column& column = get_column(*table, ordering.column);
    const bool is_clustering = column.kind == ColumnKind::clustering;
    while (is_clustering && next < column.position &&
           where.has_equality_restriction(table->get_clustering_columns()[next]))
      ++next;
    if (!is_clustering || next != column.position) {
      throw_invalid_request(
          "Order by only supports clustering columns in their declared order, got {}", column.name);
    }
    ++next;
    const bool is_reversed = ordering.descending != column.descending;
    if (&ordering != parsed.order_by.data() && is_reversed != reversed) {
      throw_invalid_request("Unsupported order by relation");
    }
    reversed = is_reversed;
    if (where.has_partition_key_in_relation())
      sort_columns.push_back({&column, ordering.descending});
  }
}

void SelectPlan::plan_columns(const ExpressionCompiler& compiler) {
  const std::vector<const Column*> filtered = where.get_filtered_columns();
  std::vector<ColumnId> selected_ids;
  for (const Column& column : table->columns) {
    if (column.is_in_primary_key()) continue;
    if (compiler.columns_read.contains(&column) || contains(filtered, &column)) {
      selected_ids.push_back(column.id);
    }
  }
  if (selected_ids.empty()) return;  // Cassandra then reads, and so repairs, every column
  std::ranges::sort(selected_ids);
  const std::size_t key_column_count = table->partition_key_size + table->clustering_size;
  if (selected_ids.size() + key_column_count < table->columns.size())
    columns = std::move(selected_ids);
}

void SelectPlan::execute_statement(StatementServices& services, QueryOptions request,
                                   ReplyChannel reply) const {
  const auto plan = std::static_pointer_cast<const SelectPlan>(shared_from_this());
  std::make_shared<SelectExecutor>(plan, services, std::move(request), reply)->start_query();
}

}  // namespace faultline::server
