#pragma once

#include <string>
#include <vector>

#include "cluster/existing/discovery.h"
#include "cluster/existing/shell.h"
#include "platform/http_client.h"
#include "server/admin.h"

namespace faultline::existing {

// Runs maintenance operations through the admin interface that the cluster file selects.
class AdminClient {
 public:
  AdminClient(const DiscoveredCluster& cluster, ConnectionPool& session, CommandRunner& shell)
      : cluster_(cluster), session_(session), shell_(shell), http_(session.get_loop()) {}

  // Fails unless the admin interface of `node` is reachable.
  void check_reachable(NodeId node, const StatusCallback& done);
  // Supports flush, compact, cleanup, repair and replay_batchlog. `request.tables` must not be
  // empty.
  void run_operation(NodeId node, const server::AdminRequest& request, const StatusCallback& done);
  // Deletes the snapshots of `keyspace`, or only those of `table` if that is not empty. Only
  // ScyllaDB's API can select a table; the other interfaces then do nothing.
  void clear_snapshots(NodeId node, const std::string& keyspace, const std::string& table,
                       const StatusCallback& done);
  // Waits until a ScyllaDB node has delivered the hints that it holds now.
  void wait_for_hint_sync_point(NodeId node, const StatusCallback& done);
  // Formats the command or HTTP request that `run_operation` would send.
  std::string describe_operation(NodeId node, const server::AdminRequest& request);

 private:
  std::optional<HostCommand> make_host_command(NodeId node,
                                               const server::AdminRequest& request) const;
  HttpRequest make_http_request(NodeId node, const std::string& path);
  HttpRequest make_rest_request(NodeId node, const server::AdminRequest& request);
  void send_to_default_url(NodeId node, HttpRequest request,
                           const HttpClient::HttpReplyHandler& handler);
  void send_from_node(NodeId node, const HttpRequest& request,
                      const HttpClient::HttpReplyHandler& handler);
  bool is_repair_status_missing() const;
  void wait_for_repair(NodeId node, const std::string& id, const StatusCallback& done);

  const DiscoveredCluster& cluster_;
  ConnectionPool& session_;
  CommandRunner& shell_;
  HttpClient http_;
};

}  // namespace faultline::existing
