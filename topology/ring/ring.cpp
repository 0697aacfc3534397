#include "topology/ring/ring.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/errors.h"

namespace faultline {

std::string_view get_name(RingNodeState state) {
  constexpr std::array names{"normal", "joining", "leaving", "moving", "added", "removed"};
  return names.at(static_cast<std::size_t>(state));
}

Ring make_ring(const Layout& layout) {
  Ring ring;
  for (const NodeInfo& info : layout) {
    RingNode node{.address = format_node_name(ring.nodes.size()), .dc = info.dc, .rack = info.rack};
    for (const Token token : info.tokens) node.tokens.push_back(to_ring_token(token));
    ring.nodes.push_back(std::move(node));
  }
  return ring;
}

Ring make_future_ring(const Ring& ring) {
  Ring future = ring;
  if (std::ranges::none_of(ring.nodes, &RingNode::has_future_ranges)) return future;
  for (RingNode& node : future.nodes) {
    node.state = node.has_future_ranges() ? RingNodeState::normal : RingNodeState::removed;
  }
  return future;
}

Layout get_node_locations(const Ring& ring) {
  Layout layout;
  for (const RingNode& node : ring.nodes) layout.push_back({node.dc, node.rack, {}});
  return layout;
}

void check_datacenter_count(const Ring& ring, std::string_view file) {
  std::set<std::string_view> dcs;
  for (const RingNode& node : ring.nodes) dcs.insert(node.dc);
  if (dcs.size() <= Ring::max_datacenters) return;
  throw InputError(fmt::format("{}: the ring has {} datacenters, and the limit is {}", file,
                               dcs.size(), Ring::max_datacenters));
}

}  // namespace faultline
