#include "cluster/existing/connection_pool.h"

#include <numeric>

#include <fmt/core.h>

#include "cql/auth_errors.h"
#include "runtime/async.h"
#include "runtime/endpoint.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

// Slightly above Cassandra's default read timeout.
constexpr Duration query_timeout = 6s;

// Whether a retry on another node might succeed.
bool is_transient_error(const cql::Error& error) {
  if (is_auth_unavailable(error)) return true;
  return error.code < cql::ErrorCode::syntax && error.code != cql::ErrorCode::authentication;
}

}  // namespace

ConnectionPool::ConnectionPool(const ClusterFile& file, std::vector<ClusterMember> members,
                               std::uint64_t seed)
    : file_(file), members_(std::move(members)), loop_(make_real_loop({.seed = seed})) {
  if (file.tls) tls_.emplace(*file.tls);
  for (const NodeId node : get_node_ids())
    clients_.push_back(make_client(node, {.timeout = query_timeout}));
}

NodeIds ConnectionPool::get_node_ids() const {
  NodeIds node_ids(members_.size());
  std::iota(node_ids.begin(), node_ids.end(), 0);
  return node_ids;
}

std::unique_ptr<cql::Client> ConnectionPool::make_client(NodeId node, cql::ClientOptions options,
                                                         Task on_connect) {
  options.username = file_.credentials.user;
  options.password = file_.credentials.password;
  options.open_stream = [this, node, on_connect = std::move(on_connect)] {
    if (on_connect) on_connect();
    const Endpoint& endpoint = members_[node].cql;
    std::unique_ptr<Stream> stream = loop_->open_connection(endpoint);
    if (!tls_) return stream;
    return tls_->wrap_stream(std::move(stream), file_.tls_name.value_or(endpoint.address));
  };
  return std::make_unique<cql::Client>(*loop_, members_.at(node).cql, std::move(options));
}

void ConnectionPool::query_node(NodeId node, const std::string& text, ConsistencyLevel level,
                                const QueryResponseHandler& handler) {
  // Uses client timestamps, because a fault may have skewed the nodes' clocks.
  last_timestamp_ = std::max(last_timestamp_ + 1, loop_->get_wall_clock());
  clients_.at(node)->send_query(text, {.level = level, .timestamp = last_timestamp_}, handler);
}

void ConnectionPool::query_any_node(const std::string& text, ConsistencyLevel level,
                                    const QueryResponseHandler& handler) {
  query_with_failover(preferred_node_, 0, text, level, handler);
}

void ConnectionPool::query_with_failover(NodeId first, std::size_t attempt_count,
                                         const std::string& text, ConsistencyLevel level,
                                         const QueryResponseHandler& handler) {
  const NodeId node = (first + attempt_count) % members_.size();
  query_node(node, text, level, [=, this](const cql::Response& response) {
    if (response.error && is_transient_error(*response.error) &&
        attempt_count + 1 < members_.size()) {
      return query_with_failover(first, attempt_count + 1, text, level, handler);
    }
    preferred_node_ = node;
    handler(response);
  });
}

cql::Response ConnectionPool::query_node_sync(NodeId node, const std::string& text) {
  return wait_for_callback<cql::Response>(
      *loop_, [&](const auto& handler) { query_node(node, text, ConsistencyLevel::one, handler); });
}

cql::Response ConnectionPool::execute_schema_change(const std::string& text) {
  const auto client = make_client(preferred_node_, {.timeout = 60s});
  auto response = wait_for_callback<cql::Response>(
      *loop_, [&](const auto& handler) { client->send_query(text, {}, handler); });
  if (!response.schema_changed) return response;
  const Status agreed = wait_for_callback(*loop_, [&](const StatusCallback& done) {
    poll_until(*loop_, 100ms, 90s, make_retrying_attempt([this](const StatusCallback& on_complete) {
      check_all_nodes_respond(on_complete);
    }),
               done);
  });
  if (!agreed.is_ok()) response.error = {.message = agreed.get_message()};
  return response;
}

void ConnectionPool::probe_node(
    NodeId node, const std::function<void(const Status&, const std::string&)>& handler) {
  query_node(node, "SELECT host_id, schema_version FROM system.local WHERE key = 'local'",
             ConsistencyLevel::one, [=, this](const cql::Response& response) {
               const std::vector<ResultRow> rows = get_rows(response);
               if (!rows.empty() && rows[0].get_text("host_id") == members_[node].host_id) {
                 return handler({}, rows[0].get_text("schema_version"));
               }
               const std::string reason =
                   response.error ? response.error->message
                                  : "another node is at " + format_endpoint(members_[node].cql);
               handler(Status::make_failure(
                           fmt::format("{} does not respond: {}", describe_node(node), reason)),
                       "");
             });
}

void ConnectionPool::for_each_node(const std::function<void(NodeId, const StatusCallback&)>& start,
                                   const StatusCallback& done) {
  for_each_concurrently(*loop_, get_node_ids(), start, done);
}

void ConnectionPool::check_all_nodes_respond(const StatusCallback& done) {
  const auto schemas = std::make_shared<std::set<std::string>>();
  const auto read_schema_version = [&](NodeId node, const StatusCallback& on_node_done) {
    probe_node(node, [schemas, on_node_done](const Status& status, const std::string& schema) {
      schemas->insert(schema);
      on_node_done(status);
    });
  };
  for_each_node(read_schema_version, [schemas, done](const Status& status) {
    if (!status.is_ok() || schemas->size() == 1) return done(status);
    done(Status::make_failure(
        fmt::format("the nodes have {} different schema versions", schemas->size())));
  });
}

void ConnectionPool::refresh_addresses() {
  query_any_node("SELECT peer, rpc_address, host_id FROM system.peers", ConsistencyLevel::one,
                 [this](const cql::Response& response) {
                   for (const ResultRow& row : get_rows(response)) {
                     const auto member = std::ranges::find(members_, row.get_text("host_id"),
                                                           &ClusterMember::host_id);
                     if (member == members_.end()) continue;
                     const ClusterMember updated = parse_member(row, *member, file_);
                     if (updated.internode == member->internode) continue;
                     member->internode = updated.internode;
                     member->cql = updated.cql;
                   }
                 });
}

Status get_response_status(const cql::Response& response) {
  return response.error ? Status::make_failure(response.error->message) : Status();
}

}  // namespace faultline::existing
