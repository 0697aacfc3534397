#include "topology/ring/change.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "topology/layout.h"
#include "topology/ring/address.h"
#include "topology/ring/allocator.h"

namespace faultline {
namespace {

constexpr int max_tokens = 1536;  // Cassandra's limit on num_tokens
// Below this token count, adding one node at a time cannot keep a ring balanced.
constexpr std::size_t min_tokens_for_sequential_balance = 8;

struct NamedOption {
  std::string_view name;
};
constexpr std::array<NamedOption, 5> part_names{
    {{"dc"}, {"rack"}, {"token"}, {"tokens"}, {"num-tokens"}}};
constexpr std::array<NamedOption, 2> token_rules{{{"balanced"}, {"random"}}};

struct NewNodeSpec {
  RingNode node{.state = RingNodeState::added};
  bool uses_random_tokens = false;
  std::optional<int> token_count;
};

NewNodeSpec parse_new_node_spec(std::string_view description, Partitioner partitioner) {
  NewNodeSpec spec;
  for (const std::string& part : split_text(description, ',')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos) {
      if (!spec.node.address.empty()) throw InputError(fmt::format("'{}' is not KEY=VALUE", part));
      spec.node.address = part;
      continue;
    }
    const std::string_view key =
        find_by_name(part_names, "key", trim_whitespace(part.substr(0, equals))).name;
    const std::string value(trim_whitespace(part.substr(equals + 1)));
    if (key == "dc") spec.node.dc = value;
    if (key == "rack") spec.node.rack = value;
    if (key == "token") spec.node.tokens.push_back(parse_token(partitioner, value));
    if (key == "tokens")
      spec.uses_random_tokens = find_by_name(token_rules, "rule", value).name == "random";
    if (key == "num-tokens") spec.token_count = parse_integer(value, 1, max_tokens);
  }
  return spec;
}

std::vector<RingNode*> find_nodes_by_address(Ring& ring, std::string_view text) {
  const NodeAddress address(text);
  std::vector<RingNode*> found;
  for (RingNode& node : ring.nodes) {
    if (node.state != RingNodeState::removed && NodeAddress(node.address).is_same_endpoint(address))
      found.push_back(&node);
  }
  return found;
}

// A new datacenter must be in the replication map, so that a typo does not create one.
void resolve_datacenter(RingNode& node, const Ring& ring, const Replication& replication) {
  std::vector<std::string> valid_names = list_datacenters(get_node_locations(ring));
  if (node.dc.empty() && valid_names.size() == 1) node.dc = valid_names.front();
  if (node.dc.empty())
    throw InputError("specify the datacenter: dc=" + join_text(valid_names, " or dc="));
  if (replication.get_dc_factor(node.dc) == 0 && !contains(valid_names, node.dc)) {
    throw InputError(format_unknown_name_error("datacenter", node.dc, valid_names) +
                     " (a new one has to be in the replication map)");
  }
}

// Sets the rack and token count that `spec` omits from the other nodes of its datacenter.
void apply_datacenter_defaults(NewNodeSpec& spec, const Ring& ring) {
  std::map<std::string, int> rack_sizes;
  std::vector<std::size_t> counts;
  for (const RingNode& other : ring.nodes) {
    if (other.dc != spec.node.dc) continue;
    rack_sizes[other.rack] += other.has_future_ranges() ? 1 : 0;
    counts.push_back(other.tokens.size());
  }
  if (counts.empty()) {
    rack_sizes["rack1"] = 0;
    counts.push_back(ring.nodes.front().tokens.size());
  }
  if (spec.node.rack.empty()) {
    spec.node.rack =
        std::ranges::min_element(rack_sizes, {}, [](auto& rack) { return rack.second; })->first;
  }
  std::ranges::sort(counts);
  if (!spec.token_count)
    spec.token_count = std::min<std::size_t>(counts[counts.size() / 2], max_tokens);
}

// Inferred tokens include those of any nodes without replicas, which inflate some nodes' counts.
void check_token_counts_are_known(const Ring& ring) {
  if (ring.token_source != TokenSource::inferred) return;
  std::map<std::string_view, std::size_t> token_counts;  // by datacenter
  for (const RingNode& node : ring.nodes) {
    if (token_counts.try_emplace(node.dc, node.tokens.size()).first->second == node.tokens.size()) {
      continue;
    }
    throw InputError(
        "this `nodetool describering` output does not report how many tokens each node has; give "
        "the "
        "output of `nodetool ring`");
  }
}

// Returns whether the node's tokens were allocated for balance.
bool add_node(Ring& ring, std::string_view description, const Replication& replication,
              Random& random) {
  if (ring.nodes.size() >= Ring::max_nodes)
    throw InputError("the limit is " + format_count(Ring::max_nodes, "node"));
  NewNodeSpec spec = parse_new_node_spec(description, ring.partitioner);
  if (spec.node.address.empty()) {
    const auto added = std::ranges::count(ring.nodes, RingNodeState::added, &RingNode::state);
    spec.node.address = fmt::format("new-{}", added + 1);
  }
  if (!find_nodes_by_address(ring, spec.node.address).empty()) {
    throw InputError(fmt::format("{} is in the ring already", spec.node.address));
  }
  resolve_datacenter(spec.node, ring, replication);
  apply_datacenter_defaults(spec, ring);
  ring.nodes.push_back(spec.node);
  if (!spec.node.tokens.empty()) return false;

  if (!is_hash_partitioner(ring.partitioner)) {
    throw InputError(
        "an ordered partitioner needs tokens that match the keys; specify token=TOKEN");
  }
  const NodeId node = ring.nodes.size() - 1;
  assign_random_tokens(ring, node, *spec.token_count, random);
  if (!spec.uses_random_tokens) balance_tokens(ring, replication, {node}, random);
  return !spec.uses_random_tokens;
}

}  // namespace

void add_nodes(Ring& ring, const std::vector<std::string>& descriptions,
               const Replication& replication, Random& random) {
  if (!descriptions.empty()) check_token_counts_are_known(ring);
  const bool by_dc = replication.strategy == ReplicationStrategy::network_topology;
  std::map<std::string, NodeIds> jointly_balanced;  // by datacenter, if the strategy has any
  for (const std::string& description : descriptions) {
    if (!add_node(ring, description, replication, random)) continue;
    const RingNode& added = ring.nodes.back();
    if (added.tokens.size() < min_tokens_for_sequential_balance) {
      jointly_balanced[by_dc ? added.dc : ""].push_back(ring.nodes.size() - 1);
    }
  }
  for (const auto& [dc, nodes] : jointly_balanced) balance_tokens(ring, replication, nodes, random);
}

void remove_node(Ring& ring, std::string_view address) {
  const std::vector<RingNode*> found = find_nodes_by_address(ring, address);
  if (found.size() > 1)
    throw InputError(fmt::format("several nodes are at {}; add the port", address));
  if (found.empty()) {
    std::vector<std::string> valid_names;
    for (const RingNode& node : ring.nodes) {
      if (node.state != RingNodeState::removed) valid_names.push_back(node.address);
    }
    const auto suggestion = find_nearest_name(address, valid_names);
    throw InputError(fmt::format("{} is not in the ring{}", address,
                                 suggestion ? fmt::format("; did you mean {}?", *suggestion) : ""));
  }
  found.front()->state = RingNodeState::removed;
}

}  // namespace faultline
