#include <thread>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "cluster/convergence.h"
#include "cluster/sim/target.h"
#include "runtime/wait.h"
#include "topology/layout.h"

using namespace faultline;
using Catch::Contains;

namespace {

// Three simulated nodes with one table, and a transcript of their messages.
struct SimTargetFixture {
  explicit SimTargetFixture(std::uint64_t seed = 1, Settings settings = {})
      : target(make_sim_target(
            {.layout = parse_topology("dc1:3"), .settings = std::move(settings), .seed = seed})) {
    target->set_message_observer([this](const ObservedMessage& seen) {
      transcript +=
          fmt::format("{} {} {} {}\n", seen.send_time.count(), seen.from, seen.to, seen.payload);
    });
    target->start_cluster("");
    run_query(
        0,
        "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': "
        "3}");
    run_query(0, "CREATE TABLE k.t (k int PRIMARY KEY, v int)");
    wait_for_callback(target->get_loop(), [&](StatusCallback done) {
      wait_for_schema_agreement(*target, 60s, std::move(done));
    });
  }

  cql::Response run_query(NodeId node, std::string_view text,
                          ConsistencyLevel level = ConsistencyLevel::quorum) const {
    const auto client = target->make_client(node, {});
    return wait_for_callback<cql::Response>(
        target->get_loop(), [&](auto done) { client->send_query(text, {.level = level}, done); });
  }
  bool try_write(NodeId node, ConsistencyLevel level) const {
    return !run_query(node, "INSERT INTO k.t (k, v) VALUES (1, 1)", level).error;
  }
  bool has_row(NodeId node) const {
    return run_query(node, "SELECT v FROM k.t WHERE k = 1", ConsistencyLevel::one)
               .get_row_count() == 1;
  }
  Status apply_process_action(NodeId node, ProcessAction verb) const {
    return wait_for_callback(target->get_loop(), [&](StatusCallback done) {
      target->get_controls().process->control_process(node, verb, std::move(done));
    });
  }
  Status run_admin_command(NodeId node, AdminOperation verb) const {
    return wait_for_callback(target->get_loop(), [&](StatusCallback done) {
      target->get_controls().admin->run_admin_command(node, {verb, "k"}, std::move(done));
    });
  }
  void advance_time(Duration duration) const {
    wait_for_callback(target->get_loop(),
                      [&](StatusCallback done) { target->wait_idle(duration, std::move(done)); });
  }

  std::string transcript;
  std::unique_ptr<Target> target;
};

std::string record_transcript(std::uint64_t seed) {
  SimTargetFixture cluster(seed);
  cluster.apply_process_action(2, ProcessAction::power_loss);
  cluster.try_write(0, ConsistencyLevel::quorum);
  cluster.apply_process_action(2, ProcessAction::start);
  cluster.advance_time(40s);
  return cluster.transcript;
}

}  // namespace

TEST_CASE("a seed determines every simulated message, on any thread") {
  std::string on_another_thread;
  std::jthread other([&] { on_another_thread = record_transcript(1); });
  const std::string on_this_thread = record_transcript(1);
  other.join();
  CHECK((on_this_thread == on_another_thread));
  CHECK((on_this_thread != record_transcript(2)));
}

TEST_CASE("a paused simulated node processes its messages when it resumes") {
  const SimTargetFixture cluster(
      1, {{"hinted_handoff_enabled", "false"}, {"internode_timeout", "false"}});
  REQUIRE(cluster.apply_process_action(2, ProcessAction::pause).is_ok());
  CHECK(cluster.try_write(0, ConsistencyLevel::quorum));
  CHECK(cluster.target->is_running(2));
  CHECK_THAT(cluster.run_admin_command(2, AdminOperation::flush).get_message(),
             Contains("does not respond"));
  cluster.apply_process_action(2, ProcessAction::resume);
  cluster.advance_time(1s);
  CHECK(cluster.has_row(2));
}

TEST_CASE("a simulated power loss loses unsynced writes that survive a kill") {
  const auto count_surviving_writes = [](ProcessAction verb) {
    int count = 0;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      const SimTargetFixture cluster(seed, {{"commitlog_sync", "periodic"}});
      cluster.try_write(0, ConsistencyLevel::all);
      cluster.advance_time(500ms);
      cluster.apply_process_action(0, verb);
      REQUIRE(cluster.apply_process_action(0, ProcessAction::start).is_ok());
      count += cluster.has_row(0) ? 1 : 0;
    }
    return count;
  };
  CHECK(count_surviving_writes(ProcessAction::kill) == 8);
  CHECK(count_surviving_writes(ProcessAction::power_loss) < 4);
}

TEST_CASE("a simulated node that cannot start is dead, and reports the cause") {
  const SimTargetFixture cluster;
  cluster.apply_process_action(1, ProcessAction::kill);
  const auto set_disk = [&](DiskFault fault) {
    wait_for_callback(cluster.target->get_loop(), [&](StatusCallback done) {
      cluster.target->get_controls().disk->set_disk_fault(1, fault, std::move(done));
    });
  };
  set_disk(DiskFault::failing);
  CHECK_THAT(cluster.apply_process_action(1, ProcessAction::start).get_message(),
             Contains("Input/output error"));
  CHECK_FALSE(cluster.target->is_running(1));
  set_disk(DiskFault::none);
  CHECK(cluster.apply_process_action(1, ProcessAction::start).is_ok());
}

TEST_CASE("idle time is fast-forwarded, and timers and hint replay still run") {
  SimTargetFixture cluster;
  cluster.apply_process_action(2, ProcessAction::kill);
  cluster.try_write(0, ConsistencyLevel::quorum);
  cluster.advance_time(1h);
  cluster.apply_process_action(2, ProcessAction::start);
  CHECK_FALSE(cluster.has_row(2));

  EventLoop& loop = cluster.target->get_loop();
  const Time start = loop.get_time();
  Time fired{};
  loop.schedule_task(100h, [&] { fired = loop.get_time(); });
  cluster.advance_time(12 * 24h);
  CHECK(loop.get_time() == start + 12 * 24h);
  CHECK(fired == start + 100h);
  CHECK(cluster.has_row(2));
  CHECK(cluster.try_write(1, ConsistencyLevel::all));

  cluster.apply_process_action(0, ProcessAction::kill);
  CHECK(cluster.target->get_coverage_counts()["hint-replay"] > 0);
}

TEST_CASE("simulated nodes join, leave and are replaced") {
  const SimTargetFixture cluster;
  Target& target = *cluster.target;
  cluster.try_write(0, ConsistencyLevel::all);
  REQUIRE(wait_for_callback(target.get_loop(), [&](StatusCallback done) {
            target.get_controls().membership->add_node({"dc1", "rack1", {7}}, true,
                                                       std::move(done));
          }).is_ok());
  cluster.advance_time(10s);
  REQUIRE(cluster.run_admin_command(0, AdminOperation::decommission).is_ok());
  CHECK_FALSE(target.is_running(0));
  CHECK(target.get_layout()[0].tokens.empty());
  CHECK(cluster.has_row(3));

  CHECK_FALSE(cluster.apply_process_action(1, ProcessAction::replace).is_ok());
  cluster.apply_process_action(1, ProcessAction::kill);
  cluster.advance_time(60s);
  REQUIRE(cluster.apply_process_action(1, ProcessAction::replace).is_ok());
  CHECK(cluster.has_row(1));
}
