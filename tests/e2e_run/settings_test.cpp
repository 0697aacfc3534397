#include <set>

#include "tests/e2e_run/run_result.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using nlohmann::json;

json read_effective_settings(const TestDirectory& directory) {
  return read_latest_events(directory).front().at("value").at("settings");
}

std::string read_latest_file(const TestDirectory& directory, const std::string& name) {
  return read_file(directory.get_path() / "store/latest" / name);
}

}  // namespace

TEST_CASE("the stock commit log loses acknowledged writes in a power loss, and batch sync none") {
  const TestDirectory directory;
  const std::string test = "run --nemesis power-loss:all --forbid lost-write --seed 1";
  const json stock = get_run_result(directory, test);
  CHECK(stock.at("verdict") == "invalid");
  CHECK_THAT(stock.at("anomalies").dump(), Contains("lost-write") && Contains("unsynced-commit"));
  CHECK(get_run_result(directory, "run store/latest/test.toml").at("verdict") == "invalid");

  CHECK(get_run_result(directory, test + " --set commitlog_sync=batch").at("verdict") == "valid");
  CHECK(get_run_result(directory, "run store/latest/test.toml").at("verdict") == "valid");
}

TEST_CASE("a history has the effective settings") {
  const TestDirectory directory;
  get_run_result(directory, "run --ops 10 --nemesis none --set max_hint_window=1m");
  json settings = read_effective_settings(directory);
  CHECK(settings.at("commitlog_sync") == "periodic");
  CHECK(settings.at("commitlog_sync_period") == "10000ms");
  CHECK(settings.at("commitlog_disk_access_mode") == "legacy");
  CHECK(settings.at("hinted_handoff_enabled") == "true");
  CHECK(settings.at("max_hint_window") == "1m");
  CHECK_FALSE(settings.contains("max_hints_size_per_host"));  // the checker takes it for a limit

  get_run_result(directory, "run --ops 10 --nemesis none --flavor riak");
  settings = read_effective_settings(directory);
  CHECK(settings.at("commitlog_sync") == "batch");
  CHECK_FALSE(settings.contains("commitlog_sync_period"));
}

TEST_CASE("a file has the legacy defaults unless it asks for the stock ones") {
  const TestDirectory directory;
  const std::string body =
      GENERATE(as<std::string>(), "ops = 10\nnemesis = 'none'", "steps = [{ sleep = '1s' }]");
  const auto get_sync_mode = [&](const std::string& arguments) {
    return get_run_result(directory, arguments)
        .at("non_stock_settings")
        .value("commitlog_sync", "");
  };
  directory.create_file("legacy.toml", "format = 1\n" + body);
  CHECK(get_sync_mode("run legacy.toml") == "batch");
  CHECK(get_sync_mode("run store/latest/test.toml") == "batch");
  CHECK(get_sync_mode("run legacy.toml --set commitlog_sync=periodic").empty());
  directory.create_file("stock.toml", "format = 1\ndefaults = 'stock'\n" + body);
  CHECK(get_sync_mode("run stock.toml").empty());
  CHECK(get_sync_mode("run store/latest/test.toml").empty());

  directory.create_file("wrong.toml", "format = 1\ndefaults = 'batch'\n" + body);
  CHECK_THAT(run_faultline({"run", "wrong.toml"}, directory.get_path()).err,
             Contains("wrong.toml:2"));
}

