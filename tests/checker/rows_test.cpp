#include <algorithm>
#include <map>

#include <catch2/catch.hpp>

#include "base/random.h"
#include "checker/rows/batch.h"
#include "checker/rows/request.h"
#include "checker/rows/wide.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

constexpr std::int64_t null = no_value;
constexpr OperationOptions indeterminate{.outcome = Outcome::info};
constexpr OperationOptions final_read_options{.level = ConsistencyLevel::all, .final = true};
constexpr RowRequest all_rows{.first = 0, .last = 7};

class RowHistoryBuilder : public TestHistoryBuilder {
 public:
  using TestHistoryBuilder::TestHistoryBuilder;

  void add_row_write(const RowRequest& request, const OperationOptions& options = {}) {
    const PendingOperation call =
        begin_operation(OperationFunction::write, no_value, options, request.to_items());
    times_[request.a] = times_[request.b] = call.op.timestamp;
    times_[null] = no_value;
    end_operation(call);
  }
  void add_row_delete(const RowRequest& request, const OperationOptions& options = {}) {
    end_operation(
        begin_operation(OperationFunction::remove, no_value, options, request.to_items()));
  }
  // Gives each value the write time that it was sent with.
  void add_row_read(const RowRequest& request, const std::vector<Row>& rows,
                    const OperationOptions& options = {}) {
    PendingOperation call =
        begin_operation(OperationFunction::read, no_value, options, request.to_items());
    for (const Row& row : rows) {
      push_row(call.results, {row.number, row.a, row.b, times_[row.a], times_[row.b]});
    }
    end_operation(call);
  }

 private:
  std::map<std::int64_t, Timestamp> times_;
};

RowRequest make_batch(std::int64_t partitions, std::int64_t value = null) {
  return {.first = 0,
          .last = 1,
          .a = value,
          .b = value == null ? null : -value,
          .partitions = partitions};
}

// The result of `request` on a single-replica store.
std::vector<Row> evaluate_query(const std::map<std::int64_t, Row>& rows,
                                const RowRequest& request) {
  std::vector<Row> found;
  for (const auto& [number, row] : rows) {
    if (request.covers_row(number) && row.a >= request.a_from) found.push_back(row);
  }
  if (request.reversed) std::ranges::reverse(found);
  if (request.limit != null && std::ssize(found) > request.limit) found.resize(request.limit);
  return found;
}

// Random changes, one after another. Returns the rows after each.
std::vector<std::map<std::int64_t, Row>> change_rows(RowHistoryBuilder& builder, Random& random) {
  std::vector<std::map<std::int64_t, Row>> states(1);
  for (std::int64_t value = 1; value <= 10; ++value) {
    auto rows = states.back();
    const std::int64_t first = random.next_between(0, 3);
    if (random.next_bool(1, 4)) {
      const RowRequest range{.first = first, .last = random.next_between(first, 3)};
      builder.add_row_delete(range);
      std::erase_if(rows, [&](const auto& row) { return range.covers_row(row.first); });
    } else {
      RowRequest write{.first = first, .last = first};
      Row& row = rows.try_emplace(first, Row{first}).first->second;
      if (random.next_bool(1, 2)) {
        row.a = write.a = value;
      } else {
        row.b = write.b = value;
      }
      builder.add_row_write(write);
    }
    states.push_back(rows);
  }
  return states;
}

}  // namespace

