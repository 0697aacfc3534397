#include <catch2/catch.hpp>

#include "base/text.h"
#include "config/toml_file.h"
#include "databases/databases.h"
#include "databases/kv_database.h"
#include "runner/test_series.h"
#include "tests/support/paths.h"

namespace faultline {
namespace {

using Catch::Contains;
using NameList = std::vector<std::string>;

// Parses `--flag value` pairs.
TestOptions parse_flags(const std::string& command_line) {
  const NameList tokens = split_text(command_line, ' ');
  Arguments arguments;
  for (std::size_t index = 0; index < tokens.size(); index += 2) {
    arguments.add_value(tokens[index].substr(2), tokens.at(index + 1));
  }
  return parse_test_options(arguments);
}

TestConfig resolve_flags(const std::string& command_line) {
  return make_test_config(parse_flags(command_line));
}

// Every test flag, in canonical spelling and order.
const std::string every_flag =
    "--target local --workload set --topology eu:2+1,us:3 --rf eu:3,us:2 --replication map "
    "--wan-rtt 5ms --write-consistency all --read-consistency one --serial-consistency "
    "local_serial --flavor riak --n 4 --r 2 --w quorum --pr 1 --pw all --dw 3 --versioning dvv "
    "--capacity n1:2,n3:0.5 --timestamps server --nemesis kill:one,clock --nemesis-interval 3s "
    "--time-limit 90s --ops 7 --rate 2.5 --concurrency 4n --keys 9 --key-distribution zipf "
    "--read-fraction 0.25 --roam 0.1 --compare-replicas false --set commitlog_sync=batch "
    "--set gc_grace_seconds=2 --forbid stale-read,phantom --bug some-bug --seed 12";

TEST_CASE("flags are parsed into typed options") {
  const TestOptions options = parse_flags(every_flag);
  CHECK(options.topology == TopologySpec{{{"eu", {2, 1}}, {"us", {3}}}});
  CHECK(options.rf == ReplicationFactors{.per_dc = {{"eu", 3}, {"us", 2}}});
  CHECK(options.wan_rtt == 5ms);
  CHECK(options.r == ReplicaCount(2));
  CHECK(options.w == ReplicaCount(ConsistencyLevel::quorum));
  CHECK(options.faults == NameList{"kill:one", "clock"});
  CHECK(options.concurrency->worker_count == 4);
  CHECK(options.concurrency->is_per_node);
  CHECK(options.settings.node == Settings{{"commitlog_sync", "batch"}});
  CHECK(options.settings.table == Settings{{"gc_grace_seconds", "2"}});
  CHECK(parse_flags("--nemesis NONE").faults == NameList());
  CHECK_FALSE(parse_flags("").faults);
}

TEST_CASE("every option is formatted back as a flag and as a key of test.toml") {
  TestOptions options = parse_flags(every_flag);
  REQUIRE(options.source.get_flag_names().size() == get_test_flags().size());
  options.source = {};
  CHECK(format_flags(options) == every_flag);
  const TomlValue file = parse_toml_file(format_flags_as_toml(options), "test.toml");
  CHECK(format_flags(parse_test_options(parse_toml_flags(file, get_test_flags()))) == every_flag);
}

// `--keep` and the index identify a test by its command.
TEST_CASE("an option keeps the user's spelling until it is changed") {
  TestOptions options = parse_flags("--time-limit 120 --read-consistency ONE --set b=1 --set a=2");
  CHECK(format_flags(options) == "--read-consistency ONE --time-limit 120 --set b=1 --set a=2");
  options.time_limit = 30s;
  options.read_consistency.reset();
  options.settings.node.erase("b");
  CHECK(format_flags(options) == "--time-limit 30s --set a=2");
}

TEST_CASE("a repeated flag keeps its last value, but --forbid and --set accumulate") {
  const TestOptions options = parse_flags(
      "--rate 1 --rate 2 --forbid phantom --forbid stale-read --set a=1 --set b=2 --set a=3");
  CHECK(options.rate == 2);
  CHECK(options.forbid == "phantom,stale-read");
  CHECK(options.settings.node == Settings{{"a", "3"}, {"b", "2"}});
}

TEST_CASE("an error names the location of an option from a file") {
  const auto resolve_toml = [](const std::string& text) {
    const TomlValue file = parse_toml(text, "test.toml");
    return make_test_config(parse_test_options(parse_toml_flags(file, get_test_flags())));
  };
  CHECK_THROWS_WITH(resolve_toml("keys = 1\nrate = 'fast'"), Contains("test.toml:2: rate: "));
  CHECK_THROWS_WITH(resolve_toml("keys = 1\n\nrf = 4"), Contains("test.toml:3: rf: "));
}

TEST_CASE("the user's options override the workload's defaults, which override the global ones") {
  const TestConfig config = resolve_flags("--workload cross-dc --read-consistency one");
  CHECK(config.options.read_level == ConsistencyLevel::one);
  CHECK(config.options.write_level == ConsistencyLevel::local_quorum);
  CHECK(config.cluster.layout.size() == 6);
  CHECK(config.load.concurrency == 12);
  CHECK(config.load.time_limit == 60s);
  CHECK_FALSE(config.specified_options.topology);
}

TEST_CASE("defaults depend on the cluster and on other options") {
  CHECK(resolve_flags("--topology dc1:1").effective_options.faults == NameList{"clock", "kill"});
  CHECK(resolve_flags("--topology eu:4,us:2").effective_options.rf ==
        ReplicationFactors{.per_dc = {{"eu", 3}, {"us", 2}}});
  CHECK_FALSE(resolve_flags("--ops 5").load.time_limit);
  CHECK(resolve_flags("").compares_replicas);
  CHECK_FALSE(resolve_flags("--target local").compares_replicas);
  CHECK(resolve_flags("--workload cas --read-consistency local_serial").options.serial_level ==
        ConsistencyLevel::local_serial);
}

TEST_CASE("resolving is deterministic, and the effective options are a fixed point") {
  const std::string flags =
      GENERATE("", "--workload wide", "--workload cas", "--n 2 --r 1 --w all",
               "--replication {'class':'SimpleStrategy','replication_factor':2}",
               "--flavor riak --pr 2", "--flavor voldemort --workload cart");
  INFO(flags);
  const TestConfig first = resolve_flags(flags);
  const std::string expected = format_test_toml(first);
  CHECK(format_test_toml(resolve_test_config(parse_flags(flags), first.environment)) == expected);
  CHECK(format_test_toml(make_test_config(first.effective_options)) == expected);
}

TEST_CASE("resolving does not read the workload file again") {
  const testing::TestDirectory directory;
  const std::filesystem::path file = directory.get_path() / "orders.toml";
  copy(testing::get_source_directory() / "examples/nightly/orders.toml", file);
  const TestOptions options{.workload = file.string()};
  const TestEnvironment environment = discover_environment(select_database(options), options);
  remove(file);
  CHECK(resolve_test_config(options, environment).options.read_level ==
        ConsistencyLevel::local_one);
}

TEST_CASE("an ineffective setting is an error, or a note if it is portable") {
  TestOptions options{.settings = {.table = {{"crc_check_chance", "0"}}}};
  CHECK_THROWS_WITH(make_test_config(options), Contains("--set: crc_check_chance=0 has no effect"));
  options.portable_settings = {"crc_check_chance"};
  CHECK_THAT(make_test_config(options).notes.at(0), Contains("has no effect"));
}

TEST_CASE("an invalid combination of options is rejected") {
  const auto [flags, message] = GENERATE(table<std::string, std::string>({
      {"--rf 4", "--rf: "},
      {"--r 4", "--r: expected 1, 2, 3 or a consistency level, got 4"},
      {"--pw 1", "--pw: requires --flavor riak"},
      {"--set flavor=riak", "flavor is a flag"},
      {"--roam 0.5", "--roam: requires a --topology with at least two datacenters"},
      {"--concurrency 4000n", "12000 clients exceed the maximum of 10000"},
      {"--serial-consistency serial", "the workload register has no LWTs"},
      {"--workload cas --read-consistency one", "takes SERIAL or LOCAL_SERIAL, not ONE"},
      {"--workload counter --write-consistency any", "not a consistency level for counters"},
      {"--rf 1 --replication {'class':'SimpleStrategy','replication_factor':2}", "specifies 2"},
      {"--flavor dynamo --rf dc1:3", "--rf: expected one number"},
      {"--flavor dynamo --capacity n9:2", "there is no node n9"},
      {"--flavor voldemort --timestamps server", "voldemort has only client timestamps"},
      {"--flavor riak --set gc_grace_seconds=1", "is an option of Cassandra's tables"},
  }));
  CHECK_THROWS_WITH(resolve_flags(flags), Contains(message));
}

TEST_CASE("consistency levels and replica counts are aliases in every database") {
  const TestConfig cassandra = resolve_flags("--n 2 --r 1 --w all");
  CHECK(cassandra.replication.get_total_factor() == 2);
  CHECK(cassandra.options.read_level == ConsistencyLevel::one);
  CHECK(cassandra.options.write_level == ConsistencyLevel::all);

  const kv::StoreConfig riak = kv::get_store_config(
      resolve_flags("--flavor riak --rf 5 --read-consistency two --write-consistency one --w 4"));
  CHECK(riak.n == 5);
  CHECK(riak.read.response_count == 2);
  CHECK(riak.write.response_count == 4);
}

TEST_CASE("a Riak cluster file selects the database, and its metadata keeps the stored keys") {
  const testing::TestDirectory directory;
  TestOptions options{
      .target = directory.create_file(
          "riak.toml", "format = 1\nprotocol = 'riak'\ncontact = ['127.0.0.1:1', '127.0.0.2:1']")};
  const TestConfig config = make_test_config(options);
  CHECK(config.get_database().get_traits().name == "riak");
  CHECK(config.cluster.layout.size() == 2);
  CHECK(config.faults.empty());
  CHECK_FALSE(config.cluster.settings.contains("flavor"));
  CHECK_FALSE(config.cluster.settings.contains("contact"));
  const TestMetadata metadata = make_test_metadata(config, 0);
  CHECK(metadata.settings.at("flavor") == "riak");
  CHECK(metadata.settings.at("contact") == "127.0.0.1:1,127.0.0.2:1");

  options.flavor = "dynamo";
  CHECK_THROWS_WITH(select_database(options), Contains("--flavor: expected riak"));
}

TEST_CASE("a series returns its most severe result, and ends at an invalid one") {
  const std::vector verdicts{Verdict::valid, Verdict::unknown, Verdict::valid, Verdict::invalid,
                             Verdict::valid};
  std::vector<std::uint64_t> seeds;
  const auto run_one = [&](std::uint64_t seed) {
    seeds.push_back(seed);
    return Result{{.verdict = verdicts.at(seed - 10)}};
  };
  CHECK(run_series(10, 3, run_one).verdict == Verdict::unknown);
  seeds.clear();
  CHECK(run_series(10, 5, run_one).verdict == Verdict::invalid);
  CHECK(seeds == std::vector<std::uint64_t>{10, 11, 12, 13});
}

}  // namespace
}  // namespace faultline
