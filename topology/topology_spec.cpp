#include "topology/topology_spec.h"

#include <cstdint>

#include <fmt/core.h>

#include "base/errors.h"
#include "base/text.h"
#include "topology/layout.h"

namespace faultline {
namespace {

int parse_unbounded_factor(std::string_view text) {
  if (text.find('/') != std::string_view::npos) {
    throw InputError(fmt::format("'{}' asks for transient replicas, which are not modelled", text));
  }
  return static_cast<int>(parse_integer(text, 0, INT32_MAX));
}

}  // namespace

TopologySpec make_topology_spec(const std::vector<std::pair<std::string, int>>& node_counts) {
  TopologySpec topology;
  for (const auto& [name, node_count] : node_counts) {
    topology.datacenters.push_back({name, {node_count}});
  }
  return topology;
}

TopologySpec parse_topology_spec(std::string_view text) {
  TopologySpec topology;
  const Layout layout = parse_topology(text);
  for (std::size_t node = 0; node < layout.size(); ++node) {
    const bool starts_dc = node == 0 || layout[node].dc != layout[node - 1].dc;
    if (starts_dc) topology.datacenters.push_back({.name = layout[node].dc});
    std::vector<int>& rack_sizes = topology.datacenters.back().rack_sizes;
    if (starts_dc || layout[node].rack != layout[node - 1].rack) rack_sizes.push_back(0);
    ++rack_sizes.back();
  }
  return topology;
}

Layout make_layout(const TopologySpec& topology, int tokens_per_node) {
  return parse_topology(format_topology_spec(topology), tokens_per_node);
}

std::string format_topology_spec(const TopologySpec& topology) {
  std::vector<std::string> parts;
  for (const auto& [name, rack_sizes] : topology.datacenters) {
    std::vector<std::string> sizes;
    sizes.reserve(rack_sizes.size());
    for (const int size : rack_sizes) sizes.push_back(std::to_string(size));
    parts.push_back(name + ":" + join_text(sizes, "+"));
  }
  return join_text(parts, ",");
}

ReplicationFactors parse_replication_factors(std::string_view text) try {
  if (text.find(':') == std::string_view::npos) return {.uniform = parse_unbounded_factor(text)};
  ReplicationFactors factors;
  for (const std::string& part : split_text(text, ',')) {
    const std::size_t colon = part.rfind(':');
    if (colon == std::string::npos) throw InputError(fmt::format("'{}' is not DC:COUNT", part));
    factors.per_dc.emplace_back(trim_whitespace(part.substr(0, colon)),
                                parse_unbounded_factor(part.substr(colon + 1)));
  }
  return factors;
} catch (const InputError& error) {
  throw InputError(fmt::format("replication factor '{}': {}", text, error.what()));
}

Replication make_replication(const ReplicationFactors& factors, const Layout& layout) {
  return parse_rf(format_replication_factors(factors), layout);
}

ReplicationFactors get_replication_factors(const Replication& replication) {
  if (replication.strategy != ReplicationStrategy::network_topology) {
    return {.uniform = replication.factor};
  }
  return {.per_dc = {replication.per_dc.begin(), replication.per_dc.end()}};
}

std::string format_replication_factors(const ReplicationFactors& factors) {
  if (factors.per_dc.empty()) return std::to_string(factors.uniform);
  std::vector<std::string> parts;
  parts.reserve(factors.per_dc.size());
  for (const auto& [dc, factor] : factors.per_dc) parts.push_back(fmt::format("{}:{}", dc, factor));
  return join_text(parts, ",");
}

}  // namespace faultline
