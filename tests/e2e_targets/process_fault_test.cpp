#include <fstream>

#include "tests/e2e_targets/target_driver.h"

namespace faultline::testing {
namespace {

// The state letters of all threads of the node at `address`, as /proc shows them.
std::string read_thread_states(const std::string& address) {
  std::string states;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    std::string command;
    std::getline(std::ifstream(process.path() / "cmdline"), command);
    if (command.find("--address=" + address + '\0') == std::string::npos) continue;
    for (const auto& thread : std::filesystem::directory_iterator(process.path() / "task")) {
      std::string status;
      std::getline(std::ifstream(thread.path() / "stat"), status);
      states += status.at(status.rfind(')') + 2);
    }
  }
  return states;
}

}  // namespace

TEST_CASE("a pause or kill succeeds only once the process is stopped or gone") {
  const TargetDriver cluster(make_cluster_config("local", "dc1:1"));
  cluster.start_cluster();
  const std::string address = cluster.target->get_endpoint(0).address;
  for (int round = 0; round < 10; ++round) {
    cluster.control_process(0, ProcessAction::pause);
    CHECK_THAT(read_thread_states(address), Catch::Matches("T+"));
    cluster.control_process(0, ProcessAction::resume);
  }
  cluster.control_process(0, ProcessAction::kill);
  CHECK(read_thread_states(address).empty());
  const Status paused =
      wait_for_callback(cluster.target->get_loop(), [&](const StatusCallback& done) {
        cluster.target->get_controls().process->control_process(0, ProcessAction::pause, done);
      });
  CHECK_FALSE(paused.is_ok());
}

}  // namespace faultline::testing
