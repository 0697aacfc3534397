#include <catch2/catch.hpp>

#include "checker/siblings/versions.h"
#include "tests/checker/test_history_builder.h"
#include "topology/kv/ring.h"

namespace faultline::testing {
namespace {

using IntegerValues = std::vector<std::int64_t>;

constexpr OperationOptions final_options{.final = true};

IntegerValues append_tagged_list(IntegerValues items, ListTag tag, const IntegerValues& rest) {
  items.insert(items.end(), {item::open, to_item(tag)});
  items.insert(items.end(), rest.begin(), rest.end());
  items.push_back(item::close);
  return items;
}

// Three replicas, and by default R = W = 2.
struct KvHistoryBuilder : TestHistoryBuilder {
  explicit KvHistoryBuilder(const std::string& flavor, Settings settings = {})
      : TestHistoryBuilder("dc1:3", {}, add_default_settings(flavor, std::move(settings))) {}

  static Settings add_default_settings(const std::string& flavor, Settings settings) {
    settings.insert({{"flavor", flavor}, {"commitlog_sync", "batch"}});
    return settings;
  }

  PendingOperation begin_put(std::int64_t value, const IntegerValues& parents,
                             const OperationOptions& options = {}) {
    return begin_operation(OperationFunction::write, value, options,
                           append_tagged_list({value}, ListTag::saw, parents));
  }

  void add_put(std::int64_t value, const IntegerValues& parents, int fallbacks = 0,
               const OperationOptions& options = {}) {
    PendingOperation call = begin_put(value, parents, options);
    call.op.fallback_count = fallbacks;
    end_operation(call);
  }

  void add_get(const IntegerValues& siblings, int fallbacks = 0) {
    PendingOperation call = begin_operation(OperationFunction::read, no_value, {});
    call.results = siblings;
    call.op.fallback_count = fallbacks;
    end_operation(call);
  }

  void finish_with_read(const IntegerValues& siblings) {
    add_action(action::drain, {});
    add_set_read(siblings, final_options);
  }

