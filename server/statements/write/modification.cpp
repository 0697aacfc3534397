#include "server/statements/write/modification.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "server/data/merge.h"
#include "server/types/json.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using syntax::Expression;
using DmlOperation = syntax::ModificationStatement::DmlOperation;

constexpr std::int32_t max_ttl_seconds = 20 * 365 * 86'400;
// In its default storage format Cassandra keeps expiry dates in 32 bits.
constexpr Seconds latest_expiry = std::numeric_limits<std::int32_t>::max() - 1;

std::vector<syntax::Assignment> make_column_markers(const Table& table, int first_marker) {
  std::vector<syntax::Assignment> assignments;
  assignments.reserve(table.columns.size());
  for (const Column& column : table.columns) {
    assignments.push_back(
        {.target = {Expression::ExpressionKind::column, column.name},
         .value = {.kind = Expression::ExpressionKind::marker, .marker = first_marker++}});
  }
  return assignments;
}

BoundValues bind_json_columns(const ModificationPlan& plan, const EvaluationContext& scope) {
  const cql::Value text = plan.json(scope);
  if (!text) throw_invalid_request("Got null for INSERT JSON values");
  std::map<std::string, cql::Value> row = parse_json_row(*plan.table, *text);
  BoundValues bindings = scope.bindings;
  for (const Column& column : plan.table->columns) {
    const bool unset = plan.json_default_unset && !row.contains(column.name);
    bindings.push_back({std::move(row[column.name]), unset});
  }
  return bindings;
}

std::int32_t evaluate_ttl(const ModificationPlan& plan, const EvaluationContext& scope) {
  if (!plan.ttl || plan.ttl.is_unset(scope)) return plan.table->options.default_time_to_live;
  const cql::Value value = plan.ttl(scope);
  const auto ttl = !value || value->empty() ? 0 : ByteReader(*value).read_fixed<std::int32_t>();
  if (ttl < 0 || ttl > max_ttl_seconds)
    throw_invalid_request("A TTL must be from 0 to {}, but was {}", max_ttl_seconds, ttl);
  if (ttl > 0 && to_epoch_seconds(scope.host.get_wall_clock()) + ttl > latest_expiry) {
    throw_invalid_request(
        "A TTL of {} seconds exceeds the maximum supported expiration date, in 2038", ttl);
  }
  return ttl;
}

}  // namespace

ModificationPlan::ModificationPlan(const syntax::ModificationStatement& parsed,
                                   const NameResolver& resolver, ColumnSpecs& variables)
    : action(parsed.action),
      table(resolver.resolve_table(parsed.table)),
      must_exist(parsed.must_exist) {
  require_user_keyspace(table->keyspace);
  const Keyspace* keyspace = &resolver.resolve_keyspace(table->keyspace);
  ExpressionCompiler compiler(*table, keyspace, variables);
  const syntax::UsingClause& attributes = parsed.attributes;
  if (attributes.ttl) ttl = compiler.compile_value(*attributes.ttl, {TypeId::int32}, "[ttl]");
  if (attributes.timestamp) {
    timestamp = compiler.compile_value(*attributes.timestamp, {TypeId::bigint}, "[timestamp]");
  }

  if (parsed.json) {
    json = compiler.compile_value(*parsed.json, {TypeId::text}, "[json]");
    json_default_unset = parsed.json_default_unset;
    ColumnSpecs hidden(variables.size() + table->columns.size());
    ExpressionCompiler column_compiler(*table, keyspace, hidden);
    plan_insert(column_compiler, make_column_markers(*table, static_cast<int>(variables.size())));
  } else if (action == DmlOperation::insert) {
    plan_insert(compiler, parsed.assignments);
  } else {
    for (const syntax::Assignment& change : parsed.assignments)
      changes.emplace_back(compiler, change);
    for (const syntax::Relation& relation : parsed.conditions) {
      conditions.emplace_back(compiler, relation);
    }
    where = StatementRestrictions(compiler, parsed.where);
  }

  const auto is_static = [](const auto& part) { return part.get_column().is_static(); };
  changes_statics = std::ranges::any_of(changes, is_static);
  only_statics = !changes.empty() && std::ranges::all_of(changes, is_static) &&
                 std::ranges::all_of(conditions, is_static) &&
                 (action != DmlOperation::insert || !where.restricts_clustering());
  needs_stored_rows = std::ranges::any_of(changes, &ColumnOperation::needs_stored_row);
  changes_lists = std::ranges::any_of(changes, [](const ColumnOperation& change) {
    return change.get_column().type.id == TypeId::list;
  });
  where.plan_write(action == DmlOperation::remove, only_statics);
  validate_modification();
}

