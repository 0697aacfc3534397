#include "matrix/kv_quorum_model.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <string>

#include "base/contains.h"
#include "history/operation.h"
#include "topology/layout.h"
#include "topology/probability.h"

namespace faultline {
namespace {

constexpr int sampled_key_count = 512;

const std::vector<Token>& get_sampled_positions() {
  static const std::vector<Token> positions = [] {
    std::vector<Token> tokens(sampled_key_count);
    for (int key = 0; key < sampled_key_count; ++key)
      tokens[key] = kv::compute_md5_position(format_key(key));
    return tokens;
  }();
  return positions;
}

// Returns the nodes of each node, rack or datacenter.
std::vector<NodeIds> list_failure_domains(const Layout& layout, OutageScope scope) {
  std::map<std::pair<std::string, std::string>, NodeIds> groups;
  std::vector<NodeIds> domains;
  for (NodeId node = 0; node < layout.size(); ++node) {
    if (scope == OutageScope::node) {
      domains.push_back({node});
    } else {
      groups[{layout[node].dc, scope == OutageScope::rack ? layout[node].rack : ""}].push_back(
          node);
    }
  }
  for (auto& [location, nodes] : groups) domains.push_back(std::move(nodes));
  return domains;
}

// Counts distinct hosts: in a ring with fewer than N partitions, `nodes` repeats some.
int count_hosts_within(const NodeIds& nodes, const NodeIds& domain) {
  std::set<NodeId> hosts;
  for (const NodeId node : nodes) {
    if (contains(domain, node)) hosts.insert(node);
  }
  return static_cast<int>(hosts.size());
}

ReplicaQuota make_anonymous_quota(int required_count, int node_count) {
  ReplicaQuota quota{NodeIds(node_count), required_count};
  std::iota(quota.nodes.begin(), quota.nodes.end(), NodeId{0});
  return quota;
}

}  // namespace

KvQuorumModel::KvQuorumModel(const Layout& layout, const kv::StoreConfig& store)
    : store_(store),
      host_count_(static_cast<int>(layout.size())),
      min_local_primary_count_(store.n) {
  if (store.flavor->has_partitions) host_count_ = std::min(host_count_, store.ring_size);
  const kv::Ring ring(layout, store);
  for (const OutageScope scope : all_scopes) {
    for (const NodeIds& domain : list_failure_domains(layout, scope))
      add_outage(ring, scope, domain);
  }
}

void KvQuorumModel::add_outage(const kv::Ring& ring, OutageScope scope,
                               const NodeIds& failed_nodes) {
  ScopeOutages& effects = scopes_.at(static_cast<std::size_t>(scope));
  KeyCounts& key_counts = effects.outages.emplace_back();
  const auto is_up = [&](NodeId node) { return !contains(failed_nodes, node); };
  for (const Token position : get_sampled_positions()) {
    const NodeIds primaries = ring.get_primaries(position, store_.n);
    const auto live_primary_count = static_cast<int>(std::ranges::count_if(primaries, is_up));
    const auto replica_count =
        live_primary_count == store_.n
            ? store_.n
            : static_cast<int>(ring.get_preference_list(position, store_.n, is_up).size());
    ++key_counts[{replica_count, live_primary_count}];
    effects.max_failed_primary_count =
        std::max(effects.max_failed_primary_count, count_hosts_within(primaries, failed_nodes));
    if (scope == OutageScope::dc)
      min_local_primary_count_ = std::min(min_local_primary_count_, store_.n - live_primary_count);
  }
}

// In a sloppy quorum, any response beyond the primary count may come from a fallback.
int KvQuorumModel::count_guaranteed_primaries(const kv::Quorum& quorum) const {
  const bool is_strict = store_.flavor->fallback == kv::FallbackPolicy::none;
  return is_strict ? quorum.get_required_count() : quorum.primary_count;
}

int KvQuorumModel::compute_overlap(const kv::Quorum& write, const kv::Quorum& read) const {
  return std::max(0,
                  count_guaranteed_primaries(write) + count_guaranteed_primaries(read) - store_.n);
}

const Cause* KvQuorumModel::find_stale_read_cause(const kv::Quorum& write,
                                                  const kv::Quorum& read) const {
  if (write.get_required_count() + read.get_required_count() <= store_.n)
    return &cause::levels_do_not_overlap;
  return compute_overlap(write, read) > 0 ? nullptr : &cause::sloppy_quorum;
}

double KvQuorumModel::compute_max_stale_probability(const kv::Quorum& write,
                                                    const kv::Quorum& read) const {
  return faultline::compute_max_stale_probability(
      {make_anonymous_quota(count_guaranteed_primaries(write), store_.n)},
      {make_anonymous_quota(count_guaranteed_primaries(read), store_.n)}, {});
}

bool KvQuorumModel::can_acknowledge_within(const kv::Quorum& write, OutageScope scope) const {
  return scopes_.at(static_cast<std::size_t>(scope)).max_failed_primary_count >=
         write.get_required_count();
}

// Returns how many of which hosts must be up for a key to meet `quorum`.
ReplicaQuota KvQuorumModel::get_required_hosts(const kv::Quorum& quorum) const {
  const int required_count = quorum.get_required_count();
  if (count_guaranteed_primaries(quorum) > 0) return make_anonymous_quota(required_count, store_.n);
  if (store_.flavor->fallback == kv::FallbackPolicy::next_host)
    return make_anonymous_quota(required_count, host_count_);
  // Each partition of a live host can hold one replica.
  const int partitions_per_host = store_.ring_size / host_count_;
  return make_anonymous_quota((required_count + partitions_per_host - 1) / partitions_per_host,
                              host_count_);
}

double KvQuorumModel::compute_unavailable_fraction(const kv::Quorum& quorum,
                                                   OutageScope scope) const {
  int max_key_count = 0;
  for (const KeyCounts& outage : scopes_.at(static_cast<std::size_t>(scope)).outages) {
    int unavailable_key_count = 0;
    for (const auto& [reachable, key_count] : outage) {
      const auto [replica_count, primary_count] = reachable;
      if (replica_count < quorum.get_required_count() || primary_count < quorum.primary_count)
        unavailable_key_count += key_count;
    }
    max_key_count = std::max(max_key_count, unavailable_key_count);
  }
  return static_cast<double>(max_key_count) / sampled_key_count;
}

MatrixReport::LevelStatistics KvQuorumModel::predict_statistics(const kv::Quorum& quorum,
                                                                double down_probability) const {
  const ReplicaRequirement hosts{get_required_hosts(quorum)};
  MatrixReport::LevelStatistics statistics{
      .reply_count = quorum.get_required_count(),
      .crosses_wan = min_local_primary_count_ < quorum.get_required_count(),
      .availability = compute_availability(hosts, down_probability),
      .tolerated_failure_count = count_tolerated_failures(hosts)};
  for (const OutageScope scope : all_scopes) {
    statistics.outages.push_back(
        {std::string(get_name(scope)), compute_unavailable_fraction(quorum, scope)});
  }
  return statistics;
}

}  // namespace faultline
