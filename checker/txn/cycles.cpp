#include "checker/txn/cycles.h"

#include <algorithm>
#include <array>
#include <deque>

#include <absl/container/flat_hash_map.h>

#include "base/contains.h"
#include "base/interrupt.h"

namespace faultline::txn {
namespace {

using EdgeFilter = GraphView::EdgeFilter;

// Adya's cycle types, most severe first.
enum class CycleType : std::uint8_t { g0, g1c, single, nonadjacent, g2 };

CycleType classify_cycle(const Cycle& cycle) {
  const auto rw = std::ranges::count(cycle, EdgeKind::rw, &DependencyEdge::kind);
  if (rw == 0)
    return contains(cycle, EdgeKind::wr, &DependencyEdge::kind) ? CycleType::g1c : CycleType::g0;
  if (rw == 1) return CycleType::single;
  for (std::size_t index = 0; index < cycle.size(); ++index) {
    if (cycle[index].kind == EdgeKind::rw && cycle[(index + 1) % cycle.size()].kind == EdgeKind::rw)
      return CycleType::g2;
  }
  return CycleType::nonadjacent;
}

OrderingConstraint get_cycle_timing(const Cycle& cycle) {
  return std::ranges::max(cycle, {}, &DependencyEdge::timing).timing;
}

// A closed walk that visits a transaction twice is two cycles. Returns the more severe one.
Cycle extract_simple_cycle(Cycle walk) {
  absl::flat_hash_map<std::uint32_t, std::size_t> visited;
  for (std::size_t index = 0; index < walk.size(); ++index) {
    const auto [earlier, is_first_visit] = visited.try_emplace(walk[index].from, index);
    if (is_first_visit) continue;
    Cycle inner(walk.begin() + earlier->second, walk.begin() + index);
    if (classify_cycle(inner) != CycleType::g2) return inner;
    walk.erase(walk.begin() + earlier->second, walk.begin() + index);
    visited.clear();
    index = -1;
  }
  return walk;
}

class CycleFinder {
 public:
  explicit CycleFinder(const DependencyGraph& graph)
      : graph_(graph),
        parents_(graph.get_node_count() * 2),
        reported_by_node_(graph.get_node_count()) {}

  void find(OrderingConstraint timing, IsolationStrength strength, const Budget& budget) {
    const GraphView all{graph_, EdgeFilter::all, timing};
    const StronglyConnectedComponents strongly_connected_components(all);
    // The cycle types already reported in each component under a weaker `timing`.
    reported_by_component_.assign(strongly_connected_components.count, 0);
    for (std::uint32_t node = 0; node < graph_.get_node_count(); ++node) {
      reported_by_component_[strongly_connected_components.component_by_state[node]] |=
          reported_by_node_[node];
    }
    components_ = &strongly_connected_components;
    find_cycles_of_type({graph_, EdgeFilter::ww, timing}, EdgeKind::ww, CycleType::g0);
    if (strength == IsolationStrength::uncommitted) return;
    find_cycles_of_type({graph_, EdgeFilter::ww_wr, timing}, EdgeKind::wr, CycleType::g1c);
    if (strength == IsolationStrength::committed) return;
    if (strength == IsolationStrength::consistent_view) {
      is_complete = find_g_single_cycles(timing, budget);
      return;
    }
    find_g_single_cycles(timing, {.max_steps = 20 * graph_.get_edges().size() + 1'000'000});
    find_cycles_of_type({graph_, EdgeFilter::nonadjacent_rw, timing}, EdgeKind::rw,
                        CycleType::nonadjacent);
    if (strength == IsolationStrength::serializable)
      find_cycles_of_type(all, EdgeKind::rw, CycleType::g2);
  }

  std::vector<Cycle> cycles;
  bool is_complete = true;

 private:
  struct ParentLink {
    const DependencyEdge* edge = nullptr;
    std::uint32_t previous = none;
  };

  static std::uint8_t to_bit(CycleType type) { return 1 << static_cast<int>(type); }
  bool is_reported(const DependencyEdge& edge, CycleType type) const {
    return (reported_by_component_[components_->component_by_state[edge.from]] & to_bit(type)) != 0;
  }

  // Reports cycles through edges of this kind whose ends share a component.
  void find_cycles_of_type(const GraphView& paths, EdgeKind kind, CycleType type) {
    constexpr std::uint8_t tries_per_component = 4;
    const StronglyConnectedComponents components(paths);
    std::vector<std::uint8_t> tries(components.count);
    for (const DependencyEdge& edge : graph_.get_edges()) {
      if (edge.kind != kind || is_reported(edge, type)) continue;
      const std::uint32_t start = paths.get_state(edge.from);
      const std::uint32_t next = paths.follow_edge(start, edge);
      const std::uint32_t component = components.component_by_state[start];
      if (next == none || components.component_by_state[next] != component) continue;
      if (tries[component] == tries_per_component) continue;
      ++tries[component];
      record_cycle(find_shortest_cycle(paths, edge, next, [&](std::uint32_t state) {
        return components.component_by_state[state] == component;
      }));
    }
  }

