#include <algorithm>

#include <catch2/catch.hpp>

#include "base/random.h"
#include "checker/paxos/cas.h"
#include "checker/paxos/list_append.h"
#include "history/items.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

constexpr std::int64_t absent = no_value;
constexpr OperationOptions serial_read{.level = ConsistencyLevel::serial};
constexpr OperationOptions applied{.serial = ConsistencyLevel::serial};

constexpr OperationOptions make_timeout_options(std::string_view error) {
  return {.outcome = Outcome::info, .serial = ConsistencyLevel::serial, .error = error};
}

void add_cas(TestHistoryBuilder& builder, std::int64_t expected, std::int64_t value,
             const OperationOptions& options = applied) {
  builder.end_operation(
      builder.begin_operation(OperationFunction::cas, no_value, options, {expected, value}));
}

void add_rejected_cas(TestHistoryBuilder& builder, std::int64_t expected, std::int64_t value,
                      std::int64_t found) {
  const OperationOptions options{
      .outcome = Outcome::fail, .serial = ConsistencyLevel::serial, .error = not_applied};
  builder.end_operation(
      builder.begin_operation(OperationFunction::cas, no_value, options, {expected, value}), found);
}

// Each element goes to list 0 and to list 1.
PendingOperation begin_append(TestHistoryBuilder& builder, std::int64_t element,
                              const OperationOptions& options = applied) {
  std::vector<std::int64_t> steps;
  for (const int list : {0, 1}) push_list(steps, {to_item(ListTag::append), list, element});
  return builder.begin_operation(OperationFunction::append, no_value, options, steps);
}

void add_list_read(TestHistoryBuilder& builder,
                   const std::vector<std::vector<std::int64_t>>& lists) {
  std::vector<std::int64_t> steps;
  for (std::int64_t list = 0; list < std::ssize(lists); ++list) {
    steps.insert(steps.end(), {item::open, to_item(ListTag::r), list, item::open});
    steps.insert(steps.end(), lists[list].begin(), lists[list].end());
    steps.insert(steps.end(), {item::close, item::close});
  }
  builder.add_set_read(steps, serial_read);
}

// The rules as they are stated, by trying every choice of unknown writes in every order.
bool is_linearizable(const History& history) {
  const auto& ops = history.operations;
  const auto is_decided = [&](const Operation& op) { return op.outcome != Outcome::info; };
  const auto must_precede = [&](const Operation& a, const Operation& b) {
    return history.get_error(a) != "client-timeout" && a.end_index < b.index;
  };
  const auto search_order = [&](const auto& self, unsigned remaining, std::int64_t value) -> bool {
    for (std::size_t index = 0; index < ops.size(); ++index) {
      const Operation& op = ops[index];
      const unsigned rest = remaining & ~(1U << index);
      if (rest == remaining) continue;
      if (!is_decided(op) && self(self, rest, value)) return true;
      bool may_be_next = true;
      for (std::size_t other = 0; other < ops.size(); ++other) {
        may_be_next &= (rest >> other & 1) == 0 || !must_precede(ops[other], op);
      }
      const ItemSpan swap = history.get_arguments(op);
      if (may_be_next && (op.is_read() ? op.value : swap[0]) == value &&
          self(self, rest, op.is_read() ? value : swap[1])) {
        return true;
      }
    }
    return remaining == 0;
  };
  return search_order(search_order, (1U << ops.size()) - 1, absent);
}

History generate_conditional_history(Random& random) {
  TestHistoryBuilder builder;
  std::vector<PendingOperation> open;
  std::vector<std::int64_t> values{absent};
  const auto pick_recent_value = [&] {
    return values[values.size() - 1 - random.next_below(std::min<std::size_t>(2, values.size()))];
  };
  for (int begun = 0; begun < 6 || !open.empty();) {
    if (begun == 6 || (!open.empty() && random.next_bool(2, 3))) {
      random.shuffle(open);
      builder.end_operation(open.back(), open.back().op.is_read() ? pick_recent_value() : absent);
      open.pop_back();
      continue;
    }
    ++begun;
    if (random.next_bool(1, 2)) {
      open.push_back(builder.begin_operation(OperationFunction::read, no_value, serial_read));
    } else {
      const OperationOptions options = random.pick_element(std::array{
          applied, make_timeout_options("write-timeout"), make_timeout_options("client-timeout")});
      open.push_back(builder.begin_operation(OperationFunction::cas, no_value, options,
                                             {pick_recent_value(), begun}));
      values.push_back(begun);
    }
  }
  return builder.take_history();
}

}  // namespace

