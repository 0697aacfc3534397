#include <algorithm>

#include <fmt/core.h>

#include "nemesis/injection_factories.h"
#include "topology/layout.h"

namespace faultline {
namespace {

// During partial recovery the links are slow, as after TCP backoff. Replicas diverge most at that
// point, and the delay widens each race between a client and the messages that reconcile them.
FaultInjection make_partition_injection(const InjectionContext& context, std::string description,
                                        NodeIds nodes, std::vector<LinkRule> rules) {
  FaultInjection injection = make_link_injection(context.injector, "partition",
                                                 std::move(description), std::move(nodes), rules);
  if (!context.can_delay_messages) return injection;
  const std::chrono::milliseconds delay(context.random.next_between(5, 50));
  for (LinkRule& rule : rules) {
    rule.loss_percent = 0;
    rule.delay = delay;
  }
  injection.recover_partially =
      make_link_injection(context.injector, "partition", "", {}, std::move(rules)).inject;
  injection.recovery_description =
      "the partitioned links are restored, with a delay of " + format_duration(delay);
  return injection;
}

FaultInjection make_two_sided_partition(const InjectionContext& context, const NodeIds& side,
                                        const NodeIds& other_side) {
  return make_partition_injection(
      context,
      fmt::format("{} partitioned from {}", format_node_list(side), format_node_list(other_side)),
      side, {{.from = side, .to = other_side}, {.from = other_side, .to = side}});
}

FaultInjection make_isolating_partition(const InjectionContext& context, const NodeIds& side) {
  return make_two_sided_partition(context, side,
                                  exclude_nodes(context.injector.get_members(), side));
}

FaultInjection generate_single_node_partition(const InjectionContext& context) {
  return make_isolating_partition(context, context.sample_members(1));
}

FaultInjection generate_halves_partition(const InjectionContext& context) {
  return make_isolating_partition(
      context, context.sample_members(context.injector.get_members().size() / 2));
}

FaultInjection generate_bridge_partition(const InjectionContext& context) {
  const NodeIds nodes = context.shuffle_members();
  const auto middle = nodes.begin() + std::ssize(nodes) / 2;
  FaultInjection injection =
      make_two_sided_partition(context, {nodes.begin(), middle}, {middle + 1, nodes.end()});
  injection.description += fmt::format("; {} reaches both sides", format_node_name(*middle));
  return injection;
}

FaultInjection generate_ring_partition(const InjectionContext& context) {
  const NodeIds nodes = context.shuffle_members();
  const std::size_t count = nodes.size();
  const std::size_t neighbor_count = compute_majority(count) / 2;  // on each side of a node
  std::vector<LinkRule> rules;
  for (std::size_t i = 0; i < count; ++i) {
    rules.push_back({.from = {nodes[i]}});
    for (std::size_t step = neighbor_count + 1; step + neighbor_count < count; ++step) {
      rules.back().to.push_back(nodes[(i + step) % count]);
    }
  }
  return make_partition_injection(context, "each node reaches only its neighbors in a ring",
                                  context.injector.get_members(), std::move(rules));
}

FaultInjection generate_one_way_partition(const InjectionContext& context) {
  const NodeIds node = context.sample_members(1);
  LinkRule rule{.from = node, .to = exclude_nodes(context.injector.get_members(), node)};
  if (context.random.next_bool(1, 2)) std::swap(rule.from, rule.to);
  return make_partition_injection(
      context,
      fmt::format("all messages from {} to {} are dropped", format_node_list(rule.from),
                  format_node_list(rule.to)),
      node, {rule});
}

NodeIds get_nodes_in_same_datacenter(const InjectionContext& context, NodeId node) {
  const Layout& layout = context.injector.get_target().get_layout();
  return list_nodes_in_dc(layout, layout[node].dc);
}

FaultInjection generate_datacenter_partition(const InjectionContext& context) {
  return make_isolating_partition(
      context, get_nodes_in_same_datacenter(context, context.sample_members(1).front()));
}

FaultInjection generate_intra_datacenter_partition(const InjectionContext& context) {
  const NodeIds nodes = context.shuffle_members();
  const NodeId node = *std::ranges::max_element(nodes, {}, [&](NodeId member) {
    return get_nodes_in_same_datacenter(context, member).size() > 1;
  });
  return make_two_sided_partition(
      context, {node}, exclude_nodes(get_nodes_in_same_datacenter(context, node), {node}));
}

}  // namespace

Fault make_partition_fault() {
  return {
      "partition",
      "Drops every message on some links between nodes",
      Capability::partition,
      {{"one", "Partitions one node from all others", generate_single_node_partition, {2}},
       {"halves", "Partitions the nodes into two random halves", generate_halves_partition, {2}},
       {"bridge", "Two halves, with one node that reaches both", generate_bridge_partition, {3}},
       {"ring", "Each node reaches a different majority", generate_ring_partition, {4}},
       {"one-way",
        "Drops all inbound or all outbound messages of one node",
        generate_one_way_partition,
        {2}},
       {"dc", "Partitions one datacenter from the others", generate_datacenter_partition, {2, 2}},
       {"own-dc",
        "Partitions one node from its own datacenter only",
        generate_intra_datacenter_partition,
        {3, 2}}}};
}

}  // namespace faultline
