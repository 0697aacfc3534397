#include <atomic>

#include <fmt/core.h>

#include "cql/notation.h"
#include "tests/e2e_targets/daemon_cluster_fixture.h"
#include "tests/e2e_targets/mock_server.h"

// Existing clusters that differ from the bundled server. Each mock responds as the source file that
// its comment names.
namespace faultline::testing {
namespace {

using Catch::Contains;
using cql::ErrorCode;

bool has_text(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

struct MockFixture : DaemonClusterFixture {
  explicit MockFixture(const std::string& topology = "dc1:1") : DaemonClusterFixture(topology) {}

  void write_cluster_file(const std::string& lines) const {
    directory.create_file(
        "mock.toml",
        fmt::format("format = 1\ncontact = '{}:19042'\ncluster_name = 'faultline'\n{}\n", address,
                    lines));
  }
  std::string format_admin_keys(std::string_view admin) const {
    return fmt::format("allow = ['admin']\nadmin = '{}'\nadmin_url = 'http://{}:{}'\n", admin,
                       address, MockServer::http_port);
  }
  bool has_drained() const {
    return std::ranges::any_of(split_text(read_history(), '\n'), [](const std::string& line) {
      return has_text(line, R"("f":"drain","value":{"began")") && !has_text(line, "error");
    });
  }
  std::string run_workload(int code, const std::string& flags) const {
    return run_command(code,
                       "run --target mock.toml --time-limit 1 --nemesis-interval 0.1 " + flags);
  }
};

// ScyllaDB: service/client_state.cc for what needs a grant, tombstone_gc_extension.hh for the
// extension, and api/storage_service.cc and api/hinted_handoff.cc for the REST API.
struct ScyllaMock {
  void on_response(const std::string& query, cql::Response& response) {
    using namespace std::string_literals;
    if (has_text(query, "FROM system.local")) set_column(response, "release_version", "3.0.8");
    if (has_text(query, "scylla_keyspaces") || has_text(query, "system.roles") ||
        has_text(query, "system.batchlog")) {
      response = make_text_rows({"id"}, {});
    }
    if (has_text(query, "system.versions")) response = make_text_rows({"version"}, {"2026.2.0"});
    if (has_text(query, "system.config")) {
      response = make_text_rows({"name", "value"},
                                {"commitlog_sync", "\"batch\"", "max_hint_window_in_ms", "60000"});
      if (!has_config_grant) response = make_error(ErrorCode::unauthorized, "no SELECT permission");
    }
    if (has_text(query, "compaction, extensions")) {
      const std::string tombstone_gc = "\1\0\0\0\4\0\0\0mode\6\0\0\0repair"s;
      set_column(response, "extensions",
                 cql::pack_value(cql::TypeId::map, {"tombstone_gc", tombstone_gc}));
    }
    // service/storage_proxy.cc: the leader has applied the update when it counts live replicas.
    if (query.empty() && fails_applied_writes && ++write_count % 5 == 0) {
      response = make_error(ErrorCode::unavailable, "Cannot achieve consistency level");
    }
  }

  void on_http(const IncomingHttpRequest& call) const {
    if (has_text(call.path, "repair_status")) return call.respond_json(200, R"("SUCCESSFUL")");
    if (!has_text(call.path, "sync_point")) return call.respond_json(200, "7");
    if (call.method == "POST") return call.respond_json(200, R"("AQ+/==")");
    call.respond_json(200, has_pending_hints ? R"("IN_PROGRESS")" : R"("DONE")");
  }

  MockServer::MockHooks make_hooks() {
    return {[](std::string& query) { query = query.substr(0, query.find(" AND tablets")); },
            [this](const auto& query, auto& response) { on_response(query, response); },
            [this](const IncomingHttpRequest& call) { on_http(call); }};
  }

  std::atomic<bool> has_config_grant = true;
  std::atomic<bool> fails_applied_writes = false;
  std::atomic<bool> has_pending_hints = false;
  int write_count = 0;
};

struct ScyllaFixture : MockFixture {
  ScyllaMock scylla;
  MockServer server{address, scylla.make_hooks()};
};

TEST_CASE_METHOD(ScyllaFixture, "ScyllaDB is recognized without a grant on system.config") {
  scylla.has_config_grant = false;
  write_cluster_file("");
  CHECK_THAT(run_workload(0, "--nemesis none"), Contains("system.config"));
  CHECK_THAT(server.get_log(), Contains("AND tablets = {'enabled': false}"));
}

TEST_CASE_METHOD(ScyllaFixture, "ScyllaDB's version, settings and table options are recorded") {
  write_cluster_file("");
  run_workload(0, "--nemesis none");
  CHECK_THAT(read_history(),
             Contains(R"("server_product":"scylladb","server_version":"2026.2.0")") &&
                 Contains(R"("non_stock_settings":{"commitlog_sync":"batch",)"
                          R"("max_hint_window":"60000ms"})") &&
                 Contains(R"("tombstone_gc":"{'mode': 'repair'}")") &&
                 Contains(R"("compaction":"{'class': ')"));
}

TEST_CASE_METHOD(ScyllaFixture, "Unavailable on ScyllaDB is indeterminate only for counters") {
  scylla.fails_applied_writes = true;
  write_cluster_file("");
  const auto get_anomalies = [&](const std::string& workload) {
    return run_faultline(
               split_text("run --target mock.toml --nemesis none --ops 100 --rate 0 --json "
                          "--workload " +
                              workload,
                          ' '),
               directory.get_path())
        .out;
  };
  CHECK_THAT(get_anomalies("counter"), !Contains(R"("reason": "anomaly")"));
  CHECK_THAT(read_history(), Contains(R"("type":"info")") && !Contains(R"("type":"fail")"));
  CHECK_THAT(get_anomalies("register"), Contains(R"("reason": "anomaly")"));
}

TEST_CASE_METHOD(ScyllaFixture, "ScyllaDB's REST API is reached on the node's loopback interface") {
  // Only commands on the node have this file, which stands for the node's own port 10000.
  directory.create_file(".curlrc", fmt::format("connect-to = \"localhost:10000:{}:{}\"\n", address,
                                               MockServer::http_port));
  write_cluster_file(
      fmt::format("allow = ['admin']\nadmin = 'scylla'\nexec = ['env', 'CURL_HOME={}']\n",
                  directory.get_path().string()));
  run_workload(0, "--nemesis admin:compact,admin:repair --write-consistency any --time-limit 2");
  for (const char* request :
       {"POST /storage_service/keyspace_flush/faultline_",
        "POST /storage_service/keyspace_compaction/faultline_", "?columnFamilies=registers",
        "GET /storage_service/repair_status?id=7",
        "GET /hinted_handoff/sync_point?timeout=90&id=AQ%2B%2F%3D%3D",
        "DELETE /storage_service/snapshots?kn=faultline_"}) {
    CHECK_THAT(server.get_log(), Contains(request));
  }
  CHECK(has_drained());
}

// NodeOpsProvider.java and JobExecutor.java of k8ssandra's management API.
TEST_CASE_METHOD(MockFixture, "the management API's failed repair is not counted") {
  const std::string last_event = GENERATE("SUCCESS", "ERROR", "ABORT");
  const auto on_response = [](const std::string& query, cql::Response& response) {
    if (has_text(query, "FROM system.local")) set_column(response, "release_version", "4.1.10");
  };
  const auto on_http = [&](const IncomingHttpRequest& call) {
    if (!has_text(call.path, "/job")) return call.respond_json(202, "repair-7");
    call.respond_json(200,
                      R"({"id": "repair-7", "status": "COMPLETED", "error": null, )"
                      R"("status_changes": [{"status": "START", "message": "Starting"}, )"
                      R"({"status": ")" +
                          last_event +
                          R"(", "message": "Endpoint not alive"}, )"
                          R"({"status": "COMPLETE", "message": "Repair command #7 finished"}]})");
  };
  MockServer server(address, {.on_response = on_response, .on_http = on_http});
  write_cluster_file(format_admin_keys("management-api"));
  if (last_event != "SUCCESS") {
    CHECK_THAT(run_workload(2, "--nemesis admin:repair --json"),
               Contains("fault-not-held") && Contains("Endpoint not alive"));
    return;
  }
  run_workload(0, "--nemesis admin:compact,admin:repair --time-limit 2");
  for (const char* request :
       {"POST /api/v0/ops/tables/flush", "POST /api/v0/ops/tables/compact",
        R"("tables":["registers"])", "GET /api/v0/ops/executor/job?job_id=repair-7",
        "DELETE /api/v0/ops/node/snapshots?snapshotNames=&keyspaces=faultline_"}) {
    CHECK_THAT(server.get_log(), Contains(request));
  }
}

// DropKeyspaceStatement.java checks the permission before it looks for the keyspace.
TEST_CASE_METHOD(MockFixture, "a rejected CREATE KEYSPACE does not block later runs") {
  std::atomic<bool> is_rejecting = true;
  std::string rejected_keyspace = "none";
  const auto on_query = [&](std::string& query) {
    if (!is_rejecting || !query.starts_with("CREATE KEYSPACE IF NOT EXISTS faultline_")) return;
    rejected_keyspace = split_text(query, ' ').at(5);
    query = "SELECT key FROM system.local";
  };
  const auto on_response = [&](const std::string& query, cql::Response& response) {
    if (has_text(query, " EXISTS " + rejected_keyspace)) {
      response = make_error(ErrorCode::unauthorized, "no permission");
    }
  };
  MockServer server(address, {on_query, on_response});
  write_cluster_file("");
  CHECK_THAT(run_workload(254, "--nemesis none"), Contains("GRANT CREATE") && !Contains("cleanup"));
  is_rejecting = false;
  run_command(0, "cluster heal mock.toml");
  run_workload(0, "--nemesis none");
  CHECK_THAT(server.get_log(), Contains("WITH allow_auto_snapshot = false"));
}

TEST_CASE_METHOD(MockFixture,
                 "neither a scenario's expectation nor matrix hides a failed cleanup") {
  const MockServer server(address, {.on_response = [](const std::string& query, auto& response) {
                            if (query.starts_with("DROP KEYSPACE"))
                              response = make_error(ErrorCode::server, "disk full");
                          }});
  write_cluster_file("wait_for_replay = ['true']");
  SECTION("scenario") {
    directory.create_file(
        "skew.toml",
        "format = 1\nnemesis = 'clock'\nnemesis-interval = '50ms'\ntime-limit = '2s'\n"
        "keys = 1\nforbid = 'stale-read'\nexpect = ['stale-read']\n");
    CHECK_THAT(run_command(2, "run skew.toml --target mock.toml --seed 1 --json"),
               Contains(R"("reason": "not-recovered")"));
  }
  SECTION("matrix") {
    CHECK_THAT(run_command(2, "matrix --target mock.toml --trials 8"), Contains("cleanup"));
  }
}

TEST_CASE_METHOD(MockFixture, "only the dropped tables' snapshots and directories are deleted") {
  const std::filesystem::path data = directory.get_path() / "data dir";
  const auto create_file = [&](const std::string& name) {
    create_directories((data / name).parent_path());
    write_file(data / name, "");
  };
  const auto on_response = [&](const std::string& query, cql::Response& response) {
    if (has_text(query, "system_views.settings")) {
      response =
          make_text_rows({"name", "value"}, {"data_file_directories", '[' + data.string() + ']'});
    }
    if (!query.starts_with("DROP TABLE")) return;
    const std::string table = split_text(query, '"').back();
    create_file("shop/" + table + "-01/snapshots/dropped-1-" + table + "/nb-1-big-Data.db");
    create_directories(data / "shop" / (table + "-01") / "backups");
  };
  const MockServer server(address, {.on_response = on_response});
  create_file("shop/orders-02/snapshots/dropped-1-orders/nb-1-big-Data.db");
  execute_cql(
      "CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 1}");
  write_cluster_file("keyspace = 'shop'\nallow = ['admin']\nexec = ['env']\nnodetool = 'true'");
  run_workload(0, "--nemesis none");
  CHECK(expect_exit_code(0, {"find", data / "shop", "-mindepth", "1", "-printf", "%f "},
                         directory) == "orders-02 snapshots dropped-1-orders nb-1-big-Data.db ");
}

// QueryProcessor.java, without -Dcassandra.enable_nodelocal_queries.
TEST_CASE_METHOD(MockFixture, "replicas are not compared on a cluster that rejects NODE_LOCAL") {
  const MockServer server(address, {.on_response = [](const std::string& query, auto& response) {
                            if (query.starts_with("SELECT key FROM system.local")) {
                              response =
                                  make_error(ErrorCode::invalid,
                                             "NODE_LOCAL consistency level is highly dangerous");
                            }
                          }});
  write_cluster_file(format_admin_keys("scylla"));
  for (const char* flags : {"--compare-replicas true", "--workload divergence"}) {
    CHECK_THAT(run_workload(254, flags), Contains("enable_nodelocal_queries"));
  }
}

// SystemKeyspace.java and StorageServiceMBean.java of Cassandra 3.11.
TEST_CASE("Cassandra 3.11's addresses, ports and repairs") {
  const MockFixture cluster("dc1:2");
  const auto on_response = [](const std::string& query, cql::Response& response) {
    if (has_text(query, "FROM system.local")) {
      set_column(response, "release_version", "3.11.19");
      set_column(response, "rpc_address", std::string(4, '\0'));
      set_column(response, "rpc_port", std::nullopt);
    }
    if (has_text(query, "peers_v2"))
      response = make_error(ErrorCode::invalid, "unconfigured table");
    if (has_text(query, "system.peers")) set_column(response, "preferred_ip", "\x7f\x09\x09\x09");
  };
  const MockServer server(cluster.address, {.on_response = on_response});
  const MockServer peer(cluster.address.substr(0, cluster.address.size() - 1) + '2',
                        {.on_response = on_response});
  cluster.write_cluster_file(
      "allow = ['partition', 'admin', 'quorum-loss']\nadmin = 'jolokia'\nexec = ['env']");
  CHECK_THAT(cluster.run_command(0, "cluster status mock.toml"),
             Contains(cluster.address + ":19042"));
  CHECK_THAT(cluster.run_command(0, "run --target mock.toml --dry-run"),
             Contains("tcp dport { 7000, 7001 }") && Contains("127.9.9.9 timeout") &&
                 Contains("repair: nodetool repair --full"));
}

TEST_CASE("no node is killed while system_auth has fewer than three replicas") {
  const DaemonClusterFixture cluster("dc1:3");
  std::atomic<int> replica_count = 1;
  const auto on_response = [&](const std::string& query, cql::Response& response) {
    if (!has_text(query, "keyspace_name, replication")) return;
    const std::string factor = std::to_string(replica_count);
    response.cells.emplace_back("system_auth");
    response.cells.emplace_back(cql::pack_value(
        cql::TypeId::map, {"class", "SimpleStrategy", "replication_factor", factor}));
    response.cells.emplace_back("\x01");  // durable_writes
  };
  const MockServer server(cluster.address, {.on_response = on_response});
  cluster.directory.create_file("password", "secret");
  cluster.replace_keys({"contact", "allow", "keeper"},
                       fmt::format("contact = '{}:19042'\nallow = ['kill']\nusername = 'tester'\n"
                                   "password_file = 'password'",
                                   cluster.address));
  CHECK_THAT(cluster.run_command(254, "run --target other.toml --dry-run"),
             Contains("system_auth"));
  CHECK_THAT(cluster.run_command(1, "cluster do other.toml kill n2"), Contains("system_auth"));
  cluster.run_command(0, "run --target other.toml --dry-run --nemesis clock");
  replica_count = 3;
  cluster.run_command(0, "run --target other.toml --dry-run");
}

// HintsService.java, HintsStore.java and BatchlogManager.java of Cassandra 5.0.
TEST_CASE_METHOD(MockFixture,
                 "the drain waits for batches, then for hints that are not yet visible") {
  using Clock = std::chrono::steady_clock;
  int batch_poll_count = 0;
  Clock::time_point replay_time = Clock::time_point::max() - 1h;
  std::atomic<bool> has_shown_hint = false;
  const auto on_response = [&](const std::string& query, cql::Response& response) {
    if (has_text(query, "system.batches")) {
      // Other clients' batches come and go.
      response = make_text_rows({"id"}, {"other" + std::to_string(batch_poll_count)});
      if (++batch_poll_count <= 3) {
        response.cells.emplace_back("ours");
        replay_time = Clock::now();
      }
    }
    if (has_text(query, "pending_hints")) response = make_text_rows({"host_id"}, {});
    if (has_text(query, "HintsDispatcher")) {
      const bool is_dispatching = Clock::now() > replay_time + 2s && !has_shown_hint.exchange(true);
      response = make_text_rows({"active_tasks"}, {to_bytes(is_dispatching ? 1 : 0)});
    }
  };
  const MockServer server(address, {.on_response = on_response});
  write_cluster_file("set = { hints_flush_period = '1ms', write_request_timeout = '1ms' }");
  run_workload(0, "--nemesis none --write-consistency any");
  CHECK(has_shown_hint);
  CHECK(has_drained());
}

TEST_CASE_METHOD(MockFixture, "the drain fails if hints and batches cannot be read") {
  const MockServer server(address, {.on_response = [](const std::string& query, auto& response) {
                            if (has_text(query, "system.batches"))
                              response = make_text_rows({"id"}, {});
                            if (has_text(query, "system_views."))
                              response = make_error(ErrorCode::unauthorized, "no grant");
                          }});
  write_cluster_file("set = { hints_flush_period = '1ms', write_request_timeout = '1ms' }");
  run_faultline(
      split_text("run --target mock.toml --nemesis none --ops 50 --write-consistency any", ' '),
      directory.get_path());
  CHECK_THAT(read_history(), Contains("cannot be observed"));
  CHECK_FALSE(has_drained());
}

// riak_core_bucket.erl changes one node's ring, which gossip then spreads.
TEST_CASE("a run on Riak starts once every contact has the bucket's properties") {
  const DaemonClusterFixture cluster("dc1:1");
  std::string props;
  int stale_reply_count = 3;
  std::atomic<bool> has_early_request = false;
  const auto on_http = [&](const IncomingHttpRequest& call) {
    if (call.path == "/ping") return call.respond_json(200, "OK");
    if (!call.path.ends_with("/props")) {
      if (stale_reply_count >= 0) has_early_request = true;
      return call.respond_json(503, "request timed out");
    }
    if (call.method == "PUT") props = call.body;
    const bool is_stale = call.method == "GET" && stale_reply_count-- > 0;
    call.respond_json(200, is_stale ? R"({"props": {"n_val": 3, "allow_mult": false}})" : props);
  };
  MockServer server(cluster.address, {.on_http = on_http});
  cluster.directory.create_file(
      "riak.toml", fmt::format("format = 1\nprotocol = 'riak'\ncontact = '{}:{}'", cluster.address,
                               MockServer::http_port));
  const TestProcess run(make_faultline_command("run --target riak.toml --workload rmw"),
                        cluster.directory.get_path());
  REQUIRE(wait_until([&] { return has_text(server.get_log(), "/keys/"); }));
  CHECK_FALSE(has_early_request);
  CHECK(has_recorded(cluster.directory, R"("server_product":"riak")"));
}

}  // namespace
}  // namespace faultline::testing
