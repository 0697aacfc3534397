#include "tests/e2e_differential/generator.h"

#include "base/text.h"

namespace faultline::differential {

using scenario::Step;
using TypeKind = ValueDomain::TypeKind;

StatementGenerator::StatementGenerator(std::uint64_t seed) : random_(seed) {
  const auto random_number = random_.next_below(10);
  if (random_number == 0) {
    mode_ = WriteMode::counters;
  } else if (random_number < 4) {
    mode_ = WriteMode::conditional;
  } else {
    mode_ = WriteMode::explicit_timestamps;
  }
  for (int remaining = draw_boolean(1, 4) ? 2 : 1; remaining > 0; --remaining) {
    partition_.push_back({"k" + std::to_string(partition_.size()), generate_key_domain(random_)});
  }
  for (auto remaining = random_.next_below(4); remaining > 0; --remaining) {
    clustering_.push_back({"c" + std::to_string(clustering_.size()), generate_key_domain(random_),
                           false, draw_boolean(1, 3)});
    // Cassandra mishandles a descending column of a composite type.
    clustering_.back().descending &= clustering_.back().domain.kind == TypeKind::scalar;
  }
  for (auto remaining = random_.next_between(2, 6); remaining > 0; --remaining) {
    non_key_columns_.push_back(
        {"v" + std::to_string(non_key_columns_.size()),
         mode_ == WriteMode::counters ? make_counter_domain() : generate_column_domain(random_),
         !clustering_.empty() && draw_boolean(1, 4)});
  }
  // TTLs are unique, because a tie between equal TTLs would depend on the wall clock time of the
  // writes.
  for (int thousands = 10; thousands < 5000; ++thousands)
    unused_ttls_.push_back(thousands * 1000 - 1);
  random_.shuffle(unused_ttls_);
}

std::vector<Step> StatementGenerator::generate_steps(std::size_t count) {
  std::vector<Step> steps;
  const auto add_statement = [&](std::string text) {
    steps.push_back({.statement = {std::move(text)}});
  };
  add_statement(create_user_type);
  add_statement(generate_create_table());
  for (auto remaining = random_.next_between(-1, 2); remaining > 0; --remaining)
    add_statement(generate_create_index());
  while (steps.size() < count) {
    deletes_counters_ = steps.size() > count * 3 / 4;
    const auto random_number = random_.next_below(400);
    if (random_number < 8) {
      steps.push_back(scenario::make_fault_step(MaintenanceOperation{
          random_number < 6 ? AdminOperation::flush : AdminOperation::compact}));
    } else if (random_number == 8 && mode_ != WriteMode::counters) {
      add_statement(generate_alter_table());
    } else if (random_number < 200) {
      add_statement(generate_write());
    } else {
      add_statement(generate_select());
      // Over protocol v4, Cassandra often fails to read the second page of a GROUP BY.
      const bool groups = steps.back().statement.text.find("GROUP BY") != std::string::npos;
      if (draw_boolean(1, 3) && !groups)
        steps.back().statement.page_size = static_cast<int>(random_.next_between(1, 4));
    }
  }
  add_statement("SELECT * FROM t");
  add_statement(
      "SELECT column_name, clustering_order, kind, position, type FROM system_schema.columns "
      "WHERE keyspace_name = '$keyspace'");
  return steps;
}

std::string StatementGenerator::generate_create_table() {
  CqlFragments columns;
  CqlFragments key;
  CqlFragments order;
  for (const auto* group : {&non_key_columns_, &clustering_, &partition_}) {
    for (const Column& column : *group) {
      columns.push_back(column.name + " " + column.domain.type +
                        (column.is_static ? " STATIC" : ""));
    }
  }
  for (const Column& column : partition_) key.push_back(column.name);
  key = {"(" + join_text(key, ", ") + ")"};
  for (const Column& column : clustering_) {
    key.push_back(column.name);
    order.push_back(column.name + (column.descending ? " DESC" : " ASC"));
  }
  return "CREATE TABLE t (" + join_text(columns, ", ") + ", PRIMARY KEY (" + join_text(key, ", ") +
         "))" + (order.empty() ? "" : " WITH CLUSTERING ORDER BY (" + join_text(order, ", ") + ")");
}

std::string StatementGenerator::generate_create_index() {
  const Column& column = pick_any_column();
  std::string target = column.name;
  if (column.domain.is_collection()) {
    target =
        (column.domain.frozen ? "FULL" : pick_fragment({"VALUES", "VALUES", "KEYS", "ENTRIES"})) +
        "(" + target + ")";
  }
  return "CREATE INDEX ON t (" + target + ")" + (draw_boolean(1, 2) ? " USING 'sai'" : "");
}

// Generated statements keep referencing a dropped column until it is added again.
std::string StatementGenerator::generate_alter_table() {
  if (dropped_.empty() && draw_boolean(2, 3)) {
    dropped_.push_back(pick_column(non_key_columns_));
    return "ALTER TABLE t DROP " + dropped_[0].name +
           (mode_ == WriteMode::conditional ? "" : " USING TIMESTAMP " + std::to_string(time_));
  }
  if (dropped_.empty())
    non_key_columns_.push_back(
        {"w" + std::to_string(non_key_columns_.size()), generate_column_domain(random_)});
  const Column added = dropped_.empty() ? non_key_columns_.back() : dropped_[0];
  dropped_.clear();
  return "ALTER TABLE t ADD " + added.name + " " + added.domain.type +
         (added.is_static ? " STATIC" : "");
}

const StatementGenerator::Column& StatementGenerator::pick_any_column() {
  if (draw_boolean(1, 8)) return pick_column(partition_);
  return pick_column(!clustering_.empty() && draw_boolean(1, 4) ? clustering_ : non_key_columns_);
}

std::string StatementGenerator::generate_value(const ValueDomain& domain) {
  if (draw_boolean(1, 300)) return "null";
  // Cassandra stores any constant in a tuple, and any blob in a tinyint, unchecked.
  if (draw_boolean(1, 300) && domain.kind != TypeKind::tuple && domain.type != "tinyint")
    return pick_fragment({"'x'", "1.5", "[1]", "{}", "0x01", "99999999999999999999"});
  return domain.generate_value(random_);
}

// Cassandra reads a null bound as an empty one.
std::string StatementGenerator::generate_bound_value(const ValueDomain& domain) {
  const std::string text = generate_value(domain);
  return text == "null" ? domain.generate_value(random_) : text;
}

std::string StatementGenerator::generate_value_list(const ValueDomain& domain) {
  CqlFragments items;
  for (auto remaining = draw_boolean(1, 15) ? 0 : random_.next_between(1, 3); remaining > 0;
       --remaining) {
    items.push_back(generate_value(domain));
  }
  return "(" + join_text(items, ", ") + ")";
}

std::string StatementGenerator::generate_equality(const Column& column, bool may_use_in) {
  if (may_use_in && draw_boolean(1, 6))
    return column.name + " IN " + generate_value_list(column.domain);
  return column.name + " = " + generate_value(column.domain);
}

StatementGenerator::CqlFragments StatementGenerator::generate_partition_key(bool may_use_in) {
  CqlFragments relations;
  for (const Column& column : partition_)
    relations.push_back(generate_equality(column, may_use_in));
  return relations;
}

StatementGenerator::CqlFragments StatementGenerator::generate_clustering_slice() {
  CqlFragments relations;
  std::size_t next = 0;
  for (const auto fixed = random_.next_below(clustering_.size() + 1); next < fixed; ++next) {
    if (!draw_boolean(1, 20)) relations.push_back(generate_equality(clustering_[next], true));
  }
  if (next == clustering_.size() || draw_boolean(1, 4)) return relations;
  if (draw_boolean(1, 8)) {
    relations.push_back(generate_tuple_relation(next, pick_fragment({"=", "IN"})));
    return relations;
  }
  const bool both_as_tuples = draw_boolean(1, 3);
  for (const std::string bound : {">", "<"}) {
    if (draw_boolean(1, 3)) continue;
    const std::string op = bound + pick_fragment({"", "="});
    const Column& column = clustering_[next];
    // Where the bounds differ in form, Cassandra takes a tuple apart, and on a descending column it
    // returns rows between bounds that exclude each other.
    const bool may_mix = !column.descending && column.domain.kind != TypeKind::tuple;
    const bool as_tuple = may_mix ? draw_boolean(1, 3) : both_as_tuples;
    relations.push_back(as_tuple
                            ? generate_tuple_relation(next, op)
                            : column.name + " " + op + " " + generate_bound_value(column.domain));
  }
  return relations;
}

std::string StatementGenerator::generate_tuple_relation(std::size_t first, const std::string& op) {
  const auto columns =
      std::span(clustering_).subspan(first, 1 + random_.next_below(clustering_.size() - first));
  CqlFragments names;
  for (const Column& column : columns) names.push_back(column.name);
  CqlFragments tuples;
  for (int remaining = op == "IN" ? 2 : 1; remaining > 0; --remaining) {
    CqlFragments items;
    for (const Column& column : columns) items.push_back(generate_value(column.domain));
    tuples.push_back("(" + join_text(items, ", ") + ")");
  }
  return "(" + join_text(names, ", ") + ") " + op + " " +
         (op == "IN" ? "(" + join_text(tuples, ", ") + ")" : tuples[0]);
}

std::string StatementGenerator::generate_comparison(const Column& column) {
  const ValueDomain& domain = column.domain;
  if (domain.is_collection() && draw_boolean(domain.frozen ? 1 : 3, 4)) {
    if (domain.kind != TypeKind::map || draw_boolean(1, 3)) {
      return column.name + " CONTAINS " + generate_value(domain.parts.back());
    }
    const std::string key = generate_value(domain.parts[0]);
    if (draw_boolean(1, 2)) return column.name + " CONTAINS KEY " + key;
    return column.name + "[" + key + "] = " + generate_value(domain.parts[1]);
  }
  if (draw_boolean(1, 2)) return generate_equality(column, true);
  const std::string op = pick_fragment({" < ", " <= ", " > ", " >= ", " != "});
  return column.name + op + generate_bound_value(domain);
}

}  // namespace faultline::differential