TEST_CASE("a result names the server and each setting that is not stock") {
  const TestDirectory directory;
  const json result = get_run_result(
      directory,
      "run --ops 10 --nemesis none --set write_request_timeout=2000ms --set max_hint_window=1m "
      "--set gc_grace_seconds=5 --set read_repair=blocking");
  CHECK(result.at("server_product") == "bundled");
  CHECK(result.at("server_version") == "5.0.9");
  CHECK(result.at("non_stock_settings") == json{{"cassandra.ring_delay_ms", "3000"},
                                                {"gc_grace_seconds", "5"},
                                                {"max_hint_window", "1m"},
                                                {"num_tokens", "4"}});
  for (const char* const file : {"test.toml", "report.html"}) {
    CHECK_THAT(read_latest_file(directory, file), Contains("5.0.9") && Contains("ring_delay_ms"));
  }
  for (const char* const command : {"run resurrection", "hunt --seeds 3"}) {
    const json other = get_run_result(directory, command);
    CHECK(other.at("server_version") == "5.0.9");
    CHECK(other.at("non_stock_settings").contains("cassandra.ring_delay_ms"));
  }
}

TEST_CASE("real nodes have the shipped settings and assertions, and repair Paxos state") {
  const TestDirectory directory;
  const json result =
      get_run_result(directory,
                     "run --target cassandra --topology dc1:2 --workload cas --ops 20 --nemesis "
                     "none --compare-replicas true --set paxos_variant=v2");
  CHECK(result.at("server_product") == "cassandra");
  CHECK(result.at("non_stock_settings").at("cassandra.ring_delay_ms") == "3000");
  CHECK(result.at("non_stock_settings").at("paxos_variant") == "v2");
  CHECK_FALSE(result.at("non_stock_settings").contains("commitlog_sync"));
  const std::string log =
      read_latest_file(directory, "n1.log") + read_latest_file(directory, "n2.log");
  for (const char* const expected :
       {"commitlog_sync=periodic;", "commitlog_segment_size=32MiB;", "disk_failure_policy=stop;",
        "cas_contention_timeout=1000ms;", "-ea,", "starting paxos repair"}) {
    INFO(expected);
    CHECK(log.find(expected) != std::string::npos);
  }
}

TEST_CASE("a setting that the bundled server would ignore is rejected") {
  const TestDirectory directory;
  const std::string flags = GENERATE(
      as<std::string>(), "compaction=UnifiedCompactionStrategy",
      "compaction={'class':'SizeTieredCompactionStrategy','tombstone_threshold':'0.1'}",
      "compression=ZstdCompressor", "crc_check_chance=0", "bloom_filter_fp_chance=0.5",
      "caching={'keys':'ALL','rows_per_partition':'10'}", "memtable_flush_period_in_ms=100",
      "additional_write_policy=NONE", "commitlog_sync_group_window=5ms",
      "commitlog_sync=batch --set commitlog_sync_period=1s");
  const std::string command = GENERATE(as<std::string>(), "run", "hunt", "matrix");
  const ProcessResult exit =
      run_faultline(split_text(command + " --set " + flags, ' '), directory.get_path());
  INFO(command << " " << flags);
  CHECK(exit.code == 254);
  CHECK_THAT(exit.err, Contains("has no effect"));
}

TEST_CASE("an option that the bundled server honors, or that has its default, is accepted") {
  const TestDirectory directory;
  const std::string option = GENERATE(
      as<std::string>(), "compaction=SizeTieredCompactionStrategy", "crc_check_chance=1",
      "compaction={'class':'SizeTieredCompactionStrategy','enabled':'false','min_threshold':'2'}",
      "compaction={'class':'SizeTieredCompactionStrategy','only_purge_repaired_tombstones':'true'}",
      "commitlog_sync_period=1s");
  CHECK(get_run_result(directory, "run --ops 50 --nemesis none --seed 1 --set " + option)
            .at("verdict") == "valid");
}

TEST_CASE("a hunt draws both sync modes") {
  const TestDirectory directory;
  std::set<std::string> modes;
  for (int seed = 1; seed <= 8; ++seed) {
    const json result =
        get_run_result(directory, "hunt --seeds 1 --run-time 1s --seed " + std::to_string(seed));
    modes.insert(result.at("non_stock_settings").value("commitlog_sync", "periodic"));
  }
  CHECK(modes == std::set<std::string>{"batch", "periodic"});
}

}  // namespace faultline::testing
