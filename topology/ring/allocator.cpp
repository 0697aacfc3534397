#include "topology/ring/allocator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "topology/replica_selector.h"

namespace faultline {
namespace {

// These bound the work on a large ring, at a small cost in balance.
constexpr std::size_t max_candidates = 256;           // ranges tried for one token
constexpr std::size_t max_steps_per_token = 100'000;  // replica sets recomputed for those
constexpr int max_consecutive_factors = 16;
constexpr int pass_count = 6;

// The cost of uneven range widths, relative to that of uneven ownership. It spreads the tokens
// where ownership does not depend on them.
constexpr double width_cost_weight = 0.01;
// Neither part of a split range is less than this fraction of it.
constexpr double min_split_fraction = 0.05;

struct LinkedRange {
  double end = 0;  // the token's position, in [0, 1)
  NodeId owner = 0;
  double width = 0;
  std::size_t previous = 0;
  std::size_t next = 0;
};
using LinkedRanges = std::vector<LinkedRange>;

// The change in cost, as a function of the fraction of a range that a new token takes from it.
struct SplitCost {
  double constant = 0;
  double linear = 0;
  double quadratic = 0;

  double get_best_fraction() const {
    return std::clamp(-linear / (2 * quadratic), min_split_fraction, 1 - min_split_fraction);
  }
  double evaluate_at(double fraction) const {
    return constant + fraction * (linear + fraction * quadratic);
  }
};

// Replicas and ownership at one replication factor. Its cost is the sum over the nodes of
// ownership squared divided by token count. Racks fix the total that some groups of nodes own, and
// this sum is least when each total is divided in proportion to the token counts.
class OwnershipCostModel {
 public:
  // `ranges` is in ring order, and `members` has the tokens of the competing nodes only.
  OwnershipCostModel(const LinkedRanges& ranges, const Layout& members,
                     const Replication& replication)
      : ranges_(ranges),
        selector_(members, replication),
        replicas_(ranges.size()),
        owned_(members.size()),
        cost_weights_(members.size()),
        changes_(members.size()) {
    NodeIds owners;
    for (const LinkedRange& range : ranges) owners.push_back(range.owner);
    NodeIds selected = selector_.select_replicas(owners);
    for (std::size_t index = ranges.size(); index-- > 0;) {
      selector_.prepend_owner(ranges[index].owner, selected);
      replicas_[index] = selected;
      add_ownership(selected, ranges[index].width);
    }
    const auto scale = static_cast<double>(ranges.size()) / std::pow(selected.size(), 2);
    for (const NodeId node : owners) {
      cost_weights_[node] = scale / static_cast<double>(members[node].tokens.size());
    }
  }

  // Call after the range `index` has been merged into the next one.
  void on_token_removed(std::size_t index) {
    const LinkedRange& removed = ranges_[index];
    add_ownership(replicas_[index], -removed.width);
    add_ownership(replicas_[removed.next], removed.width);
    update_preceding_ranges(removed.next);
  }

  // Call after the range `index` has been split from the next one.
  void on_token_inserted(std::size_t index) {
    const std::size_t next = ranges_[index].next;
    replicas_[index] = replicas_[next];
    update_preceding_ranges(next);
  }

  // Adds to `cost` the effect of a token of `node` inside the range `index`. Returns the number of
  // ranges that it visited.
  std::size_t add_split_cost(std::size_t index, NodeId node, SplitCost& cost) {
    selected_ = replicas_[index];
    selector_.prepend_owner(node, selected_);
    record_transfer(index, &OwnershipChange::proportional);
    std::size_t step_count = 1;
    for (std::size_t earlier = index; move_to_previous_range(earlier, index); ++step_count) {
      record_transfer(earlier, &OwnershipChange::fixed);
    }
    for (const NodeId changed : changed_nodes_) {
      const OwnershipChange change = std::exchange(changes_[changed], {});
      const double weight = cost_weights_[changed];
      cost.constant += weight * change.fixed * (2 * owned_[changed] + change.fixed);
      cost.linear += weight * 2 * change.proportional * (owned_[changed] + change.fixed);
      cost.quadratic += weight * change.proportional * change.proportional;
    }
    changed_nodes_.clear();
    return step_count;
  }

 private:
  struct OwnershipChange {
    double fixed = 0;
    double proportional = 0;  // to the fraction of the split range that the new token takes
  };

  void add_ownership(const NodeIds& nodes, double width) {
    for (const NodeId node : nodes) owned_[node] += width;
  }

