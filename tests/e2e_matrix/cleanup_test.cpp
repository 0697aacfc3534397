#include <regex>

#include <nlohmann/json.hpp>

#include "tests/e2e_targets/commands.h"

namespace faultline::testing {
namespace {

// The cluster ends by itself when its directory is removed.
TEST_CASE("a matrix whose clean-up fails on an existing cluster ends as not-recovered") {
  const TestDirectory directory;
  const auto execute_cql = [&](const std::string& statement) {
    return expect_exit_code(0, make_faultline_command("cluster do cql") + Arguments{statement},
                            directory);
  };
  expect_exit_code(0, make_faultline_command("cluster up --topology dc1:1"), directory);
  directory.create_file("no-faults.toml",
                        std::regex_replace(read_file(directory.get_path() / "cluster.toml"),
                                           std::regex(R"(allow = \[[^\]]*\])"), "allow = []"));

  TestProcess matrix(make_faultline_command("matrix --json --target no-faults.toml --trials 8 "
                                            "--write-consistency one --read-consistency one"),
                     directory.get_path());
  REQUIRE(wait_until([&] {
    return execute_cql("SELECT table_name FROM system_schema.tables").find("registers") !=
           std::string::npos;
  }));
  execute_cql("DROP TABLE faultline.faultline_ledger");

  const ProcessResult exit = matrix.wait_for_exit();
  INFO(exit.err);
  REQUIRE(exit.code == 2);
  const auto result = nlohmann::json::parse(exit.out);
  CHECK(result["verdict"] == "unknown");
  CHECK(result["reason"] == "not-recovered");
  CHECK_THAT(result["cleanup_error"], Catch::Contains("faultline cluster heal"));
  expect_exit_code(0, make_faultline_command("cluster down"), directory);
}

}  // namespace
}  // namespace faultline::testing