TEST_CASE("conditional operations take effect one at a time") {
  TestHistoryBuilder builder;
  add_cas(builder, absent, 1);
  add_cas(builder, 1, 2);
  AnomalyNames expected;
  SECTION("reads and rejected cas operations return the last value") {
    builder.add_read(2, serial_read);
    add_rejected_cas(builder, 1, 3, 2);
  }
  SECTION("a read of the one before does not") {
    builder.add_read(1, serial_read);
    expected = {"non-linearizable"};
  }
  SECTION("nor a rejected cas that found it") {
    add_rejected_cas(builder, 2, 3, 1);
    expected = {"non-linearizable"};
  }
  SECTION("nor a rejected cas that found what it expected") {
    add_rejected_cas(builder, 2, 3, 2);
    expected = {"non-linearizable"};
  }
  SECTION("two that replace one value lose an update") {
    add_cas(builder, 1, 3);
    expected = {"lost-update", "non-linearizable"};
  }
  SECTION("the value of a rejected cas is a phantom") {
    add_rejected_cas(builder, 1, 3, 2);
    builder.add_read(3, serial_read);
    expected = {"phantom"};
  }
  SECTION("one wiped replica is enough to allow an old value") {
    builder.add_action(action::wipe, {2});
    builder.add_read(1, serial_read);
    expected = {"non-linearizable:replica-lost"};
  }
  SECTION("but not once a repair has restored it") {
    builder.add_action(action::wipe, {2});
    builder.add_action(action::repair, {0});
    builder.add_read(1, serial_read);
    expected = {"non-linearizable"};
  }
  SECTION("unless the write time shows an old proposal that was proposed again") {
    builder.advance_time(1s);
    builder.add_action(action::wipe, {2});
    builder.add_action(action::repair, {0});
    const bool is_new = GENERATE(false, true);
    builder.add_read(1, serial_read, TestHistoryBuilder::epoch + (is_new ? 1'010'000 : 2000));
    expected = {is_new ? "non-linearizable:replica-lost" : "non-linearizable"};
  }
  SECTION("an allowed violation does not hide a forbidden one") {
    builder.add_action(action::wipe, {2});
    builder.add_read(1, serial_read);
    add_cas(builder, 2, 3);
    add_cas(builder, 3, 4);
    builder.add_read(3, serial_read);
    expected = {"non-linearizable", "non-linearizable:replica-lost"};
  }
  SECTION("a clean join moves the committed data") {
    Layout layout = parse_topology("dc1:3");
    layout.push_back({"dc1", "rack1", {compute_murmur3_token(format_key(0))}});
    builder.advance_time(13s);
    builder.add_action(action::join, {3}, 0s, layout);
    builder.add_action(action::observed_new_ring, {0, 1, 2, 3});
    builder.add_read(1, serial_read);
    expected = {"non-linearizable"};
  }
  SECTION("a wipe afterwards allows nothing") {
    builder.add_read(1, serial_read);
    builder.add_action(action::wipe, {2});
    expected = {"non-linearizable"};
  }
  CHECK(builder.find_anomalies(check_cas) == expected);
}

