#include "topology/nodetool/reported_placement.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "topology/nodetool/node_table.h"
#include "topology/ring/ownership.h"

namespace faultline {
namespace {

// Cassandra adds up ownership in single precision.
constexpr double float_error = 2e-5;
// Bounds the memory that the placement of a candidate replication takes.
constexpr int max_estimated_factor = 1000;

struct PlacementMismatch {
  std::size_t line = 0;
  std::string description;
};

// The Owns column, summed over a group of nodes.
struct OwnershipTotal {
  double sum = 0;
  int node_count = 0;
  int unreported_count = 0;
  std::size_t last_line = 0;

  // The number of replicas that the sum suggests.
  int estimate_factor() const {
    if (unreported_count == node_count) return 0;
    const double estimate = sum * node_count / (node_count - unreported_count);
    return std::lround(std::min<double>(estimate, std::min(node_count, max_estimated_factor)));
  }
};

struct OwnershipTotals {
  OwnershipTotal ring;
  std::map<std::string, OwnershipTotal> dcs;
  std::map<std::string, std::map<std::string, OwnershipTotal>> racks;  // by datacenter
};

OwnershipTotals sum_owns(const NodetoolOutput& output) {
  OwnershipTotals totals;
  for (std::size_t index = 0; index < output.ring.nodes.size(); ++index) {
    const RingNode& node = output.ring.nodes[index];
    if (!node.has_ranges()) continue;
    for (OwnershipTotal* total :
         {&totals.ring, &totals.dcs[node.dc], &totals.racks[node.dc][node.rack]}) {
      total->sum += node.reported_ownership.value_or(0);
      ++total->node_count;
      if (!node.reported_ownership) ++total->unreported_count;
      total->last_line = std::max(total->last_line, output.node_lines[index]);
    }
  }
  return totals;
}

std::optional<PlacementMismatch> compare_owns_totals(const NodetoolOutput& output,
                                                     const Replication& replication) {
  std::optional<PlacementMismatch> first;
  const auto check_total = [&](const OwnershipTotal& total, const std::string& group, int min,
                               int max) {
    const double tolerance = total.node_count * (output.ownership_precision / 2 + float_error);
    if (total.sum + total.unreported_count >= min - tolerance && total.sum <= max + tolerance)
      return;
    if (first) return;
    first = {
        total.last_line,
        fmt::format("the Owns column of {} adds up to {:.1f}%, where {} gives {}%", group,
                    100 * total.sum, to_cql(replication), 100 * (total.sum < min ? min : max))};
  };
  const OwnershipTotals totals = sum_owns(output);
  if (replication.strategy != ReplicationStrategy::network_topology) {
    const int factor = std::min(replication.factor, totals.ring.node_count);
    check_total(totals.ring, "the ring", factor, factor);
    return first;
  }
  for (const auto& [dc, total] : totals.dcs) {
    const int factor = std::min(replication.get_dc_factor(dc), total.node_count);
    check_total(total, dc, factor, factor);
    // No rack has a second replica of a range until every rack has one.
    const auto& racks = totals.racks.at(dc);
    const int repeat_count = factor - static_cast<int>(racks.size());
    for (const auto& [rack, rack_total] : racks) {
      check_total(rack_total, fmt::format("rack {} of {}", rack, dc), repeat_count >= 0 ? 1 : 0,
                  1 + std::max(0, repeat_count));
    }
  }
  return first;
}

std::optional<PlacementMismatch> compare_owns(const NodetoolOutput& output,
                                              const Replication& replication) {
  const Ownership ownership(output.ring, replication);
  std::optional<PlacementMismatch> first;
  for (std::size_t index = 0; index < output.ring.nodes.size(); ++index) {
    const RingNode& node = output.ring.nodes[index];
    if (!node.reported_ownership || !node.has_ranges()) continue;
    const double computed = ownership.get_owned_fraction(index);
    const double difference = std::abs(computed - *node.reported_ownership);
    if (difference <= output.ownership_precision + float_error) continue;
    if (first && first->line < output.node_lines[index]) continue;
    first = {output.node_lines[index],
             fmt::format("Owns is {:.2f}% for {}, where the tokens give {:.2f}% with {}",
                         100 * *node.reported_ownership, node.address, 100 * computed,
                         to_cql(replication))};
  }
  return first;
}

std::optional<PlacementMismatch> compare_ranges(const NodetoolOutput& output,
                                                const Replication& replication) {
  const Ownership ownership(output.ring, replication);
  for (const NodetoolOutput::DescribedRange& range : output.ranges) {
    const auto replicas = ownership.get_replicas(ownership.find_range_by_token(range.end));
    if (std::ranges::is_permutation(replicas, range.replicas)) continue;
    return PlacementMismatch{
        range.line, fmt::format("this range's replicas are not those of {}", to_cql(replication))};
  }
  return std::nullopt;
}

std::optional<PlacementMismatch> find_placement_mismatch(const NodetoolOutput& output,
                                                         const Replication& replication) {
  if (!output.ranges.empty()) return compare_ranges(output, replication);
  // Under an ordered partitioner, Cassandra derives Owns from a sample of the keys.
  if (output.ring.token_source == TokenSource::synthetic ||
      !is_hash_partitioner(output.ring.partitioner)) {
    return compare_owns_totals(output, replication);
  }
  return compare_owns(output, replication);
}

// `specified`, then one replication of each strategy with the output's number of replicas.
std::vector<Replication> list_candidates(const NodetoolOutput& output,
                                         const std::optional<Replication>& specified) {
  Replication by_dc;
  int factor = 0;
  if (output.ranges.empty()) {
    const OwnershipTotals totals = sum_owns(output);
    for (const auto& [dc, total] : totals.dcs) {
      if (total.estimate_factor() > 0) by_dc.per_dc[dc] = total.estimate_factor();
    }
    factor = std::max(1, totals.ring.estimate_factor());
  } else {
    for (const NodeId node : output.ranges.front().replicas) {
      ++by_dc.per_dc[output.ring.nodes[node].dc];
    }
    factor = by_dc.get_total_factor();
  }
  std::vector<Replication> candidates;
  if (specified) candidates.push_back(*specified);
  if (by_dc.get_total_factor() > 0) candidates.push_back(by_dc);
  candidates.push_back({.strategy = ReplicationStrategy::simple, .factor = factor});
  candidates.push_back({.strategy = ReplicationStrategy::old_network_topology, .factor = factor});
  return candidates;
}

std::optional<Replication> find_matching_replication(const NodetoolOutput& output,
                                                     const std::optional<Replication>& specified) {
  for (const Replication& candidate : list_candidates(output, specified)) {
    if (!find_placement_mismatch(output, candidate)) return candidate;
    if (specified && output.ring.token_source == TokenSource::synthetic) break;
  }
  return std::nullopt;
}

// nodetool lists a node that replaces a dead one as joining, with the tokens of the dead one, which
// it omits. Those ranges have no live replica there until the replacement has finished.
bool treat_joining_nodes_as_replacements(Ring& ring) {
  bool has_joining_node = false;
  for (RingNode& node : ring.nodes) {
    if (node.state != RingNodeState::joining) continue;
    has_joining_node = true;
    node.state = RingNodeState::normal;
    node.up = false;
    ring.notes.push_back(fmt::format(
        "{} is joining, and the Owns column shows that it replaces a dead node. It counts as down.",
        node.address));
  }
  return has_joining_node;
}

}  // namespace

std::optional<Replication> verify_reported_placement(NodetoolOutput& output,
                                                     const std::optional<Replication>& specified) {
  if (output.ranges.empty() && sum_owns(output).ring.sum == 0) return std::nullopt;

  std::optional<Replication> matching = find_matching_replication(output, specified);
  if (!matching) {
    const PlacementMismatch mismatch =
        *find_placement_mismatch(output, list_candidates(output, specified).front());
    if (treat_joining_nodes_as_replacements(output.ring)) {
      matching = find_matching_replication(output, specified);
    }
    if (!matching) {
      const bool may_be_other_keyspace =
          specified && output.ring.token_source == TokenSource::synthetic;
      nodetool::throw_at_line(
          output.file, mismatch.line,
          mismatch.description +
              (may_be_other_keyspace
                   ? ". Rows are missing, or the output is for another keyspace; give the complete "
                     "output of `nodetool status KEYSPACE`, or that of `nodetool ring`"
                   : ". No other replication fits the output, so rows are missing or altered"));
    }
  }
  if (specified && matching != specified) {
    output.ring.notes.push_back(fmt::format(
        "The output is complete for a keyspace with {}. This report is for {}, so its ownership "
        "differs.",
        to_cql(*matching), to_cql(*specified)));
  }
  return matching;
}

}  // namespace faultline
