#include "matrix/ring/ring_report_builder.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/text.h"
#include "topology/layout.h"
#include "topology/ring/findings.h"
#include "topology/ring/outages.h"

namespace faultline {
namespace {

constexpr std::array reported_levels{ConsistencyLevel::one,          ConsistencyLevel::two,
                                     ConsistencyLevel::three,        ConsistencyLevel::local_one,
                                     ConsistencyLevel::local_quorum, ConsistencyLevel::quorum,
                                     ConsistencyLevel::each_quorum,  ConsistencyLevel::all};

void add_node_rows(RingReport& report, const Ring& ring, const Ownership& ownership) {
  for (const RingNode& node : ring.nodes) {
    const std::size_t token_count =
        report.is_estimated ? node.reported_token_count : node.tokens.size();
    if (node.has_ranges()) report.range_count += token_count;
    RingReport::Node row{node.address,
                         node.dc,
                         node.rack,
                         node.up,
                         std::string(get_name(node.state)),
                         token_count,
                         get_node_ownership(ring, ownership, report.nodes.size())};
    if (node.state == RingNodeState::added) {
      for (const RingToken& token : node.tokens)
        row.new_tokens.push_back(format_token(ring.partitioner, token));
    }
    report.nodes.push_back(std::move(row));
  }
}

void add_planned_change(RingReport& report, const Ring& ring, const Ownership& before,
                        const Ownership& after) {
  const std::vector<OwnershipDelta> moved = compute_ownership_deltas(before, after);
  double gained = 0;
  double load = 0;
  double ownership_with_load = 0;
  for (const NodeId node : list_all_nodes(after.get_layout())) {
    const double owned = node < before.get_layout().size() ? before.get_owned_fraction(node) : 0;
    report.nodes[node].change = {owned, moved[node].gained, moved[node].lost};
    gained += moved[node].gained;
    if (ring.nodes[node].load_bytes == 0 || owned == 0) continue;
    load += ring.nodes[node].load_bytes;
    ownership_with_load += owned;
  }
  report.streaming = {gained, load > 0 ? gained * load / ownership_with_load : 0};
}

// Adds a row only if a node is down or a consistency level is unavailable on the healthy ring.
void add_current_state(RingReport& report, const Ownership& ownership,
                       const RingAvailabilityState& condition,
                       const AvailabilityCalculator& availability_calculator) {
  const NodeIds& down = condition.down;
  const RingCoverage live_coverage = compute_coverage(ownership, condition);
  RingReport::Outage now{
      "now", "", down.empty() ? "nothing" : format_count(down.size(), "node") + " down now"};
  for (const ConsistencyLevel level : reported_levels)
    now.unavailable_fractions.push_back(
        availability_calculator.compute_unavailable_fraction(live_coverage, level));
  if (!down.empty() || std::ranges::max(now.unavailable_fractions) > 0)
    report.outages.push_back(std::move(now));
}

void add_outages(RingReport& report, const Ring& ring, const Ownership& ownership) {
  const RingAvailabilityState condition = get_ring_condition(ring, ownership.get_replication());
  const AvailabilityCalculator availability_calculator(ownership, condition.down);
  report.levels.assign(reported_levels.begin(), reported_levels.end());
  add_current_state(report, ownership, condition, availability_calculator);
  for (const Outage& outage : list_single_outages(ownership, condition)) {
    const RingNode& first = ring.nodes[outage.nodes.front()];
    const std::array names{first.address, first.rack, first.dc};
    RingReport::Outage row{std::string(get_name(outage.scope)), first.dc,
                           names.at(static_cast<std::size_t>(outage.scope))};
    for (const ConsistencyLevel level : reported_levels)
      row.unavailable_fractions.push_back(
          availability_calculator.compute_unavailable_fraction(outage, level));
    report.outages.push_back(std::move(row));
  }
}

void add_arcs(RingReport& report, const Ownership& ownership) {
  constexpr std::size_t max_arc_count = 720;
  const std::size_t count = std::min(ownership.get_range_count(), max_arc_count);
  const bool is_sampled = count < ownership.get_range_count();
  for (std::size_t i = 0; i < count; ++i) {
    const double end =
        is_sampled ? static_cast<double>(i + 1) / max_arc_count : ownership.get_end_position(i);
    const auto replicas =
        ownership.get_replicas(is_sampled ? ownership.find_range_by_position(end) : i);
    report.arcs.push_back({end, {replicas.begin(), replicas.end()}});
  }
}

void add_notes(RingReport& report, const Ring& ring, const Replication& replication) {
  report.notes = ring.notes;
  if (!is_hash_partitioner(ring.partitioner)) {
    report.notes.emplace_back(
        "This partitioner keeps keys in order, so fractions are of all possible keys, and not of "
        "your "
        "data.");
  }
  const Layout locations = get_node_locations(ring);
  for (const auto& [dc, factor] : replication.per_dc) {
    const NodeIds nodes = list_nodes_in_dc(locations, dc);
    const auto is_in_first_rack = [&](NodeId node) {
      return ring.nodes[node].rack == ring.nodes[nodes[0]].rack;
    };
    if (factor > 1 && !nodes.empty() && std::ranges::all_of(nodes, is_in_first_rack)) {
      report.notes.push_back(
          fmt::format("{} has one rack, so its replicas can fail together.", dc));
    }
  }
}

}  // namespace

RingReport make_ring_report(const Ring& ring, const Replication& replication,
                            const std::optional<Ownership>& before,
                            const std::vector<KeyQuery>& keys) {
  const Ownership ownership(ring, replication);
  const bool is_estimated = ring.token_source == TokenSource::synthetic;
  RingReport report{
      .partitioner = std::string(is_estimated ? "unknown" : get_name(ring.partitioner)),
      .replication = to_cql(replication),
      .is_estimated = is_estimated};
  add_node_rows(report, ring, ownership);
  if (before) add_planned_change(report, ring, *before, ownership);
  for (const KeyQuery& key : keys) {
    const RingToken token = compute_key_token(ring.partitioner, key.bytes);
    const auto replicas = ownership.get_replicas(ownership.find_range_by_token(token));
    report.keys.push_back({key.text,
                           format_token(ring.partitioner, token),
                           get_token_position(ring.partitioner, token),
                           {replicas.begin(), replicas.end()}});
  }
  add_outages(report, ring, ownership);
  for (const auto& [name, text, remedy] : analyze_ring(ring, ownership)) {
    report.findings.push_back({name, text, remedy});
  }
  if (!is_estimated) add_arcs(report, ownership);
  add_notes(report, ring, replication);
  return report;
}

}  // namespace faultline
