#include "base/files.h"

#include <cstdlib>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "history/history_reader.h"
#include "runner/cluster_file.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

// On the files of tests/data/format1.
namespace faultline::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using nlohmann::json;

// A copy, as `check` writes into a run directory.
class StoredFilesFixture {
 public:
  StoredFilesFixture() {
    fs::copy(get_source_directory() / "tests/data/format1", test_directory.get_path(),
             fs::copy_options::recursive);
  }

  json get_result(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    const ProcessResult exit = run_faultline(arguments, test_directory.get_path());
    INFO(arguments.at(1) << "\n" << exit.err);
    REQUIRE(exit.code <= 2);
    return json::parse(exit.out);
  }

  std::vector<fs::path> find_runs_with(const std::string& file_name) const {
    std::vector<fs::path> directories;
    for (const auto& entry :
         fs::recursive_directory_iterator(test_directory.get_path() / "store")) {
      if (entry.path().filename() == file_name) directories.push_back(entry.path().parent_path());
    }
    return directories;
  }

  TestDirectory test_directory;
};

// The first line of a history, without what depends on the release that wrote it.
json read_test_definition(const fs::path& run_directory) {
  const std::string history = read_file(run_directory / "history.jsonl");
  json definition = json::parse(history.substr(0, history.find('\n'))).at("value");
  for (const char* const key :
       {"command", "notes", "server_product", "server_version", "non_stock_settings"}) {
    definition.erase(key);
  }
  return definition;
}

}  // namespace

TEST_CASE_METHOD(StoredFilesFixture, "a stored history has the same operations and verdict") {
  const std::vector<fs::path> runs = find_runs_with("history.jsonl");
  REQUIRE(runs.size() == 10);
  for (const fs::path& run : runs) {
    INFO(run);
    const json stored = json::parse(read_file(run / "result.json"));
    const json checked = get_result({"check", run});
    for (const char* const field : {"verdict", "ops", "faults", "summary", "seed", "command"}) {
      CHECK(checked.at(field) == stored.at(field));
    }
    CHECK(checked.at("anomalies").empty() == stored.at("anomalies").empty());
    CHECK(read_history(run / "history.jsonl").truncated_line == 0);
  }
}

TEST_CASE_METHOD(StoredFilesFixture, "a stored test.toml runs the same test, with batch sync") {
  for (const fs::path& run : find_runs_with("history.jsonl")) {
    INFO(run);
    const json result = get_result({"run", run / "test.toml"});
    json stored = read_test_definition(run);
    const json repeated = read_test_definition(test_directory.get_path() / result.at("store"));
    REQUIRE(stored.at("settings").contains("commitlog_sync"));
    for (const auto& [name, value] : stored.at("settings").items()) {
      CHECK(repeated.at("settings").at(name) == value);
    }
    stored.erase("settings");
    for (const auto& [name, value] : stored.items()) CHECK(repeated.at(name) == value);
    // This one forbids lost writes under power loss, and would fail with periodic sync.
    if (result.at("name") == "set") CHECK(result.at("verdict") == "valid");
  }
}

TEST_CASE_METHOD(StoredFilesFixture, "the index lists stored runs") {
  const std::vector<fs::path> runs = find_runs_with("result.json");
  REQUIRE(runs.size() == 12);
  get_result({"run", "--ops", "10", "--nemesis", "none"});
  const std::string index = read_file(test_directory.get_path() / "store/index.html");
  for (const fs::path& run : runs) {
    CHECK_THAT(index, Contains(fs::relative(run, test_directory.get_path() / "store").string()));
  }
}

TEST_CASE_METHOD(StoredFilesFixture, "stored scenarios are reproduced") {
  const fs::path shrunk = find_runs_with("scenario.toml").at(0) / "scenario.toml";
  CHECK(get_result({"run", shrunk, "--bug", "quorum-off-by-one"}).at("verdict") == "valid");
  CHECK(get_result({"run", shrunk}).at("verdict") == "invalid");

  const fs::path run =
      fs::directory_iterator(test_directory.get_path() / "store/resurrection")->path();
  const json repeated = get_result({"run", run / "test.toml"});
  CHECK(repeated.at("verdict") == "valid");
  CHECK(repeated.at("steps").size() == json::parse(read_file(run / "result.json"))["steps"].size());

  for (const auto& entry : fs::directory_iterator(test_directory.get_path() / "scenarios")) {
    INFO(entry.path());
    CHECK(get_result({"run", entry.path()}).at("verdict") == "valid");
  }
}

TEST_CASE_METHOD(StoredFilesFixture,
                 "a workload file runs with an option that the server ignores") {
  const json result = get_result({"run", "--workload", "orders.toml", "--seed", "1"});
  CHECK(result.at("verdict") == "valid");
  CHECK_THAT(result.at("notes").dump(),
             Contains("LeveledCompactionStrategy") && Contains("no effect on the bundled server"));
}

TEST_CASE_METHOD(StoredFilesFixture, "stored cluster files are parsed completely") {
  const existing::ClusterFile kept =
      read_cluster_file(test_directory.get_path() / "clusters/cluster-up.toml");
  CHECK(kept.contacts.size() == 2);
  CHECK(kept.settings == Settings{{"commitlog_sync", "batch"}});
  CHECK(kept.allowed_capabilities.size() == 5);
  CHECK(kept.may_lose_quorum);
  CHECK(kept.commands.size() == 10);
  CHECK_THAT(kept.daemon_url, Contains(":9181/"));

  setenv("CASSANDRA_PASSWORD", "test-password", 1);
  const existing::ClusterFile staging =
      read_cluster_file(test_directory.get_path() / "clusters/staging.toml");
  unsetenv("CASSANDRA_PASSWORD");
  CHECK(staging.contacts.at(1).address == "10.0.0.2");
  CHECK(staging.credentials.user == "tester");
  CHECK(staging.credentials.password == "test-password");
  CHECK(staging.tls.has_value());
  CHECK(staging.cluster_name == "staging");
  CHECK(staging.allowed_capabilities.size() == 4);
  CHECK(staging.exec.size() == 7);
  CHECK(staging.commands.at("start").script == "systemctl start cassandra");
}

}  // namespace faultline::testing
