#include <filesystem>

#include <catch2/catch.hpp>

#include "base/files.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

// Runs a shell script with 400 MB of address space. `$0` is the faultline binary.
ProcessResult run_with_memory_limit(const std::string& script, const TestDirectory& directory) {
  return TestProcess({"sh", "-c", "ulimit -v 400000; " + script, get_faultline_binary()},
                     directory.get_path())
      .wait_for_exit();
}

// False in a sanitizer build, which reserves terabytes of address space.
bool can_limit_memory() { return run_with_memory_limit("$0 --version", TestDirectory()).code == 0; }

TEST_CASE("an oversized file or stream is rejected without being loaded") {
  if (!can_limit_memory()) return;
  const TestDirectory directory;
  for (const char* name : {"large.toml", "large.txt"})
    resize_file(directory.create_file(name, ""), std::uintmax_t{5} << 30);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"$0 run large.toml", "16 MiB"},
      {"$0 suite large.toml", "16 MiB"},
      {"$0 run --workload large.toml", "16 MiB"},
      {"$0 run --target large.toml", "16 MiB"},
      {"yes | $0 run /dev/stdin", "16 MiB"},
      {"$0 ring large.txt", "128 MiB"},
      {"$0 matrix --ring large.txt", "128 MiB"},
      {"yes | $0 ring -", "128 MiB"},
      {"$0 check --model register large.txt", "4,096 MiB"},
      {"$0 check --model register - < large.txt", "4,096 MiB"},
  };
  for (const auto& [script, limit] : cases) {
    INFO(script);
    const ProcessResult exit = run_with_memory_limit(script, directory);
    CHECK(exit.code == 254);
    CHECK_THAT(exit.err, Contains("over the limit of " + limit));
  }
}

TEST_CASE("running out of memory is a harness failure") {
  if (!can_limit_memory()) return;
  const TestDirectory directory;
  for (const char* script : {"yes '0 :invoke :read nil' | $0 check --model register -",
                             "$0 run --topology dc1:250 --junit result.xml"}) {
    INFO(script);
    const ProcessResult exit = run_with_memory_limit(script, directory);
    CHECK(exit.code == 255);
    CHECK_THAT(exit.err, Contains("out of memory"));
  }
  CHECK_THAT(read_file(directory.get_path() / "result.xml"), Contains("out of memory"));
}

}  // namespace
}  // namespace faultline::testing
