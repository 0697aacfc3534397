#include "cluster/existing/recovery_table.h"

#include <fmt/core.h>

#include "base/text.h"
#include "runtime/wait.h"
#include "topology/placement.h"

namespace faultline::existing {
namespace {

constexpr int recovery_table_format = 1;
constexpr std::string_view table_name = "faultline_ledger";
constexpr std::string_view lock_key = "kind = 'lock' AND subject = 'lock'";

void throw_if_failed(const Status& status, std::string_view action) {
  if (!status.is_ok())
    throw HarnessError(fmt::format("cannot {}: {}", action, status.get_message()));
}

std::vector<RecoveryTable::ProbeKey> find_probe_keys(const DiscoveredCluster& cluster) {
  constexpr int max_candidate_count = 100'000;
  const Placement placement(cluster.get_layout(), cluster.recovery_table_replication);
  std::set<NodeId> uncovered;
  for (std::size_t range = 0; range < placement.get_range_count(); ++range) {
    const auto replicas = placement.get_range_replicas(range);
    uncovered.insert(replicas.begin(), replicas.end());
  }
  std::vector<RecoveryTable::ProbeKey> keys;
  for (int number = 0; number < max_candidate_count && !uncovered.empty(); ++number) {
    const std::string kind = fmt::format("probe-{}", number);
    const auto replicas = placement.get_replicas(compute_murmur3_token(kind));
    if (std::erase_if(uncovered, [&](NodeId node) { return contains(replicas, node); }) > 0) {
      keys.push_back({kind, {replicas.begin(), replicas.end()}});
    }
  }
  return keys;
}

}  // namespace

RecoveryTable::RecoveryTable(ConnectionPool& session, const DiscoveredCluster& cluster)
    : session_(session), cluster_(cluster), probe_keys_(find_probe_keys(cluster)) {}

std::string RecoveryTable::get_keyspace() const { return cluster_.get_recovery_keyspace(); }

std::string RecoveryTable::get_qualified_name() const {
  return fmt::format("\"{}\".{}", get_keyspace(), table_name);
}

// The lock expires after the faults of a crashed holder have reverted themselves.
std::int64_t RecoveryTable::get_lock_ttl_seconds() const {
  return (cluster_.file.deadline + 3 * renewal_period) / 1s;
}

std::vector<std::string> RecoveryTable::make_schema_statements() const {
  std::vector<std::string> statements;
  if (cluster_.file.keyspace.empty()) {
    statements.push_back(
        format_create_keyspace(cluster_, get_keyspace(), cluster_.get_default_replication()));
  }
  statements.push_back(
      fmt::format("CREATE TABLE IF NOT EXISTS {} (kind text, subject text, format int, holder "
                  "text, PRIMARY KEY (kind, subject))",
                  get_qualified_name()));
  return statements;
}

void RecoveryTable::execute_query(const std::string& text,
                                  const ConnectionPool::QueryResponseHandler& handler) {
  session_.query_any_node(text, ConsistencyLevel::quorum, [=, this](const cql::Response& response) {
    if (!response.error) return handler(response);
    session_.query_any_node(text, ConsistencyLevel::one, handler);
  });
}

bool RecoveryTable::is_created() {
  const auto response =
      wait_for_callback<cql::Response>(session_.get_loop(), [&](const auto& handler) {
        session_.query_any_node(
            fmt::format("SELECT table_name FROM system_schema.tables WHERE keyspace_name "
                        "= {} AND table_name = '{}'",
                        quote_cql_string(get_keyspace()), table_name),
            ConsistencyLevel::one, handler);
      });
  throw_if_failed(get_response_status(response), "read the schema");
  return response.get_row_count() > 0;
}

RecoveryTable::RecoveryState RecoveryTable::read_state() {
  RecoveryState contents;
  if (!is_created()) return contents;
  const auto response =
      wait_for_callback<cql::Response>(session_.get_loop(), [&](const auto& handler) {
        execute_query(
            fmt::format(
                "SELECT kind, subject, format, holder, WRITETIME(holder) AS renewed FROM {} "
                "WHERE kind IN ('lock', 'tables', 'partition', 'pause', 'kill', 'clock')",
                get_qualified_name()),
            handler);
      });
  throw_if_failed(get_response_status(response), "read " + get_qualified_name());
  for (const ResultRow& row : get_rows(response)) {
    if (row.get_integer("format") > recovery_table_format) {
      throw HarnessError(fmt::format("{} was written by a newer faultline", get_qualified_name()));
    }
    if (row.get_text("kind") != "lock") {
      contents.entries.push_back({row.get_text("kind"), row.get_text("subject")});
    } else if (!row.get_text("holder").empty()) {
      contents.holder = row.get_text("holder");
      contents.renewal_time = row.get_integer("renewed");
    }
  }
  return contents;
}

void RecoveryTable::try_acquire_lock(
    const std::string& holder,
    const std::function<void(const Status&, const std::string&)>& handler) {
  const auto format_update = [this, holder](const std::string& expected) {
    return fmt::format("UPDATE {} USING TTL {} SET holder = {} WHERE {} IF holder = {}",
                       get_qualified_name(), get_lock_ttl_seconds(), quote_cql_string(holder),
                       lock_key, expected);
  };
  // Returns an empty string if the update was applied or the lock is free.
  const auto parse_holder = [](const cql::Response& response) {
    return response.get_row_count() > 0 ? ResultRow(response, 0).get_text("holder") : "";
  };
  session_.query_any_node(
      format_update(quote_cql_string(holder)), ConsistencyLevel::quorum,
      [=, this](const cql::Response& renewal) {
        if (renewal.error) return handler(get_response_status(renewal), "");
        if (ResultRow(renewal, 0).get_text("[applied]") == "true") return handler({}, holder);
        session_.query_any_node(
            format_update("null"), ConsistencyLevel::quorum, [=](const cql::Response& acquisition) {
              const std::string other = parse_holder(acquisition);
              handler(get_response_status(acquisition), other.empty() ? holder : other);
            });
      });
}

void RecoveryTable::acquire_lock(const std::string& holder) {
  using LockResult = std::pair<Status, std::string>;
  const auto [status, current_holder] =
      wait_for_callback<LockResult>(session_.get_loop(), [&](const auto& done) {
        try_acquire_lock(holder, [done](const Status& result, const std::string& name) {
          done({result, name});
        });
      });
  throw_if_failed(status, "acquire the lock in " + get_qualified_name());
  if (current_holder != holder)
    throw ClusterNotReadyError(Reason::locked, "The cluster is locked by " + current_holder + ".");
}

void RecoveryTable::renew_lock(const std::string& holder, const Task& done) {
  try_acquire_lock(holder, [this, holder, done](const Status& status,
                                                const std::string& current_holder) {
    if (status.is_ok() && current_holder != holder) {
      throw HarnessError(fmt::format("cannot renew the lock in {}: expected holder {}, found {}",
                                     get_qualified_name(), holder, current_holder));
    }
    done();
  });
}

void RecoveryTable::release_lock(const std::string& holder) {
  throw_if_failed(get_response_status(wait_for_callback<cql::Response>(
                      session_.get_loop(),
                      [&](const auto& handler) {
                        session_.query_any_node(
                            fmt::format("DELETE FROM {} WHERE {} IF holder = {}",
                                        get_qualified_name(), lock_key, quote_cql_string(holder)),
                            ConsistencyLevel::quorum, handler);
                      })),
                  "release the lock");
}

void RecoveryTable::add_entry(const RecoveryEntry& entry, const StatusCallback& done) {
  execute_query(fmt::format("INSERT INTO {} (kind, subject, format) VALUES ({}, {}, {})",
                            get_qualified_name(), quote_cql_string(entry.kind),
                            quote_cql_string(entry.subject), recovery_table_format),
                [done](const cql::Response& response) { done(get_response_status(response)); });
}

void RecoveryTable::remove_entry(const RecoveryEntry& entry, const StatusCallback& done) {
  execute_query(fmt::format("DELETE FROM {} WHERE kind = {} AND subject = {}", get_qualified_name(),
                            quote_cql_string(entry.kind), quote_cql_string(entry.subject)),
                [done](const cql::Response& response) { done(get_response_status(response)); });
}

void RecoveryTable::read_from_all_replicas(NodeId node,
                                           const ConnectionPool::QueryResponseHandler& handler) {
  read_probe_keys(node, 0, handler);
}

// A scan would visit every token range, which takes seconds with many vnodes across a WAN.
void RecoveryTable::read_probe_keys(NodeId node, std::size_t first,
                                    const ConnectionPool::QueryResponseHandler& handler) {
  constexpr std::size_t keys_per_query = 10;  // guardrails limit the length of IN
  const std::size_t end = std::min(first + keys_per_query, probe_keys_.size());
  std::vector<std::string> kinds;
  for (std::size_t index = first; index < end; ++index) {
    kinds.push_back(quote_cql_string(probe_keys_[index].kind));
  }
  session_.query_node(node,
                      fmt::format("SELECT kind FROM {} WHERE kind IN ({})", get_qualified_name(),
                                  join_text(kinds, ", ")),
                      ConsistencyLevel::all, [=, this](const cql::Response& response) {
                        if (response.error || end == probe_keys_.size()) return handler(response);
                        read_probe_keys(node, end, handler);
                      });
}

void RecoveryTable::write_probe_key(NodeId node, const std::string& kind, ConsistencyLevel level,
                                    const StatusCallback& done) {
  session_.query_node(
      node,
      fmt::format("DELETE FROM {} WHERE kind = {}", get_qualified_name(), quote_cql_string(kind)),
      level, [done](const cql::Response& response) { done(get_response_status(response)); });
}

void RecoveryTable::check_health(const StatusCallback& done) {
  const auto check_node = [this](NodeId node, const StatusCallback& on_node_done) {
    read_from_all_replicas(node, [=, this](const cql::Response& response) {
      if (!response.error) return on_node_done({});
      on_node_done(
          Status::make_failure(fmt::format("{} does not reach all other nodes: {}",
                                           session_.describe_node(node), response.error->message)));
    });
  };
  session_.check_all_nodes_respond([=, this](const Status& status) {
    if (!status.is_ok()) return done(status);
    session_.for_each_node(check_node, done);
  });
}

std::string format_create_keyspace(const DiscoveredCluster& cluster, const std::string& name,
                                   const Replication& replication) {
  // Tablets are not placed by the token ring.
  return fmt::format("CREATE KEYSPACE IF NOT EXISTS {} WITH replication = {}{}", name,
                     to_cql(replication),
                     cluster.is_scylla ? " AND tablets = {'enabled': false}" : "");
}

std::vector<std::string> list_required_grants(const DiscoveredCluster& cluster) {
  const ClusterFile& file = cluster.file;
  const std::string role =
      file.credentials.user.empty() ? "ROLE" : quote_cql_string(file.credentials.user);
  std::vector<std::string> grants{fmt::format(
      "GRANT CREATE ON {} TO {}",
      file.keyspace.empty() ? "ALL KEYSPACES" : "KEYSPACE \"" + file.keyspace + '"', role)};
  std::vector<std::string> tables{"system.batches"};
  if (cluster.is_scylla) {
    tables = {"system.config", "system.versions", "system.batchlog", "system.batchlog_v2"};
  } else if (cluster.get_major_version() >= 4) {
    tables = {"system_views.settings", "system_views.pending_hints", "system_views.thread_pools",
              "system.batches"};
  }
  for (const std::string& table : tables) {
    grants.push_back(fmt::format("GRANT SELECT ON {} TO {}", table, role));
  }
  return grants;
}

}  // namespace faultline::existing