  void change_cart(std::int64_t value, const IntegerValues& parents, const IntegerValues& cart,
                   std::int64_t removed = 0) {
    IntegerValues arguments =
        append_tagged_list(append_tagged_list({value}, ListTag::saw, parents), ListTag::cart, cart);
    if (removed != 0) arguments = append_tagged_list(arguments, ListTag::item, {removed});
    end_operation(begin_operation(removed == 0 ? OperationFunction::add : OperationFunction::remove,
                                  value, {}, arguments));
  }
};

TEST_CASE("a write may vanish only behind one that descends from it") {
  const auto check_case = [](const IntegerValues& parents, const IntegerValues& remaining) {
    KvHistoryBuilder builder("riak");
    builder.add_put(1, {});
    builder.add_put(2, {1});
    builder.add_put(3, parents);
    builder.finish_with_read(remaining);
    return builder.find_anomalies(kv::check_updates);
  };
  CHECK(check_case({2}, {3}).empty());
  CHECK(check_case({1}, {2, 3}).empty());
  CHECK(check_case({1}, {3}) == AnomalyNames{"lost-write"});
}

TEST_CASE("only a fallback in that write or read makes a stale read a sloppy quorum's") {
  const auto check_case = [](const std::string& flavor, Settings settings, int in_write,
                             int in_read) {
    KvHistoryBuilder builder(flavor, std::move(settings));
    builder.add_put(1, {}, in_write);
    builder.add_get({}, in_read);
    return builder.find_anomalies(kv::check_overwrites);
  };
  CHECK(check_case("riak", {}, 1, 0) == AnomalyNames{"stale-read:sloppy-quorum"});
  CHECK(check_case("dynamo", {}, 0, 1) == AnomalyNames{"stale-read:sloppy-quorum"});
  CHECK(check_case("riak", {}, 0, 0) == AnomalyNames{"stale-read"});
  CHECK(check_case("riak", {{"w", "3"}}, 1, 0) == AnomalyNames{"stale-read"});
  CHECK(check_case("riak", {{"pr", "2"}, {"pw", "2"}}, 1, 1) == AnomalyNames{"stale-read"});
  CHECK(check_case("riak", {{"r", "3"}}, 0, 0) == AnomalyNames{"stale-read"});
  CHECK(check_case("riak", {{"r", "3"}, {"notfound_ok", "false"}}, 0, 0) ==
        AnomalyNames{"stale-read:levels-do-not-overlap"});
  CHECK(check_case("voldemort", {}, 1, 1) == AnomalyNames{"stale-read"});
  CHECK(check_case("voldemort", {{"r", "1"}}, 0, 0) ==
        AnomalyNames{"stale-read:levels-do-not-overlap"});
}

TEST_CASE("a write to fallbacks must be readable after handoff") {
  const bool is_drained = GENERATE(true, false);
  KvHistoryBuilder builder("dynamo");
  builder.add_put(1, {}, 2);
  if (is_drained) {
    builder.finish_with_read({});
  } else {
    builder.add_set_read({}, final_options);
  }
  CHECK(builder.find_anomalies(kv::check_updates) ==
        AnomalyNames{is_drained ? "lost-write" : "lost-write:sloppy-quorum"});
}

TEST_CASE("a lost write is allowed only if every replica that had it was wiped") {
  const NodeIds wiped = GENERATE(NodeIds{0}, NodeIds{0, 1});
  KvHistoryBuilder builder("dynamo");
  builder.add_put(1, {});
  builder.add_action(action::wipe, wiped);
  builder.finish_with_read({});
  CHECK(builder.find_anomalies(kv::check_updates) ==
        AnomalyNames{wiped.size() == 2 ? "lost-write:replica-lost" : "lost-write"});
}

TEST_CASE("a power loss allows a stale read only if the write did not wait for disks") {
  const std::string dw = GENERATE("1", "2");
  KvHistoryBuilder builder("riak", {{"dw", dw}});
  builder.add_put(1, {});
  builder.add_action(action::power_loss, {0});
  builder.add_get({});
  CHECK(builder.find_anomalies(kv::check_updates) ==
        AnomalyNames{dw == "1" ? "stale-read:unsynced-commit-log" : "stale-read"});
}

TEST_CASE("a change of the ring allows only the keys that it moves") {
  const bool takes_the_key = GENERATE(true, false);
  const Token key = kv::compute_md5_position(format_key(0));
  Layout layout = parse_topology("dc1:3");
  layout.push_back({"dc1", "rack1", {takes_the_key ? key : key - 1}});
  KvHistoryBuilder builder("dynamo");
  builder.add_put(1, {});
  builder.add_action(action::join, {3}, 0s, layout);
  builder.add_get({});
  CHECK(builder.find_anomalies(kv::check_updates) ==
        AnomalyNames{takes_the_key ? "stale-read:range-movement" : "stale-read"});
}

TEST_CASE("timestamps allow a lost update only where they decide, and only for the lower") {
  const auto check_case = [](Settings settings, std::int64_t remaining,
                             void (*check)(CheckContext&)) {
    KvHistoryBuilder builder("riak", std::move(settings));
    const PendingOperation first = builder.begin_put(1, {});
    builder.add_put(2, {});
    builder.end_operation(first);
    builder.finish_with_read({remaining});
    return builder.find_anomalies(check);
  };
  const Settings lww{{"versioning", "lww"}};
  CHECK(check_case(lww, 2, kv::check_updates) == AnomalyNames{"lost-update:last-write-wins"});
  CHECK(check_case({{"allow_mult", "false"}}, 2, kv::check_updates) ==
        AnomalyNames{"lost-update:last-write-wins"});
  CHECK(check_case(lww, 2, kv::check_overwrites).empty());
  CHECK(check_case(lww, 1, kv::check_updates) == AnomalyNames{"lost-write"});
  CHECK(check_case({}, 2, kv::check_updates) == AnomalyNames{"lost-write"});
}

TEST_CASE("a later write loses to an earlier one only by a clock that was ahead") {
  const Duration skew = GENERATE(0s, 5s);
  KvHistoryBuilder builder("riak", {{"versioning", "lww"}});
  builder.add_put(1, {}, 0, {.skew = skew});
  builder.add_put(2, {1});
  builder.finish_with_read({1});
  CHECK(builder.find_anomalies(kv::check_updates) ==
        AnomalyNames{skew > 0s ? "lost-write:clock-skew" : "lost-write"});
}

TEST_CASE("a replaced version may stay a sibling only without dots") {
  const std::string versioning = GENERATE("vv", "dvv");
  KvHistoryBuilder builder("riak", {{"versioning", versioning}});
  builder.add_put(1, {});
  builder.add_put(2, {1});
  builder.add_get({1, 2});
  CHECK(builder.find_anomalies(kv::check_updates) ==
        AnomalyNames{versioning == "vv" ? "sibling-explosion:undotted-versions"
                                        : "sibling-explosion"});
}

TEST_CASE(
    "an unacknowledged write may be read non-monotonically, and a rejected one is never read") {
  const Outcome outcome = GENERATE(Outcome::info, Outcome::fail);
  KvHistoryBuilder builder("voldemort");
  builder.add_put(1, {}, 0, {.outcome = outcome});
  builder.add_get({1});
  builder.add_get({});
  CHECK(builder.find_anomalies(kv::check_updates) ==
        AnomalyNames{outcome == Outcome::info ? "non-monotonic-read:background-read-repair"
                                              : "phantom"});
}

TEST_CASE("a removed item may come back only in a version that missed the removal") {
  KvHistoryBuilder builder("dynamo");
  builder.change_cart(1, {}, {1});
  builder.change_cart(2, {1}, {}, 1);
  AnomalyNames expected;
  SECTION("a concurrent addition, merged later") {
    builder.change_cart(3, {1}, {1, 3});
    builder.change_cart(4, {2, 3}, {1, 3, 4});
    builder.add_get(append_tagged_list({4}, ListTag::cart, {1, 3, 4}));
    expected = {"resurrection:sibling-merge"};
  }
  SECTION("an addition that saw the removal") {
    builder.change_cart(3, {2}, {3});
    builder.add_get(append_tagged_list({3}, ListTag::cart, {3}));
  }
  SECTION("an addition that saw the removal and still has the item") {
    builder.change_cart(3, {2}, {1, 3});
    builder.add_get(append_tagged_list({3}, ListTag::cart, {1, 3}));
    expected = {"resurrection"};
  }
  SECTION("a cart that is not as it was written") {
    builder.add_get(append_tagged_list({2}, ListTag::cart, {1}));
    expected = {"phantom"};
  }
  CHECK(builder.find_anomalies(kv::check_carts) == expected);
}

}  // namespace
}  // namespace faultline::testing