TEST_CASE("a proposal that a serial read did not see never comes back") {
  TestHistoryBuilder builder;
  add_cas(builder, absent, 1);
  AnomalyNames expected;
  SECTION("if its coordinator timed out") {
    add_cas(builder, 1, 2, make_timeout_options(GENERATE("write-timeout", "unavailable")));
    builder.add_read(1, serial_read);
    expected = {"non-linearizable"};
  }
  SECTION("a rejected cas rules it out as well") {
    add_cas(builder, 1, 2, make_timeout_options("write-timeout"));
    add_rejected_cas(builder, 7, 3, 1);
    expected = {"non-linearizable"};
  }
  SECTION("it may if only its client timed out") {
    add_cas(builder, 1, 2, make_timeout_options(GENERATE("client-timeout", "connection-lost")));
    builder.add_read(1, serial_read);
  }
  SECTION("or if the read began before the timeout") {
    const PendingOperation read =
        builder.begin_operation(OperationFunction::read, no_value, serial_read);
    add_cas(builder, 1, 2, make_timeout_options("write-timeout"));
    builder.end_operation(read, 1);
  }
  SECTION("or if the read failed") {
    add_cas(builder, 1, 2, make_timeout_options("write-timeout"));
    builder.add_read(absent, {.level = ConsistencyLevel::serial, .outcome = Outcome::fail});
  }
  builder.add_read(2, serial_read);
  CHECK(builder.find_anomalies(check_cas) == expected);
}

TEST_CASE("LOCAL_SERIAL orders one datacenter's operations only") {
  TestHistoryBuilder builder("eu:3,us:3");
  const ConsistencyLevel level = GENERATE(ConsistencyLevel::serial, ConsistencyLevel::local_serial);
  const NodeId reader = GENERATE(1, 4);
  add_cas(builder, absent, 1, {.serial = level});
  builder.add_read(absent, {.level = level, .node = reader});
  const bool is_allowed = level == ConsistencyLevel::local_serial && reader == 4;
  CHECK(builder.find_anomalies(check_cas) ==
        AnomalyNames{is_allowed ? "non-linearizable:local-levels" : "non-linearizable"});
}

TEST_CASE("the check of cas agrees with brute force") {
  Random random(1);
  int valid_count = 0;
  constexpr int round_count = 1500;
  for (int round = 0; round < round_count; ++round) {
    const History history = generate_conditional_history(random);
    const bool passes = check_history(history, {check_cas}, ForbiddenAnomalies()).anomalies.empty();
    INFO("round " << round);
    REQUIRE(passes == is_linearizable(history));
    valid_count += passes ? 1 : 0;
  }
  CHECK(valid_count > round_count / 10);
  CHECK(valid_count < round_count * 9 / 10);
}

TEST_CASE("batches of appends are strictly serializable") {
  TestHistoryBuilder builder;
  const PendingOperation first = begin_append(builder, 1);
  builder.end_operation(begin_append(builder, 2));
  builder.end_operation(first);
  AnomalyNames expected{"cycle"};
  SECTION("two at once may go in either order") {
    add_list_read(builder, {{2, 1}, {2, 1}});
    expected = {};
  }
  SECTION("but not in both") { add_list_read(builder, {{1, 2}, {2, 1}}); }
  SECTION("a read misses none that has ended") { add_list_read(builder, {{2}, {2}}); }
  SECTION("a read sees no half of one") {
    builder.end_operation(begin_append(builder, 3, make_timeout_options("client-timeout")));
    add_list_read(builder, {{1, 2, 3}, {1, 2}});
  }
  SECTION("one that timed out does not come back") {
    const bool by_server = GENERATE(true, false);
    builder.end_operation(begin_append(
        builder, 3, make_timeout_options(by_server ? "write-timeout" : "client-timeout")));
    add_list_read(builder, {{1, 2}, {1, 2}});
    add_list_read(builder, {{1, 2, 3}, {1, 2, 3}});
    if (!by_server) expected = {};
  }
  SECTION("an element that nobody appended is a phantom") {
    add_list_read(builder, {{1, 2, 9}, {1, 2}});
    expected = {"phantom"};
  }
  CHECK(builder.find_anomalies(check_list_appends) == expected);
}

TEST_CASE("a lost append is allowed only if its data can be gone") {
  TestHistoryBuilder builder;
  builder.end_operation(begin_append(builder, 1));
  builder.end_operation(begin_append(builder, 2));
  builder.add_action(action::wipe, {0});
  const bool is_repaired = GENERATE(false, true);
  if (is_repaired) builder.add_action(action::repair, {1});
  add_list_read(builder, {{1}, {1}});
  CHECK(builder.find_anomalies(check_list_appends) ==
        AnomalyNames{is_repaired ? "cycle" : "cycle:replica-lost"});
}

}  // namespace faultline::testing
