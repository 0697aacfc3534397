#include "search/test_options_generator.h"

#include <map>
#include <set>

#include <catch2/catch.hpp>

#include "base/text.h"
#include "databases/databases.h"
#include "runner/flags.h"
#include "search/weighted_choice.h"

namespace faultline {
namespace {

// `flags` is a command line whose values have no spaces.
SearchSpace make_search_space(const std::string& flags) {
  Arguments arguments;
  const std::vector<std::string> tokens = split_text(flags, ' ');
  for (std::size_t index = 0; index + 1 < tokens.size(); index += 2)
    arguments.add_value(tokens[index].substr(2), tokens[index + 1]);
  const TestOptions options = parse_test_options(arguments);
  return discover_search_space(select_database(options), options);
}

TEST_CASE("generated options are valid for every seed, and keep the user's options") {
  const std::string flags = GENERATE(
      as<std::string>(), "", "--target local", "--target local --workload cross-dc",
      "--topology dc1:1", "--topology eu:1,us:2", "--rf 1", "--rf 4", "--rf eu:3,us:2",
      "--target local --rf eu:2,us:2", "--n 2",
      "--replication {'class':'NetworkTopologyStrategy','eu':3,'us':1}",
      "--replication {'class':'SimpleStrategy','replication_factor':2}",
      "--write-consistency three", "--write-consistency any", "--w 3", "--read-consistency serial",
      "--read-consistency two", "--serial-consistency local_serial", "--roam 0.1",
      "--nemesis partition:own-dc", "--nemesis outage:rack", "--nemesis all", "--nemesis none",
      "--workload counter", "--workload cas --topology dc1:2", "--ops 100", "--timestamps server",
      "--set commitlog_sync_period=1s", "--set gc_grace_seconds=77", "--forbid missed-row",
      "--flavor dynamo", "--flavor riak", "--flavor voldemort", "--flavor riak --target local",
      "--flavor riak --n 5", "--flavor riak --pw 3", "--flavor dynamo --capacity n5:2",
      "--flavor dynamo --topology dc1:1", "--flavor voldemort --read-consistency three",
      "--flavor dynamo --set commitlog_sync_period=1s");
  const SearchSpace space = make_search_space(flags);
  const Arguments user_flags = to_arguments(space.user_options);
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    INFO(flags << " --seed " << seed);
    const TestOptions options = generate_test_options(space, seed);
    INFO(format_flags(options));
    REQUIRE_NOTHROW(resolve_test_config(options, space.environment));
    const Arguments generated_flags = to_arguments(options);
    for (const std::string& flag : user_flags.get_flag_names())
      REQUIRE_THAT(generated_flags.get_values(flag), Catch::Contains(user_flags.get_values(flag)));
  }
}

TEST_CASE("options that no seed can satisfy are reported with their flag") {
  const auto [flags, expected] = GENERATE(table<std::string, std::string>({
      {"--topology dc1:2 --rf 3", "--rf"},
      {"--workload counter --write-consistency any", "--write-consistency"},
      {"--topology dc1:3 --roam 0.5", "--roam"},
      {"--nemesis nonexistent", "--nemesis"},
  }));
  const SearchSpace space = make_search_space(flags);
  CHECK_THROWS_WITH(resolve_test_config(generate_test_options(space, 1), space.environment),
                    Catch::Contains(expected));
}

TEST_CASE("a seed generates the same options with and without a planted bug") {
  const SearchSpace space = make_search_space("");
  const SearchSpace space_with_bug = make_search_space("--bug ack-before-sync");
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    TestOptions options = generate_test_options(space_with_bug, seed);
    options.bug.reset();
    REQUIRE(format_flags(options) == format_flags(generate_test_options(space, seed)));
  }
}

TEST_CASE("seeds cover every workload that the target supports") {
  const SearchSpace space = make_search_space(GENERATE(as<std::string>(), "", "--flavor riak"));
  std::set<std::string> expected;
  for (const Workload& workload : space.environment.database->get_workloads()) {
    if (!workload.needs_views) expected.insert(workload.name);
  }
  std::set<std::string> actual;
  for (std::uint64_t seed = 1; seed <= 300; ++seed)
    actual.insert(generate_test_options(space, seed).workload.value());
  CHECK(actual == expected);
}

TEST_CASE("twelve consecutive seeds on real nodes have the same node settings") {
  const SearchSpace space = make_search_space("--target local --workload register");
  const TestOptions first = generate_test_options(space, 12);
  for (std::uint64_t seed = 13; seed < 24; ++seed) {
    const TestOptions options = generate_test_options(space, seed);
    CHECK(options.topology == first.topology);
    CHECK(options.settings.node == first.settings.node);
  }
}

TEST_CASE("a constrained draw keeps the relative weights of the valid candidates") {
  const std::vector<WeightedValue<char>> candidates{{3, 'a'}, {6, 'b'}, {1, 'c'}};
  Random random(1);
  std::map<char, int> counts;
  for (int round = 0; round < 4000; ++round)
    ++counts[draw_valid(random, candidates, [](char value) { return value != 'b'; }).value()];
  CHECK(counts['b'] == 0);
  CHECK(counts['a'] == Approx(3000).margin(150));
  CHECK_FALSE(draw_valid(random, candidates, [](char) { return false; }));
}

}  // namespace
}  // namespace faultline
