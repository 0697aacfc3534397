// Random SELECT statements.

#include "base/text.h"
#include "tests/e2e_differential/generator.h"

namespace faultline::differential {
namespace {

using TypeKind = ValueDomain::TypeKind;

bool has_type_in_list(const ValueDomain& domain, const std::string& types) {
  return (" " + types + " ").find(" " + domain.type + " ") != std::string::npos;
}

bool is_fixed_number(const ValueDomain& domain) {
  return has_type_in_list(domain, "tinyint smallint int bigint float double counter");
}

}  // namespace

std::string StatementGenerator::generate_select() {
  CqlFragments key;
  for (const Column& column : partition_) key.push_back(column.name);
  const bool groups = draw_boolean(1, 10);
  std::string text = draw_boolean(1, 15) ? "SELECT JSON " : "SELECT ";
  if (draw_boolean(1, 15)) {
    text += "DISTINCT " + join_text(key, ", ");
    for (const Column& column : non_key_columns_)
      text += column.is_static ? ", " + column.name : "";
  } else {
    text += generate_selectors(draw_boolean(groups ? 6 : 1, 8));
  }
  text += " FROM t";

  const CqlFragments where = generate_restrictions();
  if (!where.empty()) text += " WHERE " + join_text(where, " AND ");
  if (groups) {
    const auto size = random_.next_below(clustering_.size() + 1);
    for (std::size_t i = 0; i < size; ++i) key.push_back(clustering_[i].name);
    if (key.size() > 1 && draw_boolean(1, 6)) key.erase(key.begin());
    text += " GROUP BY " + join_text(key, ", ");
  }
  // Across partitions, Cassandra sorts these by their text.
  const bool is_json_wildcard = text.starts_with("SELECT JSON *");
  if (!clustering_.empty() && draw_boolean(1, 5) && !is_json_wildcard) text += generate_order_by();
  if (draw_boolean(1, 8)) text += " PER PARTITION LIMIT " + pick_fragment({"1", "2"});
  if (draw_boolean(1, 4)) text += " LIMIT " + pick_fragment({"1", "2", "3", "7"});
  return text + (draw_boolean(1, 2) ? " ALLOW FILTERING" : "");
}

std::string StatementGenerator::generate_selectors(bool is_aggregate) {
  if (!is_aggregate && draw_boolean(1, 2)) return "*";
  CqlFragments items;
  if (is_aggregate)
    items.push_back(draw_boolean(1, 2) ? "count(*)" : generate_aggregate(pick_any_column()));
  for (auto remaining = random_.next_between(is_aggregate ? 0 : 1, 3); remaining > 0; --remaining) {
    items.push_back(generate_selector(pick_any_column()));
  }
  return join_text(items, ", ");
}

std::string StatementGenerator::generate_selector(const Column& column) {
  const ValueDomain& domain = column.domain;
  const std::string& name = column.name;
  const bool has_times = mode_ == WriteMode::explicit_timestamps && name[0] > 'k';
  switch (random_.next_below(14)) {
    case 0:
    case 1:
      return has_times ? pick_fragment({"writetime(", "maxwritetime("}) + name + ")" : name;
    case 2:
      return domain.has_cells() || name[0] <= 'k' ? name : "ttl(" + name + ") / 1000";
    case 3:
      return partition_.size() == 1 ? "token(k0)" : "token(k0, k1)";
    case 4:
      return "toJson(" + name + ")";
    case 5:
      if (domain.kind == TypeKind::user) return name + ".b";
      if (domain.kind != TypeKind::set && domain.kind != TypeKind::map) return name + " AS x";
      return name + "[" + domain.parts[0].generate_value(random_) + "] AS x";
    case 6:
      if (column.descending && has_type_in_list(domain, "text"))
        return name;  // Cassandra finds no cast
      if (!is_fixed_number(domain)) return "CAST(" + name + " AS text)";
      return "CAST(" + name + " AS " +
             pick_fragment({"text", "int", "double", "bigint", "tinyint"}) + ")";
    case 7:
      if (has_type_in_list(domain, "timeuuid date"))
        return pick_fragment({"toTimestamp(", "toUnixTimestamp("}) + name + ")";
      if (has_type_in_list(domain, "timestamp")) return "toDate(" + name + ")";
      return is_fixed_number(domain) ? name + pick_fragment({" + 2", " * 3", " % 2", " / 2"})
                                     : name;
    default:
      return name;
  }
}

std::string StatementGenerator::generate_aggregate(const Column& column) {
  // Cassandra returns an internal type for MIN and MAX of a timeuuid.
  if (has_type_in_list(column.domain, "timeuuid")) return "count(" + column.name + ")";
  const bool is_sum = is_fixed_number(column.domain) && draw_boolean(1, 2);
  return (is_sum ? pick_fragment({"sum(", "avg("}) : pick_fragment({"count(", "min(", "max("})) +
         column.name + ")";
}

StatementGenerator::CqlFragments StatementGenerator::generate_restrictions() {
  CqlFragments where;
  const auto random_number = random_.next_below(10);
  if (random_number < 6) where = generate_partition_key(true);
  if (random_number == 6) where.push_back(generate_token_range());
  if (draw_boolean(random_number < 6 ? 3 : 1, 6)) {
    for (const std::string& relation : generate_clustering_slice()) where.push_back(relation);
  }
  while (draw_boolean(random_number < 6 ? 1 : 3, 7))
    where.push_back(generate_comparison(pick_any_column()));
  if (draw_boolean(1, 5)) random_.shuffle(where);
  return where;
}

std::string StatementGenerator::generate_token_range() {
  CqlFragments names;
  for (const Column& column : partition_) names.push_back(column.name);
  const auto generate_relation = [&](const std::string& op) {
    CqlFragments key;
    for (const Column& column : partition_) key.push_back(column.domain.generate_value(random_));
    return "token(" + join_text(names, ", ") + ") " + op + " " +
           (draw_boolean(1, 3) ? pick_fragment({"0", "-4000000000000000000"})
                               : "token(" + join_text(key, ", ") + ")");
  };
  const std::string first = generate_relation(pick_fragment({">", ">=", "="}));
  return draw_boolean(1, 2) ? first
                            : first + " AND " + generate_relation(pick_fragment({"<", "<="}));
}

std::string StatementGenerator::generate_order_by() {
  const bool reversed = draw_boolean(2, 3);
  const std::size_t first = draw_boolean(1, 6) ? random_.next_below(clustering_.size()) : 0;
  CqlFragments orders;
  for (std::size_t i = first; i < clustering_.size() && (i == first || draw_boolean(1, 2)); ++i) {
    const bool descending = (clustering_[i].descending != reversed) != draw_boolean(1, 20);
    orders.push_back(clustering_[i].name + (descending ? " DESC" : " ASC"));
  }
  return " ORDER BY " + join_text(orders, ", ");
}

}  // namespace faultline::differential
