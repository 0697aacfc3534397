#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "checker/txn/isolation.h"

namespace faultline::txn {

inline constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

// Why one transaction precedes another. A `link` leaves an auxiliary node, and continues the edge
// that entered it.
enum class EdgeKind : std::uint8_t { ww, wr, rw, process, realtime, link };

struct DependencyEdge {
  std::uint32_t from;
  std::uint32_t to;
  std::uint32_t from_step = none;
  std::uint32_t to_step = none;
  EdgeKind kind;
  OrderingConstraint timing =
      OrderingConstraint::none;  // what a level has to respect for the edge to count
};

// Adya's direct serialization graph. The first nodes are the transactions. The others are auxiliary
// nodes, which encode many-to-many dependencies with a linear number of edges.
class DependencyGraph {
 public:
  explicit DependencyGraph(std::uint32_t transaction_count)
      : transaction_count_(transaction_count), node_count_(transaction_count) {}

  void add_edge(const DependencyEdge& edge) {
    if (edge.from != edge.to) edges_.push_back(edge);
  }
  // Adds `count` auxiliary nodes, and returns the first.
  std::uint32_t add_auxiliary_nodes(std::uint32_t count) {
    return std::exchange(node_count_, node_count_ + count);
  }
  // Sorts the edges by source. Call it between the last `add_edge` and `get_outgoing_edges`.
  void build_index();

  std::uint32_t get_node_count() const { return node_count_; }
  bool is_auxiliary(std::uint32_t node) const { return node >= transaction_count_; }
  std::span<const DependencyEdge> get_edges() const { return edges_; }
  std::span<const DependencyEdge> get_outgoing_edges(std::uint32_t node) const {
    return {edges_.data() + edge_offsets_[node], edges_.data() + edge_offsets_[node + 1]};
  }

 private:
  std::uint32_t transaction_count_;
  std::uint32_t node_count_;
  std::vector<DependencyEdge> edges_;
  std::vector<std::uint32_t> edge_offsets_;
};

// The subgraph that a search may traverse. If read-write edges may not be adjacent, each node has
// two states: reached by such an edge, or not.
struct GraphView {
  enum class EdgeFilter : std::uint8_t { ww, ww_wr, nonadjacent_rw, all };

  std::uint32_t get_state_count() const { return graph.get_node_count() << get_state_shift(); }
  std::uint32_t get_node(std::uint32_t state) const { return state >> get_state_shift(); }
  std::uint32_t get_state(std::uint32_t node) const { return node << get_state_shift(); }
  // The state that `edge` leads to from `state`, or `none` if the filter excludes it.
  std::uint32_t follow_edge(std::uint32_t state, const DependencyEdge& edge) const {
    if (edge.timing > timing || (edge.kind == EdgeKind::wr && filter == EdgeFilter::ww))
      return none;
    if (filter != EdgeFilter::nonadjacent_rw) {
      return edge.kind == EdgeKind::rw && filter != EdgeFilter::all ? none : edge.to;
    }
    const std::uint32_t after_rw = state & 1;
    if (edge.kind == EdgeKind::rw) return after_rw != 0 ? none : edge.to * 2 + 1;
    return edge.to * 2 + (edge.kind == EdgeKind::link ? after_rw : 0);
  }
  int get_state_shift() const { return filter == EdgeFilter::nonadjacent_rw ? 1 : 0; }

  const DependencyGraph& graph;
  EdgeFilter filter;
  OrderingConstraint timing;
};

// The strongly connected component of each state, numbered in reverse topological order.
struct StronglyConnectedComponents {
  explicit StronglyConnectedComponents(const GraphView& view);

  std::vector<std::uint32_t> component_by_state;
  std::uint32_t count = 0;
};

}  // namespace faultline::txn
