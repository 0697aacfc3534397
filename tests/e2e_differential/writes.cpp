// Random INSERT, UPDATE, DELETE and BATCH statements.

#include "base/text.h"
#include "tests/e2e_differential/generator.h"

namespace faultline::differential {

using TypeKind = ValueDomain::TypeKind;

std::string StatementGenerator::generate_write() {
  if (draw_boolean(1, 8)) return generate_batch();
  const bool conditional = mode_ == WriteMode::conditional && draw_boolean(1, 2);
  return generate_modification(generate_partition_key(!conditional), conditional, true);
}

std::string StatementGenerator::generate_batch() {
  const bool conditional = mode_ == WriteMode::conditional && draw_boolean(2, 3);
  const bool has_batch_timestamp = draw_boolean(1, 2);
  std::string text =
      "BEGIN " + (mode_ == WriteMode::counters ? "COUNTER " : pick_fragment({"", "UNLOGGED "}));
  text += "BATCH" + generate_using_clause(has_batch_timestamp, false);
  CqlFragments key = generate_partition_key(false);
  for (auto remaining = random_.next_between(1, 4); remaining > 0; --remaining) {
    if (!conditional && draw_boolean(1, 2)) key = generate_partition_key(true);
    const bool has_condition = conditional && draw_boolean(1, 2);
    text += " " + generate_modification(key, has_condition, !has_batch_timestamp) + ";";
  }
  return text + " APPLY BATCH";
}

std::string StatementGenerator::generate_modification(CqlFragments key, bool conditional,
                                                      bool has_timestamp) {
  // Of 10 outcomes, 4 are INSERT, 4 are UPDATE and 2 are DELETE.
  constexpr std::uint64_t first_update = 4;
  constexpr std::uint64_t first_delete = 8;
  std::uint64_t verb = deletes_counters_ ? first_delete : first_update;
  if (mode_ != WriteMode::counters) verb = random_.next_below(10);
  if (verb < first_update) {
    const std::string text = generate_insert(key) + (conditional ? " IF NOT EXISTS" : "");
    return text + generate_using_clause(has_timestamp, true);
  }
  const bool removes = verb >= first_delete;
  const bool removes_rows = removes && draw_boolean(2, 3);
  CqlFragments changes;
  bool only_statics = !removes_rows;
  for (auto remaining = removes_rows ? 0 : random_.next_between(1, 2); remaining > 0; --remaining) {
    const Column& column = pick_column(non_key_columns_);
    const std::string change =
        removes ? generate_deletion_target(column) : generate_assignment(column);
    // Cassandra resolves a list index against the condition's read, with the statement's earlier
    // changes applied.
    const bool by_index =
        column.domain.kind == TypeKind::list && change.starts_with(column.name + "[");
    const bool is_avoided = by_index && (conditional || !changes.empty());
    changes.push_back(is_avoided ? column.name + (removes ? "" : " = []") : change);
    only_statics &= column.is_static;
  }
  if (removes_rows && draw_boolean(conditional ? 1 : 5, 8)) {
    for (const std::string& relation : generate_clustering_slice()) key.push_back(relation);
  } else if (only_statics == draw_boolean(1, 20)) {
    for (const Column& column : clustering_) key.push_back(generate_equality(column, !conditional));
  }

  const std::string using_clause = generate_using_clause(has_timestamp, !removes);
  std::string text = removes ? "DELETE " + join_text(changes, ", ") + " FROM t" + using_clause
                             : "UPDATE t" + using_clause + " SET " + join_text(changes, ", ");
  text += " WHERE " + join_text(key, " AND ");
  if (!conditional) return text;
  if (draw_boolean(1, 4)) return text + " IF EXISTS";
  text += " IF " + generate_condition();
  return draw_boolean(1, 4) ? text + " AND " + generate_condition() : text;
}

std::string StatementGenerator::generate_insert(const CqlFragments& key) {
  CqlFragments names;
  CqlFragments input_values;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const std::string prefix = partition_[i].name + " = ";
    names.push_back(partition_[i].name);
    input_values.push_back(key[i].starts_with(prefix) ? key[i].substr(prefix.size())
                                                      : generate_value(partition_[i].domain));
  }
  const bool only_statics = draw_boolean(1, 10);
  for (const Column& column : clustering_) {
    if (only_statics) break;
    names.push_back(column.name);
    input_values.push_back(generate_value(column.domain));
  }
  for (const Column& column : non_key_columns_) {
    if (draw_boolean(1, 3) || (only_statics && !column.is_static)) continue;
    names.push_back(column.name);
    input_values.push_back(draw_boolean(1, 10) ? "null" : generate_value(column.domain));
  }
  return "INSERT INTO t (" + join_text(names, ", ") + ") VALUES (" + join_text(input_values, ", ") +
         ")";
}