  // Moves `index` to the previous range, and `selected_` to its new replicas. Returns false if they
  // are unchanged, as those of all earlier ranges then are, or if `index` has reached `start`.
  bool move_to_previous_range(std::size_t& index, std::size_t start) {
    index = ranges_[index].previous;
    if (index == start) return false;
    selector_.prepend_owner(ranges_[index].owner, selected_);
    return selected_ != replicas_[index];
  }

  void update_preceding_ranges(std::size_t start) {
    selected_ = replicas_[start];
    for (std::size_t index = start; move_to_previous_range(index, start);) {
      add_ownership(replicas_[index], -ranges_[index].width);
      add_ownership(selected_, ranges_[index].width);
      replicas_[index] = selected_;
    }
  }

  // Records the move of the range `index` from its current replicas to `selected_`.
  void record_transfer(std::size_t index, double OwnershipChange::* term) {
    for (const NodeId node : replicas_[index]) {
      if (contains(selected_, node)) continue;
      changes_[node].*term -= ranges_[index].width;
      changed_nodes_.push_back(node);
    }
    for (const NodeId node : selected_) {
      if (contains(replicas_[index], node)) continue;
      changes_[node].*term += ranges_[index].width;
      changed_nodes_.push_back(node);
    }
  }

  const LinkedRanges& ranges_;
  ReplicaSelector selector_;
  std::vector<NodeIds> replicas_;     // by range
  std::vector<double> owned_;         // by node
  std::vector<double> cost_weights_;  // by node
  // Scratch space.
  NodeIds selected_;
  std::vector<OwnershipChange> changes_;
  NodeIds changed_nodes_;
};

// Coordinate descent: takes one token out of the ring, and puts it back where the cost is least.
class TokenBalancer {
 public:
  // `ranges` is in ring order, with at least two entries.
  TokenBalancer(LinkedRanges& ranges, const Layout& members,
                const std::vector<Replication>& replications)
      : ranges_(ranges) {
    for (std::size_t index = 0; index < ranges.size(); ++index) {
      LinkedRange& range = ranges[index];
      range.previous = (index + ranges.size() - 1) % ranges.size();
      range.next = (index + 1) % ranges.size();
      range.width = range.end - ranges[range.previous].end + (index == 0 ? 1 : 0);
    }
    for (const Replication& replication : replications) {
      factors_.emplace_back(ranges, members, replication);
    }
  }

  void move_token(std::size_t index, Random& random) {
    remove_token(index);
    const NodeId node = ranges_[index].owner;
    step_count_ = 0;
    RangeSplit best = evaluate_split(ranges_[index].next, node);
    const std::size_t offset = random.next_below(ranges_.size());
    for (std::size_t i = 0; i < std::min(ranges_.size(), max_candidates); ++i) {
      if (step_count_ > max_steps_per_token) break;
      const std::size_t candidate = ranges_.size() <= max_candidates ? (offset + i) % ranges_.size()
                                                                     : sample_wide_range(random);
      if (candidate == index) continue;
      const RangeSplit split = evaluate_split(candidate, node);
      if (split.cost < best.cost) best = split;
    }
    insert_token(index, best);
  }

 private:
  struct RangeSplit {
    std::size_t range = 0;
    double fraction = 0.5;  // of the range, which lies before the new token
    double cost = std::numeric_limits<double>::infinity();
  };

  std::size_t sample_wide_range(Random& random) const {
    const std::size_t first = random.next_below(ranges_.size());
    const std::size_t second = random.next_below(ranges_.size());
    return ranges_[first].width >= ranges_[second].width ? first : second;
  }

  RangeSplit evaluate_split(std::size_t index, NodeId node) {
    const double width = ranges_[index].width;
    if (width < 1e-12) return {.range = index};  // too narrow to split
    const double width_cost =
        2 * width_cost_weight * static_cast<double>(ranges_.size()) * width * width;
    SplitCost cost{.linear = -width_cost, .quadratic = width_cost};
    for (OwnershipCostModel& factor : factors_)
      step_count_ += factor.add_split_cost(index, node, cost);
    const double fraction = cost.get_best_fraction();
    return {index, fraction, cost.evaluate_at(fraction)};
  }

  void remove_token(std::size_t index) {
    const LinkedRange& removed = ranges_[index];
    ranges_[removed.previous].next = removed.next;
    ranges_[removed.next].previous = removed.previous;
    ranges_[removed.next].width += removed.width;
    for (OwnershipCostModel& factor : factors_) factor.on_token_removed(index);
  }

