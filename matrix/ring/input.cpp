#include "matrix/ring/input.h"

#include <algorithm>
#include <optional>

#include "base/files.h"
#include "cluster/existing/discovery.h"
#include "cluster/existing/target.h"
#include "runner/cluster_file.h"
#include "topology/nodetool/reported_placement.h"
#include "topology/ring/snitch.h"

namespace faultline {
namespace {

void apply_location_flags(Ring& ring, const Arguments& arguments) {
  if (arguments.has_flag("topology-file")) {
    if (arguments.is_enabled("infer-locations")) {
      arguments.reject_flag("infer-locations", "cannot be combined with --topology-file");
    }
    const std::string file = arguments.get_value("topology-file");
    locate_by_properties(ring, read_file(file), file);
    check_datacenter_count(ring, file);
  }
  if (arguments.is_enabled("infer-locations")) infer_node_locations(ring);
}

std::optional<Replication> read_replication_flag(const Ring& ring, const Arguments& arguments) {
  if (!arguments.has_flag("replication")) return std::nullopt;
  return parse_replication(arguments.get_value("replication"), get_node_locations(ring));
}

// Sets `replication` to that of the file's keyspace, if it names one.
Ring read_cluster_ring(const std::string& file, const Arguments& arguments,
                       std::optional<Replication>& replication) {
  const existing::DiscoveredCluster cluster = existing::discover_cluster(read_cluster_file(file));
  Ring ring = make_ring(cluster.get_layout());
  for (std::size_t node = 0; node < ring.nodes.size(); ++node) {
    ring.nodes[node].address = cluster.members[node].internode.address;
  }
  ring.notes.emplace_back(
      "The cluster's system tables do not show which nodes are down or joining.");
  replication = cluster.replication;
  apply_location_flags(ring, arguments);
  return ring;
}

// Sets `replication` to that of the keyspace which the output is for, if the output shows it.
Ring read_nodetool_ring(const std::string& file, const Arguments& arguments,
                        std::optional<Replication>& replication) {
  std::optional<Partitioner> partitioner;
  if (arguments.has_flag("partitioner")) {
    partitioner = arguments.parse_value("partitioner", "", parse_partitioner);
  }
  NodetoolOutput output =
      parse_nodetool_output(read_file(file == "-" ? "/dev/stdin" : file), file, partitioner);
  Ring& ring = output.ring;
  if (arguments.has_flag("topology-file") || arguments.is_enabled("infer-locations")) {
    // The reported ownership applies only to the locations in the output.
    verify_reported_placement(output, std::nullopt);
    for (RingNode& node : ring.nodes) node.reported_ownership.reset();
    apply_location_flags(ring, arguments);
    return std::move(ring);
  }
  const std::optional<Replication> specified = read_replication_flag(ring, arguments);
  replication = verify_reported_placement(output, specified);
  if (replication && !specified) {
    ring.notes.emplace_back(
        "The replication is inferred from the output. Specify your keyspace's with --replication.");
  }
  return std::move(ring);
}

Replication make_default_replication(const Ring& ring) {
  Replication replication;
  for (const RingNode& node : ring.nodes) {
    if (node.has_ranges())
      replication.per_dc[node.dc] = std::min(3, replication.get_dc_factor(node.dc) + 1);
  }
  return replication;
}

}  // namespace

std::vector<FlagDefinition> get_ring_input_flags() {
  return {
      {"replication", "MAP",
       "The keyspace's CQL replication map (default: inferred from the file, or RF 3)"},
      {"partitioner", "NAME",
       "murmur3, random, byte-ordered or order-preserving (inferred from the tokens)"},
      {"topology-file", "FILE", "Take locations from a cassandra-topology.properties"},
      {"infer-locations", "", "Take locations from addresses, as RackInferringSnitch does"},
  };
}

RingInput read_ring(const std::string& file, const Arguments& arguments) {
  std::optional<Replication> replication;
  Ring ring = is_cluster_file(file) ? read_cluster_ring(file, arguments, replication)
                                    : read_nodetool_ring(file, arguments, replication);
  if (arguments.has_flag("replication")) {
    replication = read_replication_flag(ring, arguments);
  } else if (!replication) {
    replication = make_default_replication(ring);
    ring.notes.emplace_back(
        "The replication is assumed. Specify your keyspace's with --replication.");
  }
  return {std::move(ring), std::move(*replication)};
}

}  // namespace faultline
