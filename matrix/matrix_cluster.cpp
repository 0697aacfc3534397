#include "matrix/matrix_cluster.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "databases/databases.h"
#include "topology/layout.h"
#include "topology/ring/findings.h"
#include "workloads/custom/reader.h"

namespace faultline {
namespace {

constexpr std::size_t max_measured_node_count = 9;

TopologySpec get_ring_topology(const Ring& ring) {
  TopologySpec topology;
  for (const std::string& dc : list_datacenters(get_node_locations(ring))) {
    std::map<std::string_view, int> racks;
    for (const RingNode& node : ring.nodes) {
      if (node.dc == dc && node.has_ranges()) ++racks[node.rack];
    }
    if (!racks.empty()) topology.datacenters.push_back({dc});
    for (const auto& [rack, size] : racks) topology.datacenters.back().rack_sizes.push_back(size);
  }
  return topology;
}

// Selects `count` nodes round-robin from racks of `sizes`, and returns the new rack sizes.
std::vector<int> reduce_rack_sizes(const std::vector<int>& sizes, int count) {
  std::vector<int> reduced(sizes.size());
  for (int round = 0; round < std::ranges::max(sizes); ++round) {
    for (std::size_t rack = 0; rack < sizes.size() && count > 0; ++rack) {
      if (sizes[rack] <= round) continue;
      ++reduced[rack];
      --count;
    }
  }
  std::erase(reduced, 0);
  return reduced;
}

// Overwrites the topology and replication in `options` with those of a small cluster like `actual`.
void set_reduced_cluster(const RingInput& actual, TestOptions& options) {
  const Replication& replication = actual.replication;
  const bool is_per_dc = replication.strategy == ReplicationStrategy::network_topology;
  TopologySpec topology = get_ring_topology(actual.ring);
  if (actual.ring.nodes.size() > max_measured_node_count) {
    if (is_per_dc) {
      std::erase_if(topology.datacenters,
                    [&](const auto& dc) { return replication.get_dc_factor(dc.name) == 0; });
    }
    for (auto& [dc, sizes] : topology.datacenters) {
      sizes = reduce_rack_sizes(
          sizes, std::max(3, is_per_dc ? replication.get_dc_factor(dc) : replication.factor));
    }
  }
  // Validates names and sizes that come from a ring file.
  options.topology = options.validate_option(
      "topology", [&] { return parse_topology_spec(format_topology_spec(topology)); });
  if (is_per_dc) {
    options.rf = get_replication_factors(replication);
    options.replication.reset();
  } else {
    options.replication = to_cql(replication);
  }
}

// The levels and the nemesis are placeholders: the experiment sets both.
TestConfig make_matrix_test(TestOptions options) {
  options.faults.emplace();
  options.write_consistency = ConsistencyLevel::one;
  options.read_consistency = ConsistencyLevel::one;
  return make_test_config(options);
}

std::string describe_cluster(const RingInput& actual, Duration wan_rtt) {
  const auto& [ring, replication] = actual;
  const TopologySpec topology = get_ring_topology(ring);
  std::string text =
      fmt::format("{} with {}", format_topology_spec(topology),
                  replication.per_dc.empty()
                      ? to_cql(replication)
                      : "RF " + format_replication_factors(get_replication_factors(replication)));
  if (topology.datacenters.size() > 1) text += fmt::format(", {} apart", format_duration(wan_rtt));
  return text;
}

}  // namespace

MatrixCluster make_matrix_cluster(const MatrixOptions& options) {
  const std::optional<std::string>& workload = options.test.workload;
  if (workload && !is_workload_file(*workload)) {
    options.source.reject_flag("workload", "expected a file with your own statements, FILE.toml");
  }

  MatrixCluster cluster{.run_options = options.test};
  if (options.ring) {
    cluster.actual = *options.ring;
  } else {
    cluster.test = make_matrix_test(cluster.run_options);
    cluster.actual = {make_ring(cluster.test.cluster.layout), cluster.test.replication};
  }
  const Ring& ring = cluster.actual.ring;
  cluster.notes = ring.notes;
  for (const RingFinding& finding : find_abnormal_nodes(ring))
    cluster.notes.push_back(finding.text + " Measurements are with every node up and normal.");
  const bool is_large =
      ring.nodes.size() > max_measured_node_count && !cluster.test.cluster.existing;
  if (options.ring || is_large) {
    set_reduced_cluster(cluster.actual, cluster.run_options);
    cluster.test = make_matrix_test(cluster.run_options);
    cluster.notes.push_back(
        fmt::format("The model is for the ring itself. Measurements are of a scaled-down cluster, "
                    "{}, with other tokens.",
                    format_topology_spec(cluster.run_options.topology.value())));
  }

  cluster.notes.insert(cluster.notes.end(), cluster.test.notes.begin(), cluster.test.notes.end());
  if (workload) {
    const WorkloadDefaults& defaults = cluster.test.workload->defaults;
    cluster.notes.push_back(fmt::format(
        "The statements are those of {}, which writes at {} and reads at {}.", *workload,
        get_name(defaults.write_consistency.value()), get_name(defaults.read_consistency.value())));
  }
  cluster.description = describe_cluster(cluster.actual, cluster.test.cluster.wan_rtt);
  return cluster;
}

}  // namespace faultline