  void insert_token(std::size_t index, const RangeSplit& split) {
    LinkedRange& inserted = ranges_[index];
    LinkedRange& next = ranges_[split.range];
    inserted.width = split.fraction * next.width;
    next.width -= inserted.width;
    inserted.end = next.end - next.width;
    if (inserted.end < 0) inserted.end += 1;
    inserted.previous = std::exchange(next.previous, index);
    inserted.next = split.range;
    ranges_[inserted.previous].next = index;
    for (OwnershipCostModel& factor : factors_) factor.on_token_inserted(index);
  }

  LinkedRanges& ranges_;
  std::vector<OwnershipCostModel> factors_;
  std::size_t step_count_ = 0;  // for the token that is being moved
};

// The replications to balance for in `dc`. At `node_count` replicas or more, each node owns all.
std::vector<Replication> list_balanced_replications(const Replication& requested,
                                                    const std::string& dc, int node_count) {
  const bool by_dc = requested.strategy == ReplicationStrategy::network_topology;
  const int max_factor =
      std::min(by_dc ? requested.get_dc_factor(dc) : requested.factor, node_count - 1);
  std::vector<Replication> replications;
  for (int factor = 1; factor <= std::max(1, max_factor); ++factor) {
    if (factor > max_consecutive_factors && factor != max_factor) continue;
    replications.push_back(
        by_dc ? Replication{.per_dc = {{dc, factor}}}
              : Replication{.strategy = ReplicationStrategy::simple, .factor = factor});
  }
  return replications;
}

// Replaces the tokens of the ranges' owners with the free tokens nearest to the ranges' ends.
void assign_tokens(Ring& ring, const LinkedRanges& ranges) {
  for (const LinkedRange& range : ranges) ring.nodes[range.owner].tokens.clear();
  std::unordered_set<RingToken> used;
  for (const RingNode& node : ring.nodes) used.insert(node.tokens.begin(), node.tokens.end());
  for (const LinkedRange& range : ranges) {
    double position = range.end;
    while (!used.insert(get_token_at_position(ring.partitioner, position)).second) {
      position = std::fmod(position + 0x1p-52, 1);
    }
    ring.nodes[range.owner].tokens.push_back(get_token_at_position(ring.partitioner, position));
  }
  for (RingNode& node : ring.nodes) std::ranges::sort(node.tokens);
}

}  // namespace

void assign_random_tokens(Ring& ring, NodeId node, int count, Random& random) {
  // Depends on `node`, so that successive commands with one seed give different tokens.
  Random generator = Random(random.next_uint64() + node).fork_generator();
  LinkedRanges ranges;
  for (int i = 0; i < count; ++i) {
    ranges.push_back({std::ldexp(static_cast<double>(generator.next_uint64() >> 11), -53), node});
  }
  assign_tokens(ring, ranges);
}

void balance_tokens(Ring& ring, const Replication& replication, const NodeIds& movable,
                    Random& random) {
  const std::string& dc = ring.nodes[movable.front()].dc;
  Layout members = get_node_locations(ring);
  LinkedRanges ranges;
  int node_count = 0;
  for (std::size_t index = 0; index < ring.nodes.size(); ++index) {
    const RingNode& node = ring.nodes[index];
    if (!node.has_future_ranges()) continue;
    if (replication.strategy == ReplicationStrategy::network_topology && node.dc != dc) continue;
    ++node_count;
    members[index].tokens.resize(node.tokens.size());  // only their number is used
    for (const RingToken& token : node.tokens) {
      ranges.push_back({get_token_position(ring.partitioner, token), static_cast<NodeId>(index)});
    }
  }
  if (ranges.size() < 2) return;
  std::ranges::stable_sort(ranges, {}, &LinkedRange::end);

  std::vector<std::size_t> movable_indexes;
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    if (contains(movable, ranges[index].owner)) movable_indexes.push_back(index);
  }
  TokenBalancer balancer(ranges, members, list_balanced_replications(replication, dc, node_count));
  for (int pass = 0; pass < pass_count; ++pass) {
    random.shuffle(movable_indexes);
    for (const std::size_t index : movable_indexes) balancer.move_token(index, random);
  }
  LinkedRanges moved;
  for (const std::size_t index : movable_indexes) moved.push_back(ranges[index]);
  assign_tokens(ring, moved);
}

}  // namespace faultline