std::string StatementGenerator::generate_assignment(const Column& column) {
  const ValueDomain& domain = column.domain;
  const std::string& name = column.name;
  const auto generate_nullable = [this](const ValueDomain& value_domain) {
    return draw_boolean(1, 8) ? "null" : generate_value(value_domain);
  };
  if (mode_ == WriteMode::counters) {
    const std::string sign = pick_fragment({" + ", " - "});
    return name + " = " + name + sign + generate_value(domain);
  }
  if (!domain.has_cells() || draw_boolean(1, 4)) return name + " = " + generate_nullable(domain);
  if (domain.kind == TypeKind::user) {
    return draw_boolean(1, 2) ? name + ".a = " + generate_nullable(domain.parts[0])
                              : name + ".b = " + generate_nullable(domain.parts[1]);
  }
  const auto random_number = random_.next_below(6);
  if (random_number == 0 && domain.kind == TypeKind::map)
    return name + " -= {" + generate_value(domain.parts[0]) + "}";
  if (random_number == 0) return name + " = " + name + " - " + generate_value(domain);
  if (random_number == 1 && domain.kind == TypeKind::list)
    return name + " = " + generate_value(domain) + " + " + name;
  if (random_number > 3 && domain.kind != TypeKind::set) {
    const std::string element = generate_deletion_target(column);
    if (element != name) return element + " = " + generate_nullable(domain.parts.back());
  }
  return name + " = " + name + " + " + generate_value(domain);
}

// The column, or an element or field of it.
std::string StatementGenerator::generate_deletion_target(const Column& column) {
  const ValueDomain& domain = column.domain;
  if (!domain.has_cells() || draw_boolean(1, 3)) return column.name;
  if (domain.kind == TypeKind::user) return column.name + pick_fragment({".a", ".b"});
  return column.name + "[" +
         (domain.kind == TypeKind::list ? pick_fragment({"0", "1"})
                                        : generate_value(domain.parts[0])) +
         "]";
}

std::string StatementGenerator::generate_condition() {
  const Column& column = pick_column(non_key_columns_);
  if (draw_boolean(1, 3))
    return generate_deletion_target(column) + pick_fragment({" = null", " != null"});
  if (column.domain.kind == TypeKind::user && draw_boolean(1, 2)) {
    return generate_comparison({column.name + ".a", column.domain.parts[0]});
  }
  if (column.domain.kind == TypeKind::list && draw_boolean(1, 3)) {
    return generate_comparison({column.name + "[0]", column.domain.parts[0]});
  }
  return generate_comparison(column);
}

std::string StatementGenerator::generate_using_clause(bool has_timestamp, bool with_ttl) {
  CqlFragments parts;
  if (has_timestamp && mode_ == WriteMode::explicit_timestamps) {
    time_ += random_.next_between(0, 1);
    const std::int64_t max_backdate = draw_boolean(1, 3) ? 60 : 3;
    parts.push_back("TIMESTAMP " + std::to_string(time_ - random_.next_between(0, max_backdate)));
  }
  if (with_ttl && mode_ != WriteMode::counters && !unused_ttls_.empty() && draw_boolean(1, 5)) {
    parts.push_back("TTL " + std::to_string(unused_ttls_.back()));
    unused_ttls_.pop_back();
  }
  return parts.empty() ? "" : " USING " + join_text(parts, " AND ");
}

}  // namespace faultline::differential
