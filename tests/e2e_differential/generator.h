#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scenario_engine/script/script.h"
#include "tests/e2e_differential/values.h"

namespace faultline::differential {

// Generates a random table, and mostly valid statements whose results do not depend on the clock.
class StatementGenerator {
 public:
  explicit StatementGenerator(std::uint64_t seed);

  std::vector<scenario::Step> generate_steps(std::size_t count);

 private:
  // Explicit timestamps have ties and are not monotonic. Conditional statements require server
  // timestamps.
  enum class WriteMode : std::uint8_t { explicit_timestamps, conditional, counters };
  using CqlFragments = std::vector<std::string>;

  struct Column {
    std::string name;
    ValueDomain domain;
    bool is_static = false;
    bool descending = false;
  };

  // generator.cpp
  bool draw_boolean(std::uint64_t numerator, std::uint64_t denominator) {
    return random_.next_bool(numerator, denominator);
  }
  std::string pick_fragment(const CqlFragments& fragments) {
    return random_.pick_element(fragments);
  }
  const Column& pick_column(const std::vector<Column>& columns) {
    return columns[random_.next_below(columns.size())];
  }
  const Column& pick_any_column();
  std::string generate_value(const ValueDomain& domain);
  std::string generate_bound_value(const ValueDomain& domain);
  std::string generate_value_list(const ValueDomain& domain);
  std::string generate_create_table();
  std::string generate_create_index();
  std::string generate_alter_table();
  std::string generate_equality(const Column& column, bool may_use_in);
  CqlFragments generate_partition_key(bool may_use_in);
  CqlFragments generate_clustering_slice();
  std::string generate_tuple_relation(std::size_t first, const std::string& op);
  std::string generate_comparison(const Column& column);

  // writes.cpp
  std::string generate_write();
  std::string generate_batch();
  std::string generate_modification(CqlFragments key, bool conditional, bool has_timestamp);
  std::string generate_insert(const CqlFragments& key);
  std::string generate_assignment(const Column& column);
  std::string generate_deletion_target(const Column& column);
  std::string generate_condition();
  std::string generate_using_clause(bool has_timestamp, bool with_ttl);

  // reads.cpp
  std::string generate_select();
  std::string generate_selectors(bool is_aggregate);
  std::string generate_selector(const Column& column);
  std::string generate_aggregate(const Column& column);
  CqlFragments generate_restrictions();
  std::string generate_token_range();
  std::string generate_order_by();

  Random random_;
  WriteMode mode_;
  std::vector<Column> partition_;
  std::vector<Column> clustering_;
  std::vector<Column> non_key_columns_;
  std::vector<Column> dropped_;
  std::vector<int> unused_ttls_;
  std::int64_t time_ = 100;
  // Incrementing a deleted counter is undefined, so once this is set counters are only deleted.
  bool deletes_counters_ = false;
};

}  // namespace faultline::differential
