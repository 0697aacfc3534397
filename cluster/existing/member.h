#pragma once

#include <string>
#include <vector>

#include "cluster/existing/cluster_file.h"
#include "cluster/existing/result_row.h"

namespace faultline::existing {

// A node of an existing cluster. Only its host ID is stable: a pod can restart at another address.
struct ClusterMember {
  std::string host_id;
  Endpoint internode;  // where its peers reach it
  Endpoint cql;        // where the harness reaches it, after applying the address map
  NodeInfo node_info;
  // Where its peers reach it with encryption. Only Cassandra 3 and ScyllaDB have a second port.
  std::uint16_t internode_tls_port = 0;
  // By host ID, the addresses that it uses instead of its peers' own, as under prefer_local.
  std::map<std::string, std::string> preferred_addresses;
};

// True for the empty string, 0.0.0.0 and ::.
bool is_unspecified_address(std::string_view address);

// Parses a row of system.local, system.peers_v2 or system.peers. `defaults` supplies the ports that
// `row` lacks.
ClusterMember parse_member(const ResultRow& row, const ClusterMember& defaults,
                           const ClusterFile& file);

// `n2 (10.0.0.2)`.
std::string describe_member(NodeId node, const ClusterMember& member);

// One spelling for each IP address, `address:port` and host ID, for lookups.
std::string normalize_node_key(std::string_view key);

// The variable `peers` for `node`: every address at which it reaches `peers`, with spaces between.
std::string format_peer_addresses(const std::vector<ClusterMember>& members, NodeId node,
                                  const NodeIds& peers);

// Returns the variables of `node`: per-node, then per-datacenter, then built-in, by precedence.
TemplateVariables make_node_variables(NodeId node, const ClusterMember& member,
                                      const ClusterFile& file);

}  // namespace faultline::existing
