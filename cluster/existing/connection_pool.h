#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cluster/existing/member.h"
#include "runtime/real/loop.h"

namespace faultline::existing {

// An event loop with one CQL connection to each node of an existing cluster.
class ConnectionPool {
 public:
  using QueryResponseHandler = std::function<void(const cql::Response&)>;

  // `file` must outlive this object. Throws InputError for an unusable TLS file.
  ConnectionPool(const ClusterFile& file, std::vector<ClusterMember> members,
                 std::uint64_t seed = 0);

  RealLoop& get_loop() { return *loop_; }
  const ClusterFile& get_file() const { return file_; }
  const std::vector<ClusterMember>& get_members() const { return members_; }
  NodeIds get_node_ids() const;
  std::string describe_node(NodeId node) const {
    return existing::describe_member(node, members_.at(node));
  }
  TemplateVariables get_variables(NodeId node) const {
    return make_node_variables(node, members_.at(node), file_);
  }

  // Creates a client that follows `node` to a new address, and calls `on_connect` for each
  // connection that it opens.
  std::unique_ptr<cql::Client> make_client(NodeId node, cql::ClientOptions options,
                                           Task on_connect = {});

  // For idempotent statements. These time out on a node after a few seconds.
  void query_node(NodeId node, const std::string& text, ConsistencyLevel level,
                  const QueryResponseHandler& handler);
  // Tries the nodes in sequence, starting with the one that responded last.
  void query_any_node(const std::string& text, ConsistencyLevel level,
                      const QueryResponseHandler& handler);
  // These two block by running the event loop. `execute_schema_change` has a longer timeout, and
  // waits for schema agreement.
  cql::Response query_node_sync(NodeId node, const std::string& text);
  cql::Response execute_schema_change(const std::string& text);

  // Calls `start` for every node, waits for all of them, and reports the first failure.
  void for_each_node(const std::function<void(NodeId, const StatusCallback&)>& start,
                     const StatusCallback& done);

  // Succeeds if `node` responds with its expected host ID.
  void probe_node(NodeId node,
                  const std::function<void(const Status&, const std::string& schema)>& handler);
  // Fails unless every node responds with the same schema version.
  void check_all_nodes_respond(const StatusCallback& done);
  // Updates the addresses of the members from system.peers.
  void refresh_addresses();

 private:
  void query_with_failover(NodeId first, std::size_t attempt_count, const std::string& text,
                           ConsistencyLevel level, const QueryResponseHandler& handler);

  const ClusterFile& file_;
  std::vector<ClusterMember> members_;
  std::optional<TlsClientContext> tls_;
  std::unique_ptr<RealLoop> loop_;
  std::vector<std::unique_ptr<cql::Client>> clients_;
  NodeId preferred_node_ = 0;
  Timestamp last_timestamp_ = 0;
};

// Returns the error of `response` as a Status.
Status get_response_status(const cql::Response& response);

}  // namespace faultline::existing
