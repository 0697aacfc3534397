#include "topology/ring/ownership.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/errors.h"

namespace faultline {
namespace {

// Fills `ends` with the ring's tokens in order.
Layout make_ranked_layout(const Ring& ring, std::vector<RingToken>& ends) {
  struct RankedToken {
    double position;  // decides most comparisons, and faster than the token's bytes
    const RingToken* token;
    NodeId node;
  };
  std::vector<RankedToken> entries;
  for (std::size_t node = 0; node < ring.nodes.size(); ++node) {
    if (!ring.nodes[node].has_ranges()) continue;
    for (const RingToken& token : ring.nodes[node].tokens) {
      entries.push_back(
          {get_token_position(ring.partitioner, token), &token, static_cast<NodeId>(node)});
    }
  }
  if (entries.empty()) throw InputError("no node of the ring owns a token");
  std::ranges::sort(entries, [](const RankedToken& a, const RankedToken& b) {
    return std::tie(a.position, *a.token, a.node) < std::tie(b.position, *b.token, b.node);
  });

  Layout layout = get_node_locations(ring);
  ends.reserve(entries.size());
  for (const RankedToken& entry : entries) {
    if (!ends.empty() && ends.back() == *entry.token) {
      throw InputError(fmt::format(
          "{} and {} both have token {}", ring.nodes[entries[ends.size() - 1].node].address,
          ring.nodes[entry.node].address, format_token(ring.partitioner, *entry.token)));
    }
    layout[entry.node].tokens.push_back(std::ssize(ends));
    ends.push_back(*entry.token);
  }
  return layout;
}

}  // namespace

Ownership::Ownership(const Ring& ring, const Replication& replication)
    : layout_(make_ranked_layout(ring, ends_)),
      replication_(replication),
      placement_(layout_, replication),
      owned_(ring.nodes.size()) {
  for (const RingToken& end : ends_)
    positions_.push_back(get_token_position(ring.partitioner, end));
  for (std::size_t range = 0; range < get_range_count(); ++range) {
    for (const NodeId node : get_replicas(range)) owned_[node] += get_range_fraction(range);
  }
  for (double& owned : owned_) owned = std::min(owned, 1.0);
}

double Ownership::get_range_fraction(std::size_t range) const {
  return range > 0 ? positions_[range] - positions_[range - 1]
                   : 1 - (positions_.back() - positions_[0]);
}

std::size_t Ownership::find_range_by_token(const RingToken& token) const {
  return (std::ranges::lower_bound(ends_, token) - ends_.begin()) % ends_.size();
}

std::size_t Ownership::find_range_by_position(double position) const {
  return (std::ranges::lower_bound(positions_, position) - positions_.begin()) % ends_.size();
}

void for_each_segment(
    const Ownership& before, const Ownership& after,
    const std::function<void(double, std::span<const NodeId>, std::span<const NodeId>)>& visit) {
  const auto get_range_end = [](const Ownership& ring, std::size_t range) {
    return range < ring.get_range_count() ? ring.get_end_position(range) : 1.0;
  };
  std::size_t old_range = 0;
  std::size_t new_range = 0;
  for (double start = 0; start < 1;) {
    const double end = std::min(get_range_end(before, old_range), get_range_end(after, new_range));
    visit(end - start, before.get_replicas(old_range % before.get_range_count()),
          after.get_replicas(new_range % after.get_range_count()));
    if (get_range_end(before, old_range) == end) ++old_range;
    if (get_range_end(after, new_range) == end) ++new_range;
    start = end;
  }
}

std::vector<OwnershipDelta> compute_ownership_deltas(const Ownership& before,
                                                     const Ownership& after) {
  std::vector<OwnershipDelta> deltas(after.get_layout().size());
  for_each_segment(before, after, [&](double width, auto old_nodes, auto new_nodes) {
    for (const NodeId node : new_nodes) {
      if (!contains(old_nodes, node)) deltas[node].gained += width;
    }
    for (const NodeId node : old_nodes) {
      if (!contains(new_nodes, node)) deltas[node].lost += width;
    }
  });
  return deltas;
}

}  // namespace faultline
