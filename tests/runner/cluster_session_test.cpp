#include "runner/cluster_session.h"

#include <algorithm>

#include <catch2/catch.hpp>

#include "base/contains.h"
#include "base/interrupt.h"
#include "cluster/errors.h"
#include "databases/databases.h"
#include "history/history_builder.h"
#include "history/history_reader.h"
#include "runner/cluster_pool.h"
#include "runner/run.h"
#include "runner/run_abort.h"
#include "runtime/wait.h"
#include "tests/support/paths.h"
#include "topology/layout.h"

namespace faultline {
namespace {

ClusterConfig make_sim_cluster_config() { return {.layout = parse_topology("dc1:3")}; }

TestConfig make_short_test(std::vector<std::string> faults) {
  return make_test_config({.workload = "register",
                           .faults = std::move(faults),
                           .nemesis_interval = 2s,
                           .time_limit = 10s,
                           .rate = 20,
                           .seed = 1});
}

cql::Response query_first_node(ClusterSession& session, const std::string& statement) {
  const auto client = session.get_target().make_client(0, {});
  return wait_for_callback<cql::Response>(
      session.get_loop(), [&](auto done) { client->send_query(statement, {}, std::move(done)); });
}

std::unique_ptr<ClusterSession> acquire_started_session(ClusterPool& pool) {
  std::unique_ptr<ClusterSession> session = pool.acquire_session(make_sim_cluster_config());
  session->start_cluster();
  return session;
}

TEST_CASE("a session starts its cluster once, and can be closed repeatedly") {
  ClusterSession session(make_sim_cluster_config());
  CHECK_FALSE(session.is_started());
  session.start_cluster();
  CHECK(session.is_started());
  CHECK_FALSE(query_first_node(session, "SELECT key FROM system.local").error);

  const Time time_before = session.get_loop().get_time();
  session.start_cluster();
  CHECK(session.get_loop().get_time() == time_before);
  CHECK(session.close_session().is_ok());
  CHECK(session.close_session().is_ok());
}

TEST_CASE("a session rejects an unknown target") {
  CHECK_THROWS_AS(ClusterSession({.target = "nonexistent"}), InputError);
}

TEST_CASE("the end of an injector scope stops its recording and cancels its tasks") {
  ClusterSession session(make_sim_cluster_config());
  session.start_cluster();
  HistoryBuilder recorder;
  recorder.record_metadata({.layout = session.get_config().layout});
  bool has_task_run = false;
  {
    const FaultInjectorScope scope(session, recorder, "ks", {}, false);
    session.get_fault_injector().record_event({.name = std::string(action::drain)});
    session.get_fault_injector().schedule_task(1s, [&] { has_task_run = true; });
  }
  session.get_fault_injector().record_event({.name = std::string(action::repair)});
  sleep_for(session.get_loop(), 2s);
  CHECK_FALSE(has_task_run);
  const History history = recorder.take_history();
  REQUIRE(history.actions.size() == 1);
  CHECK(history.actions[0].name == action::drain);
}

TEST_CASE("a session reports each coverage hit once") {
  const TestConfig test = make_short_test({"partition"});
  ClusterSession session(test.cluster);
  run_in_memory(test, session);
  const auto is_hit = [](const auto& entry) { return entry.second > 0; };
  CHECK(std::ranges::any_of(session.take_coverage_counts(), is_hit));
  CHECK(std::ranges::none_of(session.take_coverage_counts(), is_hit));
}

TEST_CASE("a pool reuses a released cluster, without the dropped keyspace") {
  ClusterPool pool;
  std::unique_ptr<ClusterSession> session = acquire_started_session(pool);
  CHECK(session->get_reuse_count() == 0);
  for (const std::string keyspace : {"kept", "dropped"}) {
    REQUIRE_FALSE(query_first_node(*session, "CREATE KEYSPACE " + keyspace +
                                                 " WITH replication = {'class': 'SimpleStrategy', "
                                                 "'replication_factor': 1}")
                      .error);
  }
  REQUIRE(pool.release_session(std::move(session), {.keyspace_to_drop = "dropped"}).is_ok());

  session = pool.acquire_session(make_sim_cluster_config());
  REQUIRE(session->is_started());
  CHECK(session->get_reuse_count() == 1);
  CHECK_FALSE(query_first_node(*session, "USE kept").error);
  CHECK(query_first_node(*session, "USE dropped").error);
}

TEST_CASE("a pool creates a new cluster for a different configuration") {
  ClusterPool pool;
  pool.release_session(acquire_started_session(pool));
  ClusterConfig config = make_sim_cluster_config();
  SECTION("layout") { config.layout = parse_topology("dc1:4"); }
  SECTION("settings") { config.settings["dynamic_snitch"] = "false"; }
  SECTION("planted bug") { config.bug = "ack-before-sync"; }
  SECTION("WAN round-trip time") { config.wan_rtt = 1ms; }
  CHECK_FALSE(pool.acquire_session(config)->is_started());
  // The idle cluster was stopped.
  CHECK_FALSE(pool.acquire_session(make_sim_cluster_config())->is_started());
}

TEST_CASE("a pool does not keep a cluster that it cannot reset") {
  ClusterPool pool;
  std::unique_ptr<ClusterSession> session = acquire_started_session(pool);
  ClusterResetOptions options;
  SECTION("it is closed") { REQUIRE(session->close_session().is_ok()); }
  SECTION("its keyspace cannot be dropped") { options.keyspace_to_drop = "nonexistent"; }
  CHECK(pool.release_session(std::move(session), options).is_ok());
  CHECK_FALSE(pool.acquire_session(make_sim_cluster_config())->is_started());
}

TEST_CASE("a test runs its phases in order") {
  std::vector<std::string> phases;
  const std::vector<std::string_view> expected{action::workload, action::recover, action::drain,
                                               action::compare_replicas, action::final_reads};
  for (const NemesisOperation& operation : run_in_memory(make_short_test({})).actions) {
    if (contains(expected, operation.name)) phases.push_back(operation.name);
  }
  CHECK(phases == std::vector<std::string>(expected.begin(), expected.end()));
}

TEST_CASE("a test that ends early has the abort in its history and verdict") {
  const testing::TestDirectory directory;
  const TestConfig test = make_short_test({});
  ClusterSession session(test.cluster);
  const std::filesystem::path file = directory.get_path() / "history.jsonl";
  int progress_count = 0;
  const auto interrupt_after_start = [&](const std::function<std::string()>&) {
    ++progress_count;
    if (progress_count == 12) throw InterruptedError();
  };
  const auto abort =
      record_test(test, session, file, interrupt_after_start, SessionClosePolicy::keep_session);
  REQUIRE(abort);
  CHECK(abort->reason == Reason::interrupted);
  CHECK_FALSE(abort->error);
  const Result result = check_workload_history(read_history(file));
  CHECK(result.verdict == Verdict::unknown);
  CHECK(result.reason == Reason::interrupted);
  CHECK(result.ops.ok > 0);
}

TEST_CASE("catch_abort maps each exception to a reason, and keeps those of the harness") {
  const auto catch_error = [](const auto& error) {
    return catch_abort([&] { throw error; }, "interrupt note").value();
  };
  CHECK_FALSE(catch_abort([] {}, ""));

  const RunAbort interrupt = catch_error(InterruptedError());
  CHECK(interrupt.reason == Reason::interrupted);
  CHECK(interrupt.note == "interrupt note");
  CHECK_FALSE(interrupt.error);

  const RunAbort locked = catch_error(ClusterNotReadyError(Reason::locked, "locked by a peer"));
  CHECK(locked.reason == Reason::locked);
  CHECK_FALSE(locked.error);

  const RunAbort down = catch_error(ClusterDownError(Reason::unreachable, "no route"));
  CHECK(down.reason == Reason::unreachable);
  CHECK_THROWS_AS(std::rethrow_exception(down.error), ClusterDownError);

  const RunAbort failure = catch_error(HarnessError("disk full"));
  CHECK(failure.reason == Reason::harness_failed);
  CHECK_THAT(failure.note, Catch::Contains("disk full"));
  CHECK_THROWS_AS(std::rethrow_exception(failure.error), HarnessError);
}

}  // namespace
}  // namespace faultline
