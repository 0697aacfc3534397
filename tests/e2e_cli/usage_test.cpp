#include <catch2/catch.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

std::string get_usage_error(const std::vector<std::string>& arguments,
                            const TestDirectory& directory) {
  const ProcessResult exit = run_faultline(arguments, directory.get_path());
  INFO(join_text(arguments, " "));
  CHECK(exit.code == 254);
  return exit.err;
}

TEST_CASE("another tool's flag gets the names of ours") {
  const TestDirectory directory;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"run --consistency quorum", "use --read-consistency and --write-consistency"},
      {"run --CL=one", "use --read-consistency and --write-consistency"},
      {"run --host 127.0.0.1", "use --target FILE.toml"},
      {"run --threads 4", "use --concurrency"},
      {"check --consistency-models serializable -", "use --isolation"},
      {"run --nemsis kill", "did you mean '--nemesis'?"},
  };
  for (const auto& [command, expected] : cases)
    CHECK_THAT(get_usage_error(split_text(command, ' '), directory), Contains(expected));
}

TEST_CASE("help takes a command") {
  const TestDirectory directory;
  const ProcessResult help = run_faultline({"help", "run"}, directory.get_path());
  CHECK(help.code == 0);
  CHECK(help.out == run_faultline({"run", "--help"}, directory.get_path()).out);
  CHECK_THAT(get_usage_error({"help", "runn"}, directory), Contains("did you mean 'run'?"));
}

TEST_CASE("an empty output directory is an error") {
  const TestDirectory directory;
  for (const char* command : {"run", "suite", "hunt", "matrix", "ring", "check", "cluster"}) {
    CHECK_THAT(get_usage_error({command, "--out", ""}, directory), Contains("--out: the path is"));
    CHECK_THAT(get_usage_error({command, "--out="}, directory), Contains("--out: the path is"));
  }
  CHECK(is_empty(directory.get_path()));
}

TEST_CASE("a flag without a valid value gives a result in each output") {
  const std::string outputs = " --junit result.xml --summary result.md --prometheus result.prom ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"run" + outputs + "--time-limit", "--time-limit: the value is missing"},
      {"run --keep" + outputs, "--keep: the value is missing"},
      {"run --n" + outputs, "--n: the value is missing"},
      {"suite --target" + outputs, "--target: the value is missing"},
      {"run --json=maybe" + outputs, "is neither true nor false"},
  };
  for (const auto& [command, expected] : cases) {
    const TestDirectory directory;
    CHECK_THAT(get_usage_error(split_text(command, ' '), directory), Contains(expected));
    CHECK_THAT(read_file(directory.get_path() / "result.xml"), Contains(expected));
    CHECK_THAT(read_file(directory.get_path() / "result.md"), Contains("unknown"));
    CHECK_THAT(read_file(directory.get_path() / "result.prom"), Contains("bad-input"));
  }
}

TEST_CASE("quotes in a topology file are an error, not part of a name") {
  const TestDirectory directory;
  directory.create_file("topology.properties", "default=\"dc1:rack1\"\n");
  const std::string ring = get_source_directory() / "tests/data/rings/two-racks/ring.txt";
  CHECK_THAT(get_usage_error({"ring", ring, "--topology-file", "topology.properties"}, directory),
             Contains("topology.properties:1: remove the quotes"));
}

TEST_CASE("a file of another kind gets the command line that takes it") {
  const TestDirectory directory;
  directory.create_file("workload.toml", "format = 1\ntable = ''\n");
  directory.create_file("cluster.toml", "format = 1\ncontact = '127.0.0.1:1'\n");
  directory.create_file("scenario.toml", "format = 1\nsteps = []\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"run workload.toml", "use `faultline run --workload workload.toml`"},
      {"run --target workload.toml", "use `faultline run --workload workload.toml`"},
      {"run cluster.toml", "use `faultline run --target cluster.toml`"},
      {"run --workload scenario.toml", "use `faultline run scenario.toml`"},
  };
  for (const auto& [command, expected] : cases)
    CHECK_THAT(get_usage_error(split_text(command, ' '), directory), Contains(expected));
}

}  // namespace
}  // namespace faultline::testing
