#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/node.h"

namespace faultline {

enum class ReplicationStrategy : std::uint8_t { simple, network_topology, old_network_topology };

// A keyspace's replication settings.
struct Replication {
  ReplicationStrategy strategy = ReplicationStrategy::network_topology;
  int factor = 0;                                  // for the strategies that ignore datacenters
  std::map<std::string, int, std::less<>> per_dc;  // for network_topology

  // Returns the configured replica count, even if the cluster has fewer nodes.
  int get_total_factor() const;
  // Returns the entry of `per_dc` for `dc`, or 0.
  int get_dc_factor(std::string_view dc) const;
  bool operator==(const Replication&) const = default;
};

// Parses `--rf`: `3` for every datacenter of `layout`, or `eu:3,us:2`. Throws InputError, also for
// an unknown datacenter or a factor above its node count.
Replication parse_rf(std::string_view text, const Layout& layout);

// Parses a CQL replication map, tolerating copy-and-paste artifacts. Throws InputError.
Replication parse_replication(std::string_view cql_map, const Layout& layout);

// The map for CREATE KEYSPACE.
std::string to_cql(const Replication& replication);

}  // namespace faultline