void ModificationPlan::plan_insert(ExpressionCompiler& compiler,
                                   const std::vector<syntax::Assignment>& assignments) {
  if (table->has_counters) {
    throw_invalid_request(
        "INSERT statements are not allowed on counter tables, use UPDATE instead");
  }
  std::vector<syntax::Relation> key;
  std::set<std::string_view> named;
  for (const syntax::Assignment& assignment : assignments) {
    if (!named.insert(assignment.target.text).second)
      throw_invalid_request("The column names contains duplicates");
    if (get_target_column(*table, assignment.target).is_in_primary_key()) {
      key.push_back({assignment.target, RelationOperator::equal, assignment.value});
    } else {
      changes.emplace_back(compiler, assignment);
    }
  }
  where = StatementRestrictions(compiler, key);
}

void ModificationPlan::validate_modification() const {
  if (table->has_counters && (timestamp || ttl || is_conditional())) {
    throw_invalid_request("Counter updates cannot have a custom timestamp, a TTL or a condition");
  }
  if (is_conditional() && timestamp) {
    throw_invalid_request("Cannot provide custom timestamp for conditional updates");
  }
  if (is_conditional() &&
      (where.has_partition_key_in_relation() || where.has_clustering_in_relation())) {
    throw_invalid_request("IN on the primary key is not supported with conditional statements");
  }
  if (action != DmlOperation::remove || only_statics || where.has_full_clustering_key()) return;
  if (!changes.empty())
    throw_invalid_request("Range deletions are not supported for specific columns");
  if (is_conditional()) {
    throw_invalid_request(
        "Conditional DELETE statements must restrict all PRIMARY KEY columns with equality");
  }
}

std::optional<Timestamp> evaluate_timestamp(const Term& term, const EvaluationContext& scope) {
  if (!term || term.is_unset(scope)) return std::nullopt;
  const cql::Value value = term(scope);
  if (!value || value->empty()) throw_invalid_request("Invalid null value of timestamp");
  const auto timestamp = ByteReader(*value).read_fixed<Timestamp>();
  if (timestamp == no_timestamp) throw_invalid_request("Out of bound timestamp {}", timestamp);
  return timestamp;
}

BoundModification::BoundModification(std::shared_ptr<const ModificationPlan> planned,
                                     std::shared_ptr<const BoundValues> input_bindings, Host& host)
    : plan(std::move(planned)), bindings(std::move(input_bindings)) {
  if (plan->json)
    bindings = std::make_shared<BoundValues>(bind_json_columns(*plan, {host, *bindings}));
  const EvaluationContext scope{host, *bindings};
  keys = plan->where.bind_partition_keys(scope);
  if (plan->deletes_ranges()) {
    slices = plan->where.bind_slices(scope);
  } else {
    rows = plan->where.bind_rows(scope);
  }
  if (rows.empty() && slices.empty()) keys.clear();
  timestamp = evaluate_timestamp(plan->timestamp, scope);
  ttl = evaluate_ttl(*plan, scope);
}

Partition BoundModification::build_update(PartitionKey key, Host& host, CellWriter writer,
                                          const Partition* stored) const {
  const EvaluationContext scope{host, *bindings};
  writer.ttl = ttl;
  Partition update{std::move(key)};
  const bool deletes_entire_row = plan->action == DmlOperation::remove && plan->changes.empty();
  if (deletes_entire_row && !plan->where.restricts_clustering()) {
    update.deletion = writer.make_deletion();
    return update;
  }
  for (const Slice& slice : slices) update.ranges.push_back({slice, writer.make_deletion()});

  const auto apply_changes = [&](bool to_statics, const Row* stored_row, Row& row) {
    for (const ColumnOperation& change : plan->changes) {
      if (change.get_column().is_static() == to_statics)
        change.apply_operation(scope, writer, stored_row, row);
    }
    normalize_row(row);
  };
  // Cassandra applies static column operations once per row of an IN, which is observable for
  // counters and lists.
  for (std::size_t i = 0; plan->changes_statics && i < rows.size(); ++i) {
    apply_changes(true, stored == nullptr ? nullptr : &stored->statics, update.statics);
  }
  if (!plan->affects_rows()) return update;
  for (Row row : rows) {
    row.cells.reserve(plan->changes.size() + (plan->action == DmlOperation::insert ? 1 : 0));
    if (deletes_entire_row) row.deletion = writer.make_deletion();
    if (plan->action == DmlOperation::insert) writer.put_cell(row, row_marker, "");
    apply_changes(false, stored == nullptr ? nullptr : stored->find_row(row.clustering), row);
    if (!row.empty()) update.rows.push_back(std::move(row));
  }
  return update;
}

}  // namespace faultline::server
