#include <csignal>

#include "tests/e2e_targets/commands.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

// A run whose nodes keep all their files in `temporary`, so their command lines contain its path.
struct RunSandbox {
  Arguments make_run_command(const std::string& target,
                             std::string_view flags = "--nemesis none --time-limit 10m") const {
    return Arguments{"env", "TMPDIR=" + temporary.get_path().string()} +
           make_faultline_command("run --target " + target) + split_text(flags, ' ');
  }
  bool is_clean() const {
    return count_processes(temporary.get_path()) == 0 && is_empty(temporary.get_path());
  }
  std::string check_latest_run() const {
    return expect_exit_code(2, make_faultline_command("check store/latest"), directory);
  }

  TestDirectory directory;
  TestDirectory temporary;
};

void check_signal(const std::string& target, int signal) {
  const RunSandbox sandbox;
  TestProcess run(sandbox.make_run_command(target), sandbox.directory.get_path());
  REQUIRE(wait_until([&] {
    return has_recorded(sandbox.directory, R"("type":"ok","f":"read")") ||
           has_recorded(sandbox.directory, R"("f":"write")");
  }));
  CHECK(count_processes(sandbox.temporary.get_path()) >= 3);
  run.send_signal(signal);
  const ProcessResult exit = run.wait_for_exit();
  if (signal == SIGKILL) {
    CHECK(wait_until([&] { return sandbox.is_clean(); }));
    return;
  }
  CHECK(exit.code == 2);
  CHECK_THAT(exit.out, Contains("interrupted"));
  CHECK(sandbox.is_clean());
  CHECK_THAT(sandbox.check_latest_run(), Contains("interrupted"));
}

// The run directory is on a small tmpfs, in a mount namespace that ends with the command.
void check_full_disk(const std::string& target) {
  const RunSandbox sandbox;
  const std::string script =
      R"(mkdir disk && mount -t tmpfs -o size=1m none disk && "$@" --out disk; code=$?; )"
      R"(cp -r disk store; exit $code)";
  const Arguments run =
      sandbox.make_run_command(target, "--nemesis none --rate 0 --time-limit 10m");
  CHECK_THAT(expect_exit_code(255, Arguments{"unshare", "-Urm", "sh", "-c", script, "sh"} + run,
                              sandbox.directory),
             Contains("No space left on device"));
  CHECK(sandbox.is_clean());
  sandbox.check_latest_run();
}

TEST_CASE("a signal leaves no local node behind") {
  check_signal("local", GENERATE(SIGINT, SIGKILL));
}
TEST_CASE("Ctrl-C leaves no Cassandra node behind", "[.long]") {
  check_signal("cassandra", SIGINT);
}
TEST_CASE("kill -9 leaves no Cassandra node behind", "[.long]") {
  check_signal("cassandra", SIGKILL);
}
TEST_CASE("a full disk ends a run cleanly") { check_full_disk(GENERATE("sim", "local")); }
TEST_CASE("a full disk ends a run on Cassandra cleanly", "[.long]") {
  check_full_disk("cassandra");
}

TEST_CASE("a local node that cannot start ends the run with the cause") {
  const RunSandbox sandbox;
  // Enough inodes for the directories, but none for a file in them.
  const std::string script = R"(mount -t tmpfs -o nr_inodes=9 none "$0" && exec "$@")";
  CHECK_THAT(expect_exit_code(
                 255,
                 Arguments{"unshare", "-Urm", "sh", "-c", script, sandbox.temporary.get_path()} +
                     sandbox.make_run_command("local"),
                 sandbox.directory),
             Contains("did not start") && Contains("No space left on device"));
  CHECK(sandbox.is_clean());
  sandbox.check_latest_run();
}

TEST_CASE("a Cassandra node that cannot start ends the run with the cause", "[.long]") {
  const RunSandbox sandbox;
  CHECK_THAT(
      expect_exit_code(
          255, Arguments{"env", "JVM_EXTRA_OPTS=-Xmx1k"} + sandbox.make_run_command("cassandra"),
          sandbox.directory),
      Contains("did not start") && Contains("heap"));
  CHECK(sandbox.is_clean());
  sandbox.check_latest_run();
}

TEST_CASE("a missing mvn is reported") {
  const RunSandbox sandbox;
  const Arguments empty_environment{"env", "PATH=/no/such/directory",
                                    "XDG_CACHE_HOME=" + sandbox.directory.get_path().string()};
  CHECK_THAT(
      expect_exit_code(255, empty_environment + make_faultline_command("run --target cassandra"),
                       sandbox.directory),
      Contains("apt-get install maven"));
}

}  // namespace
}  // namespace faultline::testing