TEST_CASE("a batch over two partitions is eventually atomic") {
  RowHistoryBuilder builder("dc1:3", {{"gc_grace_seconds", "100"}});
  builder.add_row_write(make_batch(2, 1));
  const std::vector<Row> torn{{0, 2, -2}, {1, 1, -1}};
  AnomalyNames expected;
  SECTION("a read may see half of an indeterminate one") {
    builder.add_row_write(make_batch(2, 2), indeterminate);
    builder.add_row_read(make_batch(2), torn);
    expected = {"torn-write:not-isolated"};
  }
  SECTION("but not of one that was acknowledged") {
    builder.add_row_write(make_batch(2, 2));
    builder.add_row_read(make_batch(2), torn);
    expected = {"stale-read", "torn-write"};
  }
  SECTION("a final read") {
    builder.add_row_write(make_batch(2, 2), indeterminate);
    builder.add_action(action::drain, {});
    SECTION("sees none or all") {
      const std::int64_t value = GENERATE(1, 2);
      builder.add_row_read(make_batch(2), {{0, value, -value}, {1, value, -value}},
                           final_read_options);
    }
    SECTION("and no half") {
      builder.advance_time(99s);
      builder.add_row_read(make_batch(2), torn, final_read_options);
      expected = {"torn-write"};
    }
    SECTION("unless the batch may have expired") {
      builder.advance_time(100s);
      builder.add_row_read(make_batch(2), torn, final_read_options);
      expected = {"torn-write:gc-grace-passed"};
    }
    SECTION("or a batch log was lost") {
      builder.add_action(action::wipe, {1});
      builder.add_row_read(make_batch(2), torn, final_read_options);
      expected = {"torn-write:replica-lost"};
    }
  }
  CHECK(builder.find_anomalies(check_batches) == expected);
}

TEST_CASE("a row is torn only by a partial repair or a tie") {
  const bool repairs = GENERATE(true, false);
  RowHistoryBuilder builder("dc1:3", {{"read_repair", repairs ? "BLOCKING" : "NONE"}});
  builder.add_row_write(make_batch(null, 1));
  const RowRequest first_row{.first = 0, .last = 0};
  AnomalyNames expected{"torn-write"};
  SECTION("not by a timeout alone") { builder.add_row_write(make_batch(null, 2), indeterminate); }
  SECTION("nor by a read of all its columns") {
    builder.add_row_write(make_batch(null, 2), indeterminate);
    builder.add_row_read(first_row, {{0, 2, -2}});
  }
  SECTION("a read of one column repairs that column, even if the read fails") {
    builder.add_row_write(make_batch(null, 2), indeterminate);
    builder.add_row_read({.first = 0, .last = 0, .only_a = true}, {}, {.outcome = Outcome::fail});
    if (repairs) expected = {"torn-write:partial-read-repair"};
  }
  SECTION("two batches with one timestamp mix") {
    builder.add_row_write(make_batch(null, 2), {.skew = -2ms});
    expected = {"torn-write:timestamp-tie"};
  }
  builder.add_row_read(first_row, {{0, 2, -1}});
  CHECK(builder.find_anomalies(check_batches) == expected);
}

TEST_CASE("a slice returns each row that it scans") {
  RowHistoryBuilder builder;
  for (const int row : {1, 2, 3}) builder.add_row_write({.first = row, .last = row, .a = row});
  builder.add_row_delete({.first = 0, .last = 1});
  AnomalyNames expected;
  SECTION("and stops at its limit, from either end") {
    builder.add_row_read(all_rows, {{2, 2}, {3, 3}});
    builder.add_row_read({.first = 0, .last = 7, .limit = 1}, {{2, 2}});
    builder.add_row_read({.first = 0, .last = 7, .limit = 1, .reversed = true}, {{3, 3}});
  }
  SECTION("it does not stop short") {
    builder.add_row_read({.first = 0, .last = 7, .limit = 2}, {{2, 2}});
    expected = {"stale-read"};
  }
  SECTION("a deleted range is gone") {
    builder.add_row_read({.first = 0, .last = 7, .limit = 1}, {{1, 1}});
    expected = {"resurrection"};
  }
  SECTION("no row comes twice, out of order or from outside") {
    builder.add_row_read(
        {.first = 2, .last = 3},
        GENERATE(std::vector<Row>{{2, 2}, {2, 2}, {3, 3}}, std::vector<Row>{{3, 3}, {2, 2}},
                 std::vector<Row>{{1, 1}, {2, 2}, {3, 3}}));
    expected = {"phantom"};
  }
  CHECK(builder.find_anomalies(check_wide_rows) == expected);
}

