#include "cluster/existing/member_discovery.h"

#include <algorithm>

#include "base/contains.h"
#include "internode/framing.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

constexpr std::uint16_t default_ssl_storage_port = 7001;

bool is_reachable(const ClusterFile& file, const ClusterMember& member) {
  ConnectionPool session(file, {member});
  return wait_for_callback(session.get_loop(),
                           [&](const StatusCallback& done) {
                             session.probe_node(0, [done](const Status& status,
                                                          const std::string&) { done(status); });
                           })
      .is_ok();
}

// With native_transport_port_ssl, nodes advertise only their unencrypted port. Switches them to
// `reached_port`, that of the contact, if some node responds there and not on its advertised port.
void adopt_tls_port(const ClusterFile& file, std::uint16_t reached_port,
                    std::vector<ClusterMember>& members) {
  if (!file.tls) return;
  std::vector<ClusterMember*> candidates;
  for (ClusterMember& member : members) {
    const bool is_mapped = std::ranges::any_of(
        file.address_map, [&](const auto& mapping) { return mapping.second == member.cql; });
    if (member.cql.port != reached_port && !is_mapped) candidates.push_back(&member);
  }
  for (const ClusterMember* candidate : candidates) {
    if (is_reachable(file, *candidate)) return;
    ClusterMember on_tls_port = *candidate;
    on_tls_port.cql.port = reached_port;
    if (!is_reachable(file, on_tls_port)) continue;
    for (ClusterMember* member : candidates) member->cql.port = reached_port;
    return;
  }
}

// Up to 4.0, system.local has the address that the node binds. Only its peers have the one that it
// advertises.
Endpoint find_advertised_endpoint(const ClusterFile& file,
                                  const std::vector<ClusterMember>& members,
                                  const ClusterMember& defaults, const Endpoint& reached) {
  ConnectionPool session(file, members);
  for (NodeId peer = 1; peer < members.size(); ++peer) {
    const cql::Response peers = session.query_node_sync(peer, "SELECT * FROM system.peers");
    for (const ResultRow& row : get_rows(peers)) {
      if (row.get_text("host_id") == members[0].host_id)
        return parse_member(row, defaults, file).cql;
    }
  }
  return reached;
}

}  // namespace

std::vector<ClusterMember> find_members(ConnectionPool& contacts, NodeId contact,
                                        const ResultRow& local) {
  const ClusterFile& file = contacts.get_file();
  const Endpoint& reached = contacts.get_members()[contact].cql;
  ClusterMember defaults{.internode = {"", internode::storage_port}, .cql = {"", reached.port}};
  cql::Response peers = contacts.query_node_sync(contact, "SELECT * FROM system.peers_v2");
  if (peers.error) {
    peers = contacts.query_node_sync(contact, "SELECT * FROM system.peers");
    defaults.internode_tls_port = default_ssl_storage_port;
  }
  if (peers.error) throw HarnessError("cannot read system.peers: " + peers.error->message);

  std::vector<ClusterMember> members{parse_member(local, defaults, file)};
  for (const ResultRow& row : get_rows(peers)) {
    ClusterMember peer = parse_member(row, defaults, file);
    // Rows of nodes that have left the ring may remain.
    const bool is_known = contains(members, peer.host_id, &ClusterMember::host_id);
    if (!peer.node_info.tokens.empty() && !is_known) members.push_back(std::move(peer));
  }
  if (members.size() == 1) {
    // A single node is often in a container, whose internal address is unreachable.
    members[0].cql = reached;
  }
  adopt_tls_port(file, reached.port, members);
  if (members.size() > 1 && is_unspecified_address(local.get_text("rpc_address")) &&
      !is_reachable(file, members[0])) {
    defaults.cql.port = members[0].cql.port;
    members[0].cql = find_advertised_endpoint(file, members, defaults, reached);
  }
  std::ranges::sort(members, {}, [](const ClusterMember& member) {
    return std::tuple(member.node_info.dc, member.internode.address.size(), member.internode);
  });
  return members;
}

}  // namespace faultline::existing
