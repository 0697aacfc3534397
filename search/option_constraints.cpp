#include "search/option_constraints.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "nemesis/fault.h"

namespace faultline {
namespace {

constexpr int default_replication_factor = 3;

struct FaultName {
  std::string_view fault;
  std::string_view variant;  // empty for all variants
};

FaultName split_fault_name(std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return {trim_whitespace(name)};
  return {trim_whitespace(name.substr(0, colon)), trim_whitespace(name.substr(colon + 1))};
}

int count_nodes(const TopologySpec::Datacenter& datacenter) {
  return std::accumulate(datacenter.rack_sizes.begin(), datacenter.rack_sizes.end(), 0);
}

int count_nodes(const TopologySpec& topology) {
  int node_count = 0;
  for (const auto& datacenter : topology.datacenters) node_count += count_nodes(datacenter);
  return node_count;
}

bool has_per_datacenter_level(const TestOptions& options) {
  const auto is_per_datacenter = [](const std::optional<ConsistencyLevel>& level) {
    return level && (is_local(*level) || level == ConsistencyLevel::each_quorum);
  };
  return is_per_datacenter(options.read_consistency) ||
         is_per_datacenter(options.write_consistency);
}

// Returns the total replica count, or 0 if a datacenter is absent or has too few nodes.
int count_replicas(const TopologySpec& topology, const ReplicationFactors& factors) {
  int replica_count = 0;
  for (const auto& [name, factor] : factors.per_dc) {
    const auto found =
        std::ranges::find(topology.datacenters, name, &TopologySpec::Datacenter::name);
    if (found == topology.datacenters.end() || factor > count_nodes(*found)) return 0;
    replica_count += factor;
  }
  if (!factors.per_dc.empty()) return replica_count;
  for (const auto& datacenter : topology.datacenters) {
    if (factors.uniform > count_nodes(datacenter)) return 0;
    replica_count += factors.uniform;
  }
  return replica_count;
}

int count_replicas(const TopologySpec& topology, const TestOptions& options,
                   const DatabaseTraits& traits) {
  const int node_count = count_nodes(topology);
  if (traits.has_numeric_quorums) {
    const int default_count = std::min(default_replication_factor, node_count);
    const int replica_count = options.n.value_or(options.rf ? options.rf->uniform : default_count);
    return replica_count <= node_count ? replica_count : 0;
  }
  if (options.replication) {
    const Replication replication = options.validate_option("replication", [&] {
      return parse_replication(*options.replication, make_layout(topology));
    });
    if (replication.strategy == ReplicationStrategy::network_topology)
      return count_replicas(topology, get_replication_factors(replication));
    // The other strategies may place too few replicas in any one datacenter.
    if (topology.datacenters.size() > 1 && has_per_datacenter_level(options)) return 0;
    return replication.factor <= node_count ? replication.factor : 0;
  }
  if (options.n) return count_replicas(topology, {.uniform = *options.n});
  if (options.rf) return count_replicas(topology, *options.rf);
  int replica_count = 0;
  for (const auto& datacenter : topology.datacenters)
    replica_count += std::min(default_replication_factor, count_nodes(datacenter));
  return replica_count;
}

int get_min_replica_count(const ReplicaCount& count) {
  if (const int* number = std::get_if<int>(&count)) return *number;
  if (count == ReplicaCount(ConsistencyLevel::three)) return 3;
  return count == ReplicaCount(ConsistencyLevel::two) ? 2 : 1;
}

// Returns the faults and variants for which `layout` is large enough, whatever the target.
std::vector<FaultSelection> list_faults_for_layout(Layout layout) {
  FaultScope scope{.layout = std::move(layout)};
  for (const Fault& fault : get_faults()) {
    scope.profile.capabilities.insert(fault.required_capability);
    for (const FaultVariant& variant : fault.variants) {
      if (variant.required_message_kind)
        scope.message_kinds.push_back(*variant.required_message_kind);
    }
  }
  return parse_faults("all", scope);
}

bool is_large_enough_for_faults(const TopologySpec& topology,
                                const std::vector<std::string>& fault_names) {
  const std::vector<FaultSelection> applicable = list_faults_for_layout(make_layout(topology));
  return std::ranges::all_of(fault_names, [&](const std::string& text) {
    const FaultName name = split_fault_name(text);
    const auto is_named_variant = [&](const FaultVariant* variant) {
      return name.variant.empty() || is_same_name(variant->name, name.variant);
    };
    const auto is_named_fault = [&](const FaultSelection& selection) {
      return is_same_name(selection.fault->name, name.fault) &&
             std::ranges::any_of(selection.variants, is_named_variant);
    };
    return is_same_name(name.fault, "all") || std::ranges::any_of(applicable, is_named_fault);
  });
}

}  // namespace

bool is_workload_compatible(const Workload& workload, const TestOptions& options,
                            const TargetProfile& profile) {
  if (workload.needs_views && profile.is_bundled) return false;
  // The settings of an existing cluster cannot be changed.
  if (profile.is_existing_cluster && !workload.node_settings.empty()) return false;
  const bool writes_at_any = options.w ? options.w == ReplicaCount(ConsistencyLevel::any)
                                       : options.write_consistency == ConsistencyLevel::any;
  if (workload.rejects_level_any && writes_at_any) return false;
  if (options.serial_consistency && !workload.is_conditional) return false;
  return !options.read_consistency ||
         is_serial(*options.read_consistency) == workload.is_conditional;
}

bool is_replication_compatible(const TopologySpec& topology, const TestOptions& options,
                               const DatabaseTraits& traits) {
  int required_count = 1;
  for (const auto& count : {options.r, options.w, options.pr, options.pw, options.dw}) {
    if (count) required_count = std::max(required_count, get_min_replica_count(*count));
  }
  for (const auto& level : {options.read_consistency, options.write_consistency}) {
    if (level) required_count = std::max(required_count, get_min_replica_count(*level));
  }
  return count_replicas(topology, options, traits) >= required_count;
}

bool is_topology_compatible(const TopologySpec& topology, const TestOptions& options,
                            const DatabaseTraits& traits) {
  if (options.roam_probability.value_or(0) > 0 && topology.datacenters.size() < 2) return false;
  const auto is_absent = [&](const std::pair<NodeId, double>& weight) {
    return std::cmp_greater_equal(weight.first, count_nodes(topology));
  };
  if (options.capacity && std::ranges::any_of(*options.capacity, is_absent)) return false;
  return is_replication_compatible(topology, options, traits) &&
         (!options.faults || is_large_enough_for_faults(topology, *options.faults));
}

bool are_faults_supported(const std::vector<std::string>& fault_names,
                          const TargetProfile& profile) {
  return std::ranges::all_of(fault_names, [&](const std::string& text) {
    const FaultName name = split_fault_name(text);
    const Capability required = find_by_name(get_faults(), "fault", name.fault).required_capability;
    return profile.capabilities.contains(required) &&
           (!profile.is_existing_cluster || name.variant.empty() || required == Capability::admin);
  });
}

}  // namespace faultline