TEST_CASE("a filter finds a row that matches all along") {
  RowHistoryBuilder builder;
  RowRequest filter{.first = 1, .last = 1, .a_from = 5, .b_from = 5};
  OperationOptions reader;
  AnomalyNames expected;
  SECTION("if one write made it match") {
    builder.add_row_write({.first = 1, .last = 1, .a = 5, .b = 5});
    SECTION("at QUORUM") { expected = {"missed-row"}; }
    SECTION("but not at ONE") {
      reader.level = ConsistencyLevel::one;
      expected = {"stale-read:levels-do-not-overlap"};
    }
    SECTION("nor if an indeterminate write may have changed it") {
      builder.add_row_write({.first = 1, .last = 1, .a = 4}, indeterminate);
    }
    SECTION("or a delete") { builder.add_row_delete({}, indeterminate); }
    SECTION("nor if it does not match") { filter.b_from = 6; }
  }
  SECTION("if two writes made it match") {
    const ConsistencyLevel level = GENERATE(ConsistencyLevel::quorum, ConsistencyLevel::all);
    builder.add_row_write({.first = 1, .last = 1, .a = 5}, {.level = level});
    builder.add_row_write({.first = 1, .last = 1, .b = 6});
    expected = {"missed-row"};
    SECTION("unless each replica asked can lack one") {
      if (level == ConsistencyLevel::quorum) expected = {"missed-row:filter-split-row"};
    }
    SECTION("which a read at ALL rules out") { reader.level = ConsistencyLevel::all; }
    SECTION("as does a repair") { builder.add_action(action::repair, {0}); }
    SECTION("or an earlier read of both") { builder.add_row_read(all_rows, {{1, 5, 6}}); }
  }
  builder.add_row_read(filter, {}, reader);
  CHECK(builder.find_anomalies(check_wide_rows) == expected);
}

TEST_CASE("a value lives as long as its TTL") {
  RowHistoryBuilder builder;
  builder.add_row_write({.first = 1, .last = 1, .a = 1});
  builder.add_row_write({.first = 1, .last = 1, .a = 2, .ttl = 5});
  AnomalyNames expected{"wrong-expiry"};
  SECTION("and no longer") {
    builder.advance_time(3s);
    builder.add_row_read(all_rows, {{1, 2}});
    builder.advance_time(3s);
    builder.add_row_read(all_rows, {});
    expected = {};
  }
  SECTION("gone early") {
    builder.advance_time(3s);
    builder.add_row_read(all_rows, {});
  }
  SECTION("gone early by a fast clock") {
    builder.add_action(action::node_clock, {1}, 10s);
    builder.add_row_read(all_rows, {}, {.node = 1});
    expected = {"wrong-expiry:clock-skew"};
  }
  SECTION("there late") {
    builder.advance_time(7s);
    builder.add_row_read(all_rows, {{1, 2}});
  }
  SECTION("there late by the reader's slow clock, and no other's") {
    const NodeId slow = GENERATE(1, 2);
    builder.add_action(action::node_clock, {slow}, -10s);
    builder.advance_time(7s);
    builder.add_row_read(all_rows, {{1, 2}}, {.node = 1});
    if (slow == 1) expected = {"wrong-expiry:clock-skew"};
  }
  SECTION("once expired, it still hides the value before") {
    builder.advance_time(7s);
    builder.add_row_read(all_rows, {{1, 1}});
    expected = {"stale-read"};
  }
  CHECK(builder.find_anomalies(check_wide_rows) == expected);
}

TEST_CASE("the check of wide rows accepts exactly the results of a single-replica store") {
  Random random(1);
  int incorrect_count = 0;
  for (int round = 0; round < 600; ++round) {
    RowHistoryBuilder builder;
    const auto states = change_rows(builder, random);
    RowRequest request{
        .first = random.next_between(0, 2), .last = 3, .reversed = random.next_bool(1, 2)};
    if (random.next_bool(1, 3)) {
      request.a_from = random.next_between(1, 8);
    } else if (random.next_bool(1, 2)) {
      request.limit = random.next_between(1, 3);
    }
    const std::vector<Row> returned_rows =
        evaluate_query(states[random.next_between(7, 10)], request);
    builder.add_row_read(request, returned_rows);
    const bool is_correct = std::ranges::equal(
        returned_rows, evaluate_query(states.back(), request),
        [](auto& x, auto& y) { return x.number == y.number && x.a == y.a && x.b == y.b; });
    incorrect_count += is_correct ? 0 : 1;
    INFO("round " << round);
    REQUIRE(builder.find_anomalies(check_wide_rows).empty() == is_correct);
  }
  CHECK(incorrect_count > 100);
}

}  // namespace faultline::testing
