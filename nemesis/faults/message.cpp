#include <fmt/core.h>

#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

using internode::MessageKind;

// A fault on one message kind leaves a protocol incomplete, such as a proposal that is accepted and
// never committed.
FaultInjection generate_message_fault(const InjectionContext& context, MessageKind kind) {
  Random& random = context.random;
  const NodeIds& members = context.injector.get_members();
  LinkRule rule{.from = members, .to = members, .kinds = {kind}};
  NodeIds nodes = members;
  std::string scope_description;
  if (const std::uint64_t scope_index = random.next_below(3); scope_index < 2) {
    nodes = context.sample_members(1);
    (scope_index == 0 ? rule.from : rule.to) = nodes;
    scope_description = (scope_index == 0 ? " from " : " to ") + format_node_list(nodes);
  }

  std::string effect = "are dropped";
  if (const std::uint64_t effect_index = random.next_below(4); effect_index == 0) {
    rule.loss_percent = 0;
    rule.jitter = rule.delay = std::chrono::milliseconds(5 << random.next_below(9));
    effect = fmt::format("are delayed by {} to {}", format_duration(rule.delay),
                         format_duration(2 * rule.delay));
  } else if (effect_index == 1 || scope_description.empty()) {
    rule.loss_percent = 50;
    effect = "are dropped half the time";
  }
  return make_link_injection(
      context.injector, "message",
      fmt::format("{} messages{} {}", get_name(kind), scope_description, effect), nodes, {rule});
}

template <MessageKind MessageKind>
FaultVariant make_message_variant(std::string_view summary, bool is_always_sent = true) {
  return {
      get_name(MessageKind),
      summary,
      [](const InjectionContext& context) { return generate_message_fault(context, MessageKind); },
      {.node_count = 2},
      is_always_sent ? std::nullopt : std::optional(MessageKind)};
}

}  // namespace

Fault make_message_fault() {
  return {
      "message",
      "Drops or delays one kind of message between nodes",
      Capability::message_rules,
      {
          make_message_variant<MessageKind::paxos_propose>("Paxos proposals, after the promises",
                                                           false),
          make_message_variant<MessageKind::paxos_commit>(
              "Paxos commits, after a proposal was accepted", false),
          make_message_variant<MessageKind::paxos_prepare>("Paxos prepare requests", false),
          make_message_variant<MessageKind::write>("Writes to replicas"),
          make_message_variant<MessageKind::write_ack>("Replicas' acknowledgements"),
          make_message_variant<MessageKind::batchlog>("Batchlog writes", false),
          make_message_variant<MessageKind::counter>("Counter mutations sent to the leader", false),
          make_message_variant<MessageKind::read>("Reads from replicas"),
          make_message_variant<MessageKind::read_reply>("Replicas' responses to reads"),
          make_message_variant<MessageKind::read_repair>("The writes of read repair"),
          make_message_variant<MessageKind::hint>("Hints"),
          make_message_variant<MessageKind::gossip>("Gossip"),
      }};
}

}  // namespace faultline
