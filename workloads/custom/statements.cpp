#include "workloads/custom/statements.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/names.h"
#include "cql/value_text.h"
#include "history/byte_pattern.h"

namespace faultline::workload_file {
namespace {

namespace syntax = server::syntax;
using ExpressionKind = syntax::Expression::ExpressionKind;
using DmlOperation = syntax::ModificationStatement::DmlOperation;

void require_condition(bool condition, const std::string& message) {
  if (!condition) throw InputError(message);
}

class StatementAnalyzer {
 public:
  StatementAnalyzer(std::string_view cql, const TableCopy& table)
      : statement_(syntax::parse_cql(cql)), table_(table) {
    analysis_.markers.resize(statement_.marker_count);
  }

  StatementAnalysis analyze_write() {
    const syntax::ModificationStatement& write = validate_modification(false);
    for (const syntax::Assignment& assignment : write.assignments) analyze_assignment(assignment);
    for (const auto* part : {&table_.key.partition, &table_.key.clustering})
      require_key_columns(*part);
    return finish_analysis();
  }

  StatementAnalysis analyze_delete() {
    const syntax::ModificationStatement& remove = validate_modification(true);
    if (remove.assignments.empty()) analysis_.columns = get_names(table_.columns);
    for (const syntax::Assignment& assignment : remove.assignments) {
      if (assignment.target.kind == ExpressionKind::column)
        analysis_.columns.push_back(table_.get_column(assignment.target.text).name);
    }
    return finish_analysis();
  }

  StatementAnalysis analyze_read() {
    const auto* select = std::get_if<syntax::SelectStatement>(&statement_.body);
    require_condition(select != nullptr, "expected a SELECT");
    require_condition(!select->json && !select->distinct, "a read cannot have JSON or DISTINCT");
    analyze_target(select->table, select->where);
    if (select->items.empty()) analysis_.columns = get_names(table_.columns);
    for (const auto& [selector, alias] : select->items) {
      analysis_.columns.push_back(
          selector.kind == ExpressionKind::column ? table_.get_column(selector.text).name : "");
    }
    for (const auto& limit : {select->per_partition_limit, select->limit}) {
      if (limit && limit->kind == ExpressionKind::marker)
        analysis_.markers.at(limit->marker) = {"00000064"};
    }
    return finish_analysis();
  }

 private:
  const syntax::ModificationStatement& validate_modification(bool is_delete) {
    const auto* change = std::get_if<syntax::ModificationStatement>(&statement_.body);
    require_condition(change != nullptr && (change->action == DmlOperation::remove) == is_delete,
                      is_delete ? "expected one DELETE" : "expected one INSERT or UPDATE");
    require_condition(!change->json, "INSERT JSON is not supported: name the columns");
    require_condition(change->conditions.empty() && !change->must_exist,
                      "the statement cannot have an IF; `--workload cas` tests LWTs");
    const std::optional<syntax::Expression>& ttl = change->attributes.ttl;
    require_condition(!ttl || (ttl->kind == ExpressionKind::integer &&
                               ttl->text.find_first_not_of('0') == std::string::npos),
                      "remove the TTL; expired cells would be reported as lost writes");
    require_condition(!change->attributes.timestamp,
                      "remove the TIMESTAMP; --timestamps selects the timestamp source");
    analyze_target(change->table, change->where);
    return *change;
  }

  void analyze_target(const syntax::QualifiedName& name,
                      const std::vector<syntax::Relation>& where) {
    const syntax::QualifiedName& original = table_.original_name;
    require_condition(
        name.name == original.name && (name.keyspace == original.keyspace ||
                                       name.keyspace.empty() || original.keyspace.empty()),
        fmt::format("the statement names another table than {}", original.name));
    for (const syntax::Relation& relation : where) {
      require_condition(relation.left.kind == ExpressionKind::column &&
                            relation.op == server::RelationOperator::equal &&
                            table_.get_column(relation.left.text).is_key,
                        "the WHERE clause can only compare key columns with `=`");
      bind_key_column(table_.get_column(relation.left.text), relation.right);
    }
  }

  void bind_key_column(const TableCopy::Column& column, const syntax::Expression& value) {
    require_condition(!analysis_.key_patterns.contains(column.name),
                      fmt::format("the statement names {} twice", column.name));
    if (value.kind == ExpressionKind::marker) {
      require_condition(
          value.text != "value" || column.name == "value",
          fmt::format("{} is in the key, so it takes :key and not :value", column.name));
      analysis_.markers.at(value.marker) = {column.type.pattern, true};
      analysis_.key_patterns[column.name] = column.type.pattern;
      return;
    }
    require_condition(value.kind >= ExpressionKind::string &&
                          value.kind <= ExpressionKind::duration && column.type.scalar,
                      fmt::format("the key column {} needs :key or a plain constant", column.name));
    try {
      analysis_.key_patterns[column.name] =
          byte_pattern::make_constant_pattern(cql::parse_scalar(*column.type.scalar, value.text));
    } catch (const cql::InvalidValueError& error) {
      throw InputError(fmt::format("{}: {}", column.name, error.what()));
    }
  }

  void analyze_assignment(const syntax::Assignment& assignment) {
    using AssignmentKind = syntax::Assignment::AssignmentOperator;
    if (assignment.target.kind == ExpressionKind::field &&
        assignment.value.kind == ExpressionKind::marker) {
      const TableCopy::Column& column = table_.get_column(assignment.target.parts.at(0).text);
      analysis_.markers.at(assignment.value.marker) = {column.type.pattern};
    }
    if (assignment.target.kind != ExpressionKind::column) return;
    const TableCopy::Column& column = table_.get_column(assignment.target.text);
    const syntax::Expression& value = assignment.value;
    if (column.is_key) {
      bind_key_column(column, value);
      return;
    }
    if (value.kind != ExpressionKind::marker || assignment.kind == AssignmentKind::subtract) return;
    // Applications name a marker after its column.
    const bool is_key_marker = value.text == "key" && column.name != "key";
    analysis_.markers.at(value.marker) = {column.type.pattern, is_key_marker};
    if (is_key_marker || assignment.kind != AssignmentKind::set) return;
    const std::size_t index =
        value.text == "value" ? analysis_.value_marker_count++ : analysis_.columns.size();
    analysis_.columns.insert(analysis_.columns.begin() + static_cast<std::ptrdiff_t>(index),
                             column.name);
  }

  void require_key_columns(const std::vector<std::string>& columns) const {
    for (const std::string& name : columns)
      require_condition(analysis_.key_patterns.contains(name),
                        fmt::format("the statement lacks the key column {}", name));
  }

  StatementAnalysis finish_analysis() {
    require_key_columns(table_.key.partition);
    require_condition(
        std::ranges::none_of(analysis_.markers,
                             [](auto& marker) { return marker.pattern.empty(); }),
        "a marker must be an entire column value or a LIMIT; use constants elsewhere");
    return std::move(analysis_);
  }

  syntax::ParsedStatement statement_;
  const TableCopy& table_;
  StatementAnalysis analysis_;
};

}  // namespace

StatementAnalysis analyze_write_statement(std::string_view cql, const TableCopy& table) {
  return StatementAnalyzer(cql, table).analyze_write();
}

StatementAnalysis analyze_read_statement(std::string_view cql, const TableCopy& table) {
  return StatementAnalyzer(cql, table).analyze_read();
}

StatementAnalysis analyze_delete_statement(std::string_view cql, const TableCopy& table) {
  return StatementAnalyzer(cql, table).analyze_delete();
}

}  // namespace faultline::workload_file
