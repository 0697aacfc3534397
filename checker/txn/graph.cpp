#include "checker/txn/graph.h"

#include <algorithm>
#include <numeric>

namespace faultline::txn {

void DependencyGraph::build_index() {
  edge_offsets_.assign(node_count_ + 2, 0);
  for (const DependencyEdge& edge : edges_) ++edge_offsets_[edge.from + 2];
  std::partial_sum(edge_offsets_.begin(), edge_offsets_.end(), edge_offsets_.begin());
  std::vector<DependencyEdge> sorted(edges_.size());
  for (const DependencyEdge& edge : edges_) sorted[edge_offsets_[edge.from + 1]++] = edge;
  edges_ = std::move(sorted);
}

// Tarjan's algorithm, with an explicit stack because a path can be as long as the history.
StronglyConnectedComponents::StronglyConnectedComponents(const GraphView& view)
    : component_by_state(view.get_state_count(), none) {
  struct StackFrame {
    std::uint32_t state;
    std::uint32_t low_link;
    std::span<const DependencyEdge> edges;
  };
  std::vector<std::uint32_t> discovery_index(view.get_state_count(), none);
  std::vector<std::uint32_t> stack;
  std::vector<StackFrame> frames;
  std::uint32_t visited_count = 0;
  const auto push_state = [&](std::uint32_t state) {
    discovery_index[state] = visited_count++;
    stack.push_back(state);
    frames.push_back(
        {state, discovery_index[state], view.graph.get_outgoing_edges(view.get_node(state))});
  };
  for (std::uint32_t root = 0; root < view.get_state_count(); ++root) {
    if (discovery_index[root] == none) push_state(root);
    while (!frames.empty()) {
      StackFrame& frame = frames.back();
      if (!frame.edges.empty()) {
        const std::uint32_t next = view.follow_edge(frame.state, frame.edges.front());
        frame.edges = frame.edges.subspan(1);
        if (next == none || component_by_state[next] != none) continue;
        if (discovery_index[next] == none) {
          push_state(next);
        } else {
          frame.low_link = std::min(frame.low_link, discovery_index[next]);
        }
        continue;
      }
      const StackFrame finished = frame;
      frames.pop_back();
      if (finished.low_link < discovery_index[finished.state]) {
        frames.back().low_link = std::min(frames.back().low_link, finished.low_link);
        continue;
      }
      for (; component_by_state[finished.state] == none; stack.pop_back())
        component_by_state[stack.back()] = count;
      ++count;
    }
  }
}

}  // namespace faultline::txn
