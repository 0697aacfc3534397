#include "cluster/existing/member.h"

#include <algorithm>

#include <arpa/inet.h>
#include <fmt/core.h>

#include "base/text.h"
#include "runtime/endpoint.h"

namespace faultline::existing {
namespace {

// The first of the columns that holds a real address.
std::string find_address(const ResultRow& row, std::initializer_list<std::string_view> columns) {
  for (const std::string_view column : columns) {
    std::string address = row.get_text(column);
    if (!is_unspecified_address(address)) return address;
  }
  return "";
}

}  // namespace

bool is_unspecified_address(std::string_view address) {
  return address.find_first_not_of("0.:") == std::string_view::npos;
}

ClusterMember parse_member(const ResultRow& row, const ClusterMember& defaults,
                           const ClusterFile& file) {
  ClusterMember member{.host_id = row.get_text("host_id"),
                       .node_info = {row.get_text("data_center"), row.get_text("rack")}};
  member.internode.address = find_address(row, {"peer", "broadcast_address", "listen_address"});
  member.internode.port =
      row.get_integer("peer_port", row.get_integer("broadcast_port", defaults.internode.port));
  member.internode_tls_port = defaults.internode_tls_port;
  member.cql.address =
      find_address(row, {"native_address", "rpc_address", "peer", "broadcast_address"});
  member.cql.port = row.get_integer("native_port", row.get_integer("rpc_port", defaults.cql.port));
  for (const std::string& key : {format_endpoint(member.cql), member.cql.address}) {
    const auto mapped = file.address_map.find(normalize_node_key(key));
    if (mapped == file.address_map.end()) continue;
    member.cql = mapped->second;
    break;
  }
  for (const std::string& token : row.get_text_list("tokens")) {
    member.node_info.tokens.push_back(parse_integer(token, INT64_MIN, INT64_MAX));
  }
  std::ranges::sort(member.node_info.tokens);
  return member;
}

std::string describe_member(NodeId node, const ClusterMember& member) {
  return fmt::format("{} ({})", format_node_name(node), member.internode.address);
}

std::string normalize_node_key(std::string_view key) {
  std::string host = to_lower(trim_whitespace(key));
  std::string port_suffix;
  if (const std::size_t bracket = host.find(']');
      host.starts_with('[') && bracket != std::string::npos) {
    port_suffix = host.substr(bracket + 1);
    host = host.substr(1, bracket - 1);
  }
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    host = inet_ntop(AF_INET6, &address, text.data(), text.size());
  }
  return port_suffix.empty() ? host : '[' + host + ']' + port_suffix;
}

std::string format_peer_addresses(const std::vector<ClusterMember>& members, NodeId node,
                                  const NodeIds& peers) {
  const auto& preferred_addresses = members.at(node).preferred_addresses;
  std::vector<std::string> addresses;
  for (const NodeId peer : peers) {
    const ClusterMember& member = members.at(peer);
    addresses.push_back(member.internode.address);
    const auto preferred = preferred_addresses.find(member.host_id);
    if (preferred != preferred_addresses.end()) addresses.push_back(preferred->second);
  }
  return join_text(addresses, " ");
}

TemplateVariables make_node_variables(NodeId node, const ClusterMember& member,
                                      const ClusterFile& file) {
  TemplateVariables variables;
  const auto add_variables = [&](const std::map<std::string, TemplateVariables>& variables_by_key,
                                 const std::string& key) {
    const auto found = variables_by_key.find(key);
    if (found != variables_by_key.end())
      variables.insert(found->second.begin(), found->second.end());
  };
  add_variables(file.node_variables, member.host_id);
  add_variables(file.node_variables, normalize_node_key(member.internode.address));
  add_variables(file.datacenter_variables, member.node_info.dc);
  variables.insert({{"name", format_node_name(node)},
                    {"host_id", member.host_id},
                    {"address", member.internode.address},
                    {"port", std::to_string(member.internode.port)},
                    {"dc", member.node_info.dc},
                    {"rack", member.node_info.rack},
                    {"deadline", std::to_string(file.deadline / 1s)}});
  variables.emplace("tls_port", member.internode_tls_port == 0
                                    ? variables.at("port")
                                    : std::to_string(member.internode_tls_port));
  return variables;
}

}  // namespace faultline::existing
