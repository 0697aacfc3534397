#include <algorithm>

#include <catch2/catch.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "topology/layout.h"
#include "topology/nodetool/output.h"
#include "topology/ring/outages.h"

using namespace faultline;

namespace {

std::string_view extract_field(std::string_view text, std::string_view prefix, char terminator) {
  text.remove_prefix(text.find(prefix) + prefix.size());
  return text.substr(0, text.find(terminator));
}

void compare_ranges(const Ring& ring, const Ownership& ownership, const std::string& described) {
  std::size_t compared_count = 0;
  for (const std::string& line : split_text(described, '\n')) {
    if (!line.starts_with("TokenRange(")) continue;
    const RingToken end = parse_token(ring.partitioner, extract_field(line, "end_token:", ','));
    std::vector<std::string> replicas;
    for (const NodeId node : ownership.get_replicas(ownership.find_range_by_token(end)))
      replicas.push_back(ring.nodes[node].address);
    CHECK(join_text(replicas, ", ") == extract_field(line, " endpoints:[", ']'));
    ++compared_count;
  }
  CHECK(compared_count == ownership.get_range_count());
}

double sum_unavailable_ranges(const Ownership& ownership, const NodeIds& down,
                              ConsistencyLevel level, std::string_view dc) {
  NodeIds up = list_all_nodes(ownership.get_layout());
  std::erase_if(up, [&](NodeId node) { return std::ranges::count(down, node) > 0; });
  double unavailable = 0;
  for (std::size_t range = 0; range < ownership.get_range_count(); ++range) {
    const ReplicaRequirement quotas =
        make_requirement(level, dc, ownership.get_layout(), ownership.get_replication(),
                         ownership.get_replicas(range));
    if (!is_requirement_met(quotas, up)) unavailable += ownership.get_range_fraction(range);
  }
  return unavailable;
}

}  // namespace

TEST_CASE("real rings") {
  const auto directory =
      testing::get_source_directory() / "tests/data/rings" / GENERATE("uneven-racks", "two-racks");
  const Ring ring = parse_nodetool_output(read_file(directory / "ring.txt"), "ring.txt").ring;
  const std::vector<std::string> keyspaces =
      split_text(read_file(directory / "keyspaces.tsv"), '\n');
  for (const std::string& line : std::span(keyspaces).subspan(1)) {
    INFO(directory << " " << line);
    const std::vector<std::string> fields = split_text(line, '\t');
    const Ownership ownership(ring, parse_replication(fields[1], get_node_locations(ring)));
    compare_ranges(ring, ownership, read_file(directory / (fields[0] + ".describering.txt")));

    const AvailabilityCalculator calculator(ownership);
    for (const Outage& outage : list_single_outages(ownership)) {
      for (const ConsistencyLevel level :
           {ConsistencyLevel::one, ConsistencyLevel::local_quorum, ConsistencyLevel::quorum,
            ConsistencyLevel::each_quorum, ConsistencyLevel::all}) {
        for (const std::string& dc : calculator.get_client_dcs()) {
          CHECK(calculator.compute_unavailable_fraction(outage.remaining, level, dc) ==
                Approx(sum_unavailable_ranges(ownership, outage.nodes, level, dc)).margin(1e-9));
        }
      }
    }
  }
}
