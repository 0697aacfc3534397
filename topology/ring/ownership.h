#pragma once

#include <functional>
#include <span>
#include <vector>

#include "topology/placement.h"
#include "topology/ring/ring.h"

namespace faultline {

// One keyspace on one ring: its ranges, their replicas, and each node's fraction of the ring.
class Ownership {
 public:
  // Throws InputError if no node owns a token, or if two nodes own the same token.
  Ownership(const Ring& ring, const Replication& replication);

  // Ranges are indexed in the order of their end tokens.
  std::size_t get_range_count() const { return ends_.size(); }
  const RingToken& get_end_token(std::size_t range) const { return ends_[range]; }
  double get_end_position(std::size_t range) const { return positions_[range]; }
  double get_range_fraction(std::size_t range) const;
  std::span<const NodeId> get_replicas(std::size_t range) const {
    return placement_.get_range_replicas(range);
  }
  std::size_t find_range_by_token(const RingToken& token) const;
  std::size_t find_range_by_position(double position) const;

  // What `nodetool status KEYSPACE` calls effective ownership.
  double get_owned_fraction(NodeId node) const { return owned_[node]; }

  // Each token is replaced by its rank on the ring, so that tokens of any partitioner fit in
  // `Token`. A node that owns no ranges has no tokens.
  const Layout& get_layout() const { return layout_; }
  const Replication& get_replication() const { return replication_; }

 private:
  std::vector<RingToken> ends_;
  Layout layout_;
  Replication replication_;
  Placement placement_;
  std::vector<double> positions_;
  std::vector<double> owned_;
};

// Iterates over the segments that end at a token of either ring. Calls `visit` with each segment's
// width and its replicas in `before` and in `after`.
void for_each_segment(
    const Ownership& before, const Ownership& after,
    const std::function<void(double, std::span<const NodeId>, std::span<const NodeId>)>& visit);

// The fractions of the ring that a node must fetch, and may drop, after a ring change.
struct OwnershipDelta {
  double gained = 0;
  double lost = 0;
};

// Returns one entry per node of `after`, in which the nodes of `before` keep their indexes.
std::vector<OwnershipDelta> compute_ownership_deltas(const Ownership& before,
                                                     const Ownership& after);

}  // namespace faultline
