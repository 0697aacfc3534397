#include <fmt/core.h>

#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

// Applies `outbound_rule` to all traffic to and from one random node.
FaultInjection make_node_link_injection(const InjectionContext& context, LinkRule outbound_rule,
                                        std::string_view effect) {
  const NodeIds node = context.sample_members(1);
  outbound_rule.from = node;
  outbound_rule.to = exclude_nodes(context.injector.get_members(), node);
  LinkRule inbound_rule = outbound_rule;
  std::swap(inbound_rule.from, inbound_rule.to);
  return make_link_injection(context.injector, "packet",
                             fmt::format("the links of {} {}", format_node_list(node), effect),
                             node, {outbound_rule, inbound_rule});
}

FaultInjection generate_packet_delay(const InjectionContext& context) {
  const std::chrono::milliseconds delay(25 << context.random.next_below(7));
  return make_node_link_injection(
      context, {.loss_percent = 0, .delay = delay, .jitter = delay / 2},
      "delay each message by " + format_duration(delay) + " plus jitter");
}

FaultInjection generate_packet_loss(const InjectionContext& context) {
  const auto percent = static_cast<int>(context.random.next_between(1, 5) * 10);
  return make_node_link_injection(context, {.loss_percent = percent},
                                  fmt::format("lose {}% of messages", percent));
}

FaultInjection generate_bandwidth_limit(const InjectionContext& context) {
  const std::uint64_t kilobytes = 1U << context.random.next_between(1, 4);
  return make_node_link_injection(context,
                                  {.loss_percent = 0, .bytes_per_second = kilobytes * 1000},
                                  fmt::format("are limited to {} kB/s", kilobytes));
}

}  // namespace

Fault make_packet_fault() {
  return {"packet",
          "Degrades the links of one node",
          Capability::message_rules,
          {{"delay",
            "Delays messages by 25 ms to 1.6 s, with jitter",
            generate_packet_delay,
            {.node_count = 2}},
           {"loss", "10% to 50% of messages are lost", generate_packet_loss, {.node_count = 2}},
           {"slow",
            "Limits bandwidth to 2 to 16 kB/s, so that queues build up",
            generate_bandwidth_limit,
            {.node_count = 2}}}};
}

}  // namespace faultline
