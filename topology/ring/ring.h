#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/node.h"
#include "topology/ring/partitioner.h"

namespace faultline {

enum class RingNodeState : std::uint8_t {
  normal,
  joining,  // it has tokens, but owns nothing yet
  leaving,
  moving,
  added,    // by a planned change
  removed,  // by a planned change
};

// Where a ring's tokens come from.
enum class TokenSource : std::uint8_t {
  listed,
  // From `nodetool describering`. A token of a node without replicas appears as one of the next
  // node that has some.
  inferred,
  // For `nodetool status`, which lists none. They give estimates of fractions, and nothing else.
  synthetic,
};

struct RingNode {
  std::string address;
  std::string dc;
  std::string rack;
  bool up = true;
  RingNodeState state = RingNodeState::normal;
  double load_bytes = 0;  // of all keyspaces; 0 if unknown
  std::vector<RingToken> tokens;
  std::size_t reported_token_count = 0;      // the Tokens column of `nodetool status`
  std::optional<double> reported_ownership;  // the Owns column, as a fraction

  bool has_ranges() const {
    return !tokens.empty() && state != RingNodeState::joining && state != RingNodeState::removed;
  }
  // Once the nodes that are joining or leaving have finished.
  bool has_future_ranges() const {
    return !tokens.empty() && state != RingNodeState::leaving && state != RingNodeState::removed;
  }
  // Whether the node is in the ring and unreachable.
  bool is_down() const { return !up && state != RingNodeState::removed; }
};

// A cluster's ring, under any partitioner. A NodeId is an index into `nodes`.
struct Ring {
  static constexpr std::size_t max_nodes = 20'000;
  static constexpr std::size_t max_datacenters = 100;

  Partitioner partitioner = Partitioner::murmur3;
  TokenSource token_source = TokenSource::listed;
  std::vector<RingNode> nodes;
  std::vector<std::string> notes;  // caveats from parsing, for the report
};

std::string_view get_name(RingNodeState state);

// The nodes are named n1, n2, ...
Ring make_ring(const Layout& layout);
// The ring once its joining and leaving nodes have finished. Nodes keep their indexes.
Ring make_future_ring(const Ring& ring);
// The nodes' datacenters and racks, without tokens.
Layout get_node_locations(const Ring& ring);

// Throws InputError, naming `file`, if the ring has more than `Ring::max_datacenters`.
void check_datacenter_count(const Ring& ring, std::string_view file);

}  // namespace faultline
