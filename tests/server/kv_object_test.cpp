#include <algorithm>
#include <set>

#include <catch2/catch.hpp>

#include "base/random.h"
#include "server/kv/object.h"

namespace faultline::kv {
namespace {

using ValueSet = std::set<std::string>;

ValueSet get_values(const VersionedObject& object) {
  ValueSet values;
  for (const ObjectVersion& version : object.siblings) values.insert(version.value);
  return values;
}

// A replica and its reference model: the set of observed writes, and the set of superseded writes.
struct ReplicaWithReference {
  VersionedObject object;
  ValueSet observed;
  ValueSet replaced;

  void merge_replica(const ReplicaWithReference& other, VersioningScheme versioning) {
    object = merge_objects(object, other.object, versioning);
    observed.insert(other.observed.begin(), other.observed.end());
    replaced.insert(other.replaced.begin(), other.replaced.end());
  }

  ValueSet get_live_values() const {
    ValueSet values = observed;
    std::erase_if(values, [&](const std::string& value) { return replaced.contains(value); });
    return values;
  }
};

TEST_CASE("no order of writes and merges loses a version, and DVVs have no false siblings") {
  const StoreConfig rules =
      GENERATE(StoreConfig{.versioning = VersioningScheme::dvv}, StoreConfig{},
               StoreConfig{.versioning = VersioningScheme::vv, .vclock_limit = 1});
  int false_sibling_count = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    std::array<ReplicaWithReference, 4> nodes;
    std::array<ReplicaWithReference, 3> clients;
    for (std::uint64_t step = 1; step <= 40; ++step) {
      const std::uint64_t actor = random.next_below(nodes.size());
      ReplicaWithReference& node = nodes[actor];
      ReplicaWithReference& client = clients[random.next_below(clients.size())];
      if (const std::uint64_t action = random.next_below(3); action == 0) {
        client = node;
      } else if (action == 1) {
        node.merge_replica(ReplicaWithReference(random.pick_element(nodes)), rules.versioning);
      } else {
        const ObjectVersion version{
            {actor, step}, static_cast<Timestamp>(step), false, std::to_string(step)};
        node.object = apply_write(node.object, client.object.clock, version, rules);
        node.observed.insert(client.observed.begin(), client.observed.end());
        node.observed.insert(version.value);
        node.replaced.insert(client.observed.begin(), client.observed.end());
      }
      const ValueSet stored = get_values(node.object);
      INFO("seed " << seed << ", step " << step);
      REQUIRE(std::ranges::includes(stored, node.get_live_values()));
      REQUIRE(decode_object(encode_to_bytes(node.object)) == node.object);
      false_sibling_count += stored == node.get_live_values() ? 0 : 1;
    }
    CHECK(merge_objects(nodes[0].object, nodes[1].object, rules.versioning) ==
          merge_objects(nodes[1].object, nodes[0].object, rules.versioning));
  }
  CHECK((false_sibling_count == 0) == (rules.versioning == VersioningScheme::dvv));
}

TEST_CASE("two interleaved writers accumulate siblings only without DVVs") {
  const auto count_siblings = [](std::uint64_t write_count, VersioningScheme versioning) {
    VersionedObject object;
    std::array<VersionVector, 2> contexts;
    for (std::uint64_t write = 1; write <= write_count; ++write) {
      object =
          apply_write(object, contexts[write % 2], {.dot = {7, write}}, {.versioning = versioning});
      contexts[write % 2] = object.clock;
    }
    return object.siblings.size();
  };
  CHECK(count_siblings(10, VersioningScheme::vv) == 10);
  CHECK(count_siblings(300, VersioningScheme::vv) == 300);
  CHECK(count_siblings(300, VersioningScheme::dvv) == 2);
  CHECK(count_siblings(300, VersioningScheme::lww) == 1);
}

TEST_CASE("truncation drops the oldest clock entry, so an old version appears concurrent") {
  const StoreConfig rules{.vclock_limit = 2};
  const VersionedObject first = apply_write({}, {}, {{1, 1}, 10, false, "a"}, rules);
  const VersionedObject second = apply_write(first, first.clock, {{2, 1}, 20, false, "b"}, rules);
  const VersionedObject third = apply_write(second, second.clock, {{3, 1}, 30, false, "c"}, rules);
  CHECK(get_values(merge_objects(first, second, VersioningScheme::vv)) == ValueSet{"b"});
  CHECK(third.clock.entries.size() == 2);
  CHECK(get_values(merge_objects(first, third, VersioningScheme::vv)) == ValueSet{"a", "c"});
}

TEST_CASE("the highest timestamp wins, even against a writer who had read it") {
  const StoreConfig rules{.versioning = VersioningScheme::lww};
  const VersionedObject ahead = apply_write({}, {}, {{1, 1}, 20, false, "ahead"}, rules);
  CHECK(get_values(apply_write(ahead, ahead.clock, {{2, 1}, 10, false, "late"}, rules)) ==
        ValueSet{"ahead"});
}

TEST_CASE("a malformed vector clock is rejected") {
  CHECK_THROWS_AS(decode_version_vector("nonsense"), MalformedBytesError);
  CHECK_THROWS_AS(decode_version_vector(encode_to_bytes(VersionVector{{{{2, 1}}, {{1, 1}}}})),
                  MalformedBytesError);
  CHECK_THROWS_AS(decode_version_vector(encode_to_bytes(VersionVector{{{{1, UINT64_MAX}}}})),
                  MalformedBytesError);
}

}  // namespace
}  // namespace faultline::kv
