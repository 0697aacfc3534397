#include "matrix/quorum_model.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "topology/layout.h"
#include "topology/probability.h"

namespace faultline {
namespace {

int count_replicas(const ReplicaCountsByDc& replica_counts) {
  return std::reduce(replica_counts.begin(), replica_counts.end());
}

bool are_requirements_equal(const ReplicaRequirement& a, const ReplicaRequirement& b) {
  // Quotas that each require all their replicas are equivalent to one quota of all replicas.
  const auto merge_quotas = [](const ReplicaRequirement& quotas) {
    if (count_tolerated_failures(quotas) != 0 || quotas.size() == 1) return quotas;
    ReplicaQuota all{.required_count = get_block_for(quotas)};
    for (const ReplicaQuota& quota : quotas)
      all.nodes.insert(all.nodes.end(), quota.nodes.begin(), quota.nodes.end());
    std::ranges::sort(all.nodes);
    return std::ssize(all.nodes) == all.required_count ? ReplicaRequirement{all} : quotas;
  };
  return std::ranges::equal(merge_quotas(a), merge_quotas(b),
                            [](const ReplicaQuota& x, const ReplicaQuota& y) {
                              return x.required_count == y.required_count && x.nodes == y.nodes;
                            });
}

}  // namespace

QuorumModel::QuorumModel(const Ring& ring, const Replication& replication)
    : ownership_(ring, replication),
      condition_(get_ring_condition(ring, replication)),
      healthy_calculator_(ownership_),
      current_calculator_(ownership_, condition_.down),
      dcs_(list_datacenters(ownership_.get_layout())),
      healthy_(count_live_replicas({})) {
  if (!condition_.down.empty()) for_reads_ = count_live_replicas({.down = condition_.down});
  if (condition_.future) for_writes_ = count_live_replicas(condition_);
}

QuorumModel::LiveReplicas QuorumModel::count_live_replicas(
    const RingAvailabilityState& condition) const {
  return {compute_coverage(ownership_, condition), list_single_outages(ownership_, condition)};
}

const QuorumModel::LiveReplicas& QuorumModel::get_live_replicas(bool is_write) const {
  if (is_write && for_writes_) return *for_writes_;
  return for_reads_ ? *for_reads_ : healthy_;
}

ReplicaRequirement QuorumModel::get_requirement(const ReplicaCountsByDc& replica_counts,
                                                ConsistencyLevel level, std::string_view dc) const {
  return make_requirement_for_counts(replica_counts, level, dc, dcs_, ownership_.get_replication());
}

NodeIds QuorumModel::get_dc_replicas(const ReplicaCountsByDc& replica_counts,
                                     std::string_view dc) const {
  return get_requirement(replica_counts, ConsistencyLevel::local_one, dc).front().nodes;
}

bool QuorumModel::is_attainable(ConsistencyLevel level) const {
  return std::ranges::all_of(get_client_dcs(), [&](const std::string& dc) {
    return healthy_calculator_.compute_unavailable_fraction(healthy_.current, level, dc) == 0;
  });
}

bool QuorumModel::are_levels_equivalent(ConsistencyLevel a, ConsistencyLevel b) const {
  for (const auto& [replica_counts, fraction] : healthy_.current) {
    for (const std::string& dc : get_client_dcs()) {
      if (!are_requirements_equal(get_requirement(replica_counts, a, dc),
                                  get_requirement(replica_counts, b, dc)))
        return false;
    }
  }
  return true;
}

QuorumModel::QuorumIntersection QuorumModel::compute_overlap(ConsistencyLevel earlier,
                                                             ConsistencyLevel later) const {
  QuorumIntersection min_overlap{.within_dc = std::numeric_limits<int>::max()};
  for (const auto& [replica_counts, fraction] : healthy_.current) {
    for (const std::string& first : get_client_dcs()) {
      for (const std::string& second : get_client_dcs()) {
        const int shared = compute_min_overlap(get_requirement(replica_counts, earlier, first),
                                               get_requirement(replica_counts, later, second));
        if (first == second) {
          min_overlap.within_dc = std::min(min_overlap.within_dc, shared);
        } else {
          min_overlap.across_dcs = std::min(min_overlap.across_dcs.value_or(shared), shared);
        }
      }
    }
  }
  return min_overlap;
}

double QuorumModel::compute_max_stale_probability(ConsistencyLevel write,
                                                  ConsistencyLevel read) const {
  double worst = 0;
  for (const auto& [replica_counts, fraction] : healthy_.current) {
    for (const std::string& writer : get_client_dcs()) {
      for (const std::string& reader : get_client_dcs()) {
        // A read queries its own datacenter first, unless a replica there is slow.
        for (const NodeIds& local_replicas : {get_dc_replicas(replica_counts, reader), NodeIds()}) {
          worst =
              std::max(worst, faultline::compute_max_stale_probability(
                                  get_requirement(replica_counts, write, writer),
                                  get_requirement(replica_counts, read, reader), local_replicas));
        }
      }
    }
  }
  return worst;
}

double QuorumModel::get_failing_fraction(ConsistencyLevel level, bool is_write,
                                         std::optional<OutageScope> scope) const {
  const LiveReplicas& live = get_live_replicas(is_write);
  if (!scope) return current_calculator_.compute_unavailable_fraction(live.current, level);
  const auto [entry, is_new] = failing_fractions_.try_emplace({level, is_write, *scope}, 0);
  if (!is_new) return entry->second;
  double& worst = entry->second;
  for (const Outage& outage : live.outages) {
    if (outage.scope == scope)
      worst = std::max(worst, current_calculator_.compute_unavailable_fraction(outage, level));
  }
  return worst;
}

const Outage& QuorumModel::get_worst_outage(OutageScope scope) const {
  return *std::ranges::min_element(healthy_.outages, {}, [&](const Outage& outage) {
    double live_replica_count = 0;
    for (const auto& [replica_counts, fraction] : outage.remaining)
      live_replica_count += fraction * count_replicas(replica_counts);
    return std::pair(outage.scope != scope, live_replica_count);
  });
}

bool QuorumModel::is_acknowledged_inside(ConsistencyLevel write, const Outage& outage) const {
  const int replica_count = count_replicas(healthy_.current.begin()->first);
  const std::string& dc = ownership_.get_layout()[outage.nodes.front()].dc;
  for (const auto& [live_counts, fraction] : outage.remaining) {
    ReplicaCountsByDc inside(dcs_.size());
    inside[std::ranges::find(dcs_, dc) - dcs_.begin()] =
        replica_count - count_replicas(live_counts);
    if (count_tolerated_failures(get_requirement(inside, write, dc)) >= 0) return true;
  }
  return false;
}

bool QuorumModel::can_acknowledge_within(ConsistencyLevel write, OutageScope scope) const {
  const auto [entry, is_new] = acknowledges_within_.try_emplace({write, scope}, false);
  if (is_new) {
    entry->second = std::ranges::any_of(healthy_.outages, [&](const Outage& outage) {
      return outage.scope == scope && is_acknowledged_inside(write, outage);
    });
  }
  return entry->second;
}

MatrixReport::LevelStatistics QuorumModel::predict_statistics(ConsistencyLevel level, bool is_write,
                                                              double down_probability,
                                                              double slow_probability) const {
  MatrixReport::LevelStatistics statistics{
      .name = std::string(get_name(level)),
      .canonical_name = std::string(get_name(level)),
      .availability = 1,
      .tolerated_failure_count = std::numeric_limits<int>::max()};
  for (const auto& [replica_counts, fraction] : healthy_.current) {
    for (const std::string& dc : get_client_dcs()) {
      const ReplicaRequirement requirement = get_requirement(replica_counts, level, dc);
      // A hint is enough for ANY, but its coordinator first waits for a replica.
      const ReplicaRequirement awaited =
          level == ConsistencyLevel::any
              ? get_requirement(replica_counts, ConsistencyLevel::one, dc)
              : requirement;
      statistics.reply_count = std::max(statistics.reply_count, get_block_for(requirement));
      statistics.crosses_wan = statistics.crosses_wan ||
                               !is_requirement_met(awaited, get_dc_replicas(replica_counts, dc));
      // A remote reply is no faster than a slow local one.
      ReplicaRequirement local_requirement = awaited;
      if (const NodeIds local_replicas = get_dc_replicas(replica_counts, dc);
          is_requirement_met(awaited, local_replicas))
        local_requirement.front().nodes = local_replicas;
      statistics.slow_probability =
          std::max(statistics.slow_probability.value_or(0),
                   is_write ? 1 - compute_availability(local_requirement, slow_probability)
                            : compute_slow_read_probability(awaited, slow_probability));
    }
  }
  const bool has_live_dc = !current_calculator_.get_client_dcs().empty();
  for (const auto& [replica_counts, fraction] : get_live_replicas(is_write).current) {
    for (const std::string& dc :
         has_live_dc ? current_calculator_.get_client_dcs() : get_client_dcs()) {
      const ReplicaRequirement requirement = get_requirement(replica_counts, level, dc);
      statistics.availability =
          std::min(statistics.availability, compute_availability(requirement, down_probability));
      statistics.tolerated_failure_count =
          std::min(statistics.tolerated_failure_count, count_tolerated_failures(requirement));
    }
  }
  for (const OutageScope scope : all_scopes) {
    statistics.outages.push_back(
        {std::string(get_name(scope)), get_failing_fraction(level, is_write, scope)});
  }
  return statistics;
}

}  // namespace faultline