  // A read-write edge makes a G-single if other kinds of edge lead back to its start.
  // Returns false if `budget`, in edges followed, runs out.
  bool find_g_single_cycles(OrderingConstraint timing, const Budget& budget) {
    const GraphView paths{graph_, EdgeFilter::ww_wr, timing};
    const StronglyConnectedComponents order(paths);
    BudgetTracker budget_tracker(budget);
    edges_followed_ = 0;
    for (const DependencyEdge& edge : graph_.get_edges()) {
      const std::uint32_t component = components_->component_by_state[edge.from];
      if (edge.kind != EdgeKind::rw || edge.timing > timing ||
          components_->component_by_state[edge.to] != component)
        continue;
      if (is_reported(edge, CycleType::single) ||
          order.component_by_state[edge.to] < order.component_by_state[edge.from])
        continue;
      budget_tracker.add_steps(std::exchange(edges_followed_, 0));
      if (budget_tracker.is_exhausted()) return false;
      record_cycle(find_shortest_cycle(paths, edge, edge.to, [&](std::uint32_t node) {
        return components_->component_by_state[node] == component &&
               order.component_by_state[node] >= order.component_by_state[edge.from];
      }));
    }
    return true;
  }

  // The shortest cycle that begins with `first`, which leads to `start`; empty if there is none.
  template <class StatePredicate>
  Cycle find_shortest_cycle(const GraphView& paths, const DependencyEdge& first,
                            std::uint32_t start, StatePredicate is_allowed) {
    throw_if_interrupted();
    const std::uint32_t goal = paths.get_state(first.from);
    std::vector<std::uint32_t> reached{start};
    std::deque<std::uint32_t> queue{start};
    parents_[start] = {&first, none};
    while (!queue.empty() && parents_[goal].edge == nullptr) {
      const std::uint32_t state = queue.front();
      queue.pop_front();
      for (const DependencyEdge& edge : graph_.get_outgoing_edges(paths.get_node(state))) {
        ++edges_followed_;
        const std::uint32_t next = paths.follow_edge(state, edge);
        if (next == none || parents_[next].edge != nullptr || !is_allowed(next)) continue;
        parents_[next] = {&edge, state};
        reached.push_back(next);
        // 0-1 breadth-first search: an auxiliary node adds nothing to a cycle's length.
        if (graph_.is_auxiliary(edge.to)) {
          queue.push_front(next);
        } else {
          queue.push_back(next);
        }
      }
    }
    Cycle cycle = parents_[goal].edge == nullptr ? Cycle() : reconstruct_cycle(goal);
    for (const std::uint32_t state : reached) parents_[state] = {};
    return cycle;
  }

  Cycle reconstruct_cycle(std::uint32_t goal) const {
    std::vector<const DependencyEdge*> backwards;
    for (std::uint32_t state = goal; state != none; state = parents_[state].previous) {
      backwards.push_back(parents_[state].edge);
    }
    Cycle walk;
    for (auto edge = backwards.rbegin(); edge != backwards.rend(); ++edge) {
      const EdgeKind kind = (*edge)->kind;
      const bool transitive = kind == EdgeKind::process || kind == EdgeKind::realtime;
      if (kind == EdgeKind::link || (transitive && walk.back().kind == kind)) {
        walk.back().to = (*edge)->to;
        walk.back().to_step = (*edge)->to_step;
      } else {
        walk.push_back(**edge);
      }
    }
    return extract_simple_cycle(std::move(walk));
  }

  void record_cycle(Cycle cycle) {
    if (cycle.empty() || is_reported(cycle.front(), classify_cycle(cycle))) return;
    reported_by_component_[components_->component_by_state[cycle.front().from]] |=
        to_bit(classify_cycle(cycle));
    reported_by_node_[cycle.front().from] |= to_bit(classify_cycle(cycle));
    cycles.push_back(std::move(cycle));
  }

  const DependencyGraph& graph_;
  std::vector<ParentLink> parents_;                  // by state
  std::vector<std::uint8_t> reported_by_node_;       // the types of the cycles that start there
  std::vector<std::uint8_t> reported_by_component_;  // cycle types, as a bit mask
  const StronglyConnectedComponents* components_ = nullptr;
  std::uint64_t edges_followed_ = 0;
};

}  // namespace

std::string get_cycle_name(const Cycle& cycle) {
  constexpr std::array type_names{"G0", "G1c", "G-single", "G-nonadjacent", "G2-item"};
  constexpr std::array timings{"", "-process", "-realtime"};
  return std::string(type_names.at(static_cast<std::size_t>(classify_cycle(cycle)))) +
         timings.at(static_cast<std::size_t>(get_cycle_timing(cycle)));
}

CycleSearchResult find_cycles(const DependencyGraph& graph, const IsolationLevel& level,
                              const Budget& budget) {
  // By `IsolationStrength`: the edge filter that includes every forbidden cycle.
  constexpr std::array forbidden{EdgeFilter::ww, EdgeFilter::ww_wr, EdgeFilter::nonadjacent_rw,
                                 EdgeFilter::nonadjacent_rw, EdgeFilter::all};
  const GraphView paths{graph, forbidden.at(static_cast<std::size_t>(level.strength)),
                        level.timing};
  if (StronglyConnectedComponents(paths).count == paths.get_state_count()) return {};
  CycleFinder finder(graph);
  for (const OrderingConstraint timing :
       {OrderingConstraint::none, OrderingConstraint::process, OrderingConstraint::realtime}) {
    if (timing <= level.timing) finder.find(timing, level.strength, budget);
  }
  std::ranges::stable_sort(finder.cycles, {}, [](const Cycle& cycle) {
    return std::tuple(get_cycle_timing(cycle), classify_cycle(cycle), cycle.size());
  });
  return {std::move(finder.cycles), finder.is_complete};
}

}  // namespace faultline::txn
