#include <catch2/catch.hpp>

#include "base/random.h"
#include "checker/cells/register.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

// The numbers of stale and non-monotonic reads, in total and without an allowed cause.
struct AnomalyCounts {
  std::uint64_t stale = 0;
  std::uint64_t stale_forbidden = 0;
  std::uint64_t non_monotonic = 0;
  std::uint64_t non_monotonic_forbidden = 0;

  bool operator==(const AnomalyCounts&) const = default;
};

// Overlapping writes and reads at any level, with skewed clocks; a read returns any value so far.
History generate_register_history(Random& random) {
  constexpr std::array levels{ConsistencyLevel::one, ConsistencyLevel::quorum,
                              ConsistencyLevel::all};
  constexpr std::array outcomes{Outcome::ok, Outcome::ok, Outcome::ok, Outcome::info};
  TestHistoryBuilder builder;
  std::vector<PendingOperation> in_flight;
  std::int64_t written = 0;
  for (int step = 0; step < 24; ++step) {
    if (in_flight.empty() || random.next_bool(1, 2)) {
      OperationOptions options{.level = random.pick_element(levels)};
      options.outcome = random.pick_element(outcomes);
      if (random.next_bool(1, 4)) options.skew = 1ms * random.next_between(-8, 8);
      in_flight.push_back(
          random.next_bool(1, 2)
              ? builder.begin_operation(OperationFunction::write, ++written, options)
              : builder.begin_operation(OperationFunction::read, no_value, options));
      continue;
    }
    random.shuffle(in_flight);
    const std::int64_t value = written - random.next_between(0, 2);
    if (in_flight.back().op.is_read()) {
      builder.end_operation(in_flight.back(), value > 0 ? value : no_value);
    } else {
      builder.end_operation(in_flight.back());
    }
    in_flight.pop_back();
  }
  return builder.take_history();
}

int get_replica_count(const Operation& op) {
  if (op.level == ConsistencyLevel::one) return 1;
  return op.level == ConsistencyLevel::all ? 3 : 2;
}

// Compares every read with every other operation, straight from the definitions.
AnomalyCounts count_by_brute_force(const History& history) {
  AnomalyCounts counts;
  const auto get_rank = [](const Operation& op) { return std::pair(op.timestamp, op.value); };
  for (const Operation& read : history.operations) {
    if (!read.is_read() || !read.is_ok()) continue;
    Index took_effect = read.value == no_value ? 0 : no_index;
    for (const Operation& op : history.operations) {
      if (op.is_ok() && op.value == read.value) took_effect = std::min(took_effect, op.end_index);
    }
    AnomalyCounts read_counts;
    for (const Operation& op : history.operations) {
      if (!op.is_ok() || op.end_index > read.index) continue;
      const bool is_newer = get_rank(op) > get_rank(read);
      const bool overlaps = get_replica_count(op) + get_replica_count(read) > 3;
      if (op.is_read()) {
        read_counts.non_monotonic |= is_newer;
        read_counts.non_monotonic_forbidden |= is_newer && overlaps;
      } else {
        read_counts.stale |= is_newer || op.index > took_effect;
        read_counts.stale_forbidden |= is_newer && overlaps;
      }
    }
    // A read that may not be missed has spread every write up to its own version.
    for (const Operation& op : history.operations) {
      if (op.is_read() || !op.is_ok() || op.end_index > read.index ||
          get_rank(op) <= get_rank(read))
        continue;
      read_counts.stale_forbidden |=
          std::ranges::any_of(history.operations, [&](const Operation& other) {
            return other.is_read() && other.is_ok() && other.end_index < read.index &&
                   get_rank(other) >= get_rank(op) &&
                   get_replica_count(other) + get_replica_count(read) > 3;
          });
    }
    counts = {counts.stale + read_counts.stale,
              counts.stale_forbidden + read_counts.stale_forbidden,
              counts.non_monotonic + read_counts.non_monotonic,
              counts.non_monotonic_forbidden + read_counts.non_monotonic_forbidden};
  }
  return counts;
}

AnomalyCounts count_by_sweep(const History& history) {
  AnomalyCounts counts;
  for (const Anomaly& anomaly :
       check_history(history, {check_registers}, ForbiddenAnomalies()).anomalies) {
    const bool is_stale = anomaly.name == "stale-read";
    REQUIRE((is_stale || anomaly.name == "non-monotonic-read"));
    const std::uint64_t forbidden_count = anomaly.allowed ? 0 : anomaly.count;
    if (is_stale) {
      counts.stale += anomaly.count;
      counts.stale_forbidden += forbidden_count;
    } else {
      counts.non_monotonic += anomaly.count;
      counts.non_monotonic_forbidden += forbidden_count;
    }
  }
  return counts;
}

}  // namespace

TEST_CASE("the sweep finds the same reads as comparing all pairs") {
  int clean_count = 0;
  int non_monotonic_count = 0;
  for (std::uint64_t seed = 0; seed < 10'000; ++seed) {
    Random random(seed);
    const History history = generate_register_history(random);
    const AnomalyCounts expected = count_by_brute_force(history);
    INFO("seed " << seed);
    REQUIRE(count_by_sweep(history) == expected);
    clean_count += expected == AnomalyCounts() ? 1 : 0;
    non_monotonic_count += expected.non_monotonic_forbidden > 0 ? 1 : 0;
  }
  CHECK(clean_count > 500);
  CHECK(non_monotonic_count > 500);
}

}  // namespace faultline::testing
