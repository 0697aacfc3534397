#include "runner/artifacts/tracing.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/container/flat_hash_map.h>

#include "runner/artifacts/attribution.h"

namespace faultline {
namespace {

constexpr std::size_t max_exchanges_per_key = 100'000;
constexpr std::size_t max_messages_per_step = 40;
constexpr std::size_t max_step_messages = 10'000;

// Cassandra has replies that we have no name for.
bool may_be_reply(internode::Verb verb) { return is_reply(verb) || get_name(verb) == "other"; }

TracedMessage to_traced_message(const ObservedMessage& message, bool as_reply) {
  const bool is_unnamed = as_reply && !is_reply(message.verb);
  return {.send_time = message.send_time,
          .arrival_time = message.arrival_time,
          .from = message.from,
          .to = message.to,
          .verb = std::string(is_unnamed ? "reply" : get_name(message.verb)),
          .is_reply = as_reply};
}

// Selects the spooled requests for the keys of some operations, and the replies to them.
class MessageFilter {
 public:
  void add_operation(const Operation& op) { keys_[op.key].ops.push_back(&op); }

  void filter_message(const SpooledMessage& message) {
    if (may_be_reply(message.verb)) {
      filter_reply(message);
      return;
    }
    const auto found = message.key ? keys_.find(*message.key) : keys_.end();
    if (found == keys_.end()) return;
    auto& [ops, exchanges] = found->second;
    const auto may_serve = [&](const Operation* op) { return may_belong_to(message, *op); };
    if (exchanges.size() == max_exchanges_per_key || std::ranges::none_of(ops, may_serve)) return;
    pending_requests_[{message.to, message.id}].emplace_back(*message.key, exchanges.size());
    exchanges.push_back(
        {.verb = message.verb,

         .request = {to_traced_message(message, false), std::string(message.payload)}});
  }

  const std::vector<MessageExchange>& get_exchanges(Key key) { return keys_[key].exchanges; }

 private:
  void filter_reply(const SpooledMessage& message) {
    const auto found = pending_requests_.find({message.from, message.id});
    if (found == pending_requests_.end()) return;
    for (const auto& [key, index] : found->second) {
      MessageExchange& exchange = keys_[key].exchanges[index];
      // A node reuses message IDs after a restart.
      if (message.send_time > exchange.request.message.send_time + max_request_duration) continue;
      exchange.replies.push_back({to_traced_message(message, true), std::string(message.payload)});
    }
  }

  struct KeyExchanges {
    std::vector<const Operation*> ops;
    std::vector<MessageExchange> exchanges;
  };
  absl::flat_hash_map<Key, KeyExchanges> keys_;
  // Keyed by the replying node and the request's message ID.
  absl::flat_hash_map<std::pair<NodeId, std::uint64_t>, std::vector<std::pair<Key, std::size_t>>>
      pending_requests_;
};

}  // namespace

std::vector<MessageTrace> trace_witnesses(const Result& result, const History& history,
                                          MessageSpool& spool) {
  std::map<std::vector<std::uint64_t>, std::vector<const Operation*>> witnesses;
  MessageFilter filter;
  for (const Anomaly& anomaly : result.anomalies) {
    for (const Witness& witness : anomaly.witnesses) {
      if (witnesses.contains(witness.ops)) continue;
      for (const std::uint64_t index : std::set(witness.ops.begin(), witness.ops.end())) {
        const Operation* op = history.find_operation(index);
        if (op == nullptr) continue;
        witnesses[witness.ops].push_back(op);
        filter.add_operation(*op);
      }
    }
  }
  if (witnesses.empty() ||
      !spool.for_each_message([&](const auto& message) { filter.filter_message(message); })) {
    return {};
  }
  std::vector<MessageTrace> traces;
  for (const auto& [indexes, ops] : witnesses) {
    traces.push_back(attribute_messages(
        history, ops, [&](Key key) -> auto& { return filter.get_exchanges(key); }));
    traces.back().ops = indexes;
  }
  return traces;
}

std::vector<MessageTrace> trace_steps(const Result& result, MessageSpool& spool) {
  std::span<const StepResult> steps = result.get_steps();
  std::vector<MessageTrace> traces;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const bool is_group = index + 1 < steps.size() && steps[index + 1].depth > steps[index].depth;
    if (!is_group && steps[index].execution_count > 0) traces.push_back({.step = index});
  }
  if (traces.empty()) return {};
  std::ranges::stable_sort(
      traces, {}, [&](const MessageTrace& trace) { return steps[*trace.step].start_time; });

  const std::size_t message_limit =
      std::clamp<std::size_t>(max_step_messages / traces.size(), 1, max_messages_per_step);
  auto first_open = traces.begin();
  const bool is_complete = spool.for_each_message([&](const SpooledMessage& message) {
    if (get_name(message.verb) == "other") return;
    while (first_open != traces.end() && steps[*first_open->step].end_time <= message.send_time)
      ++first_open;
    for (auto trace = first_open;
         trace != traces.end() && steps[*trace->step].start_time <= message.send_time; ++trace) {
      if (steps[*trace->step].end_time <= message.send_time) continue;
      if (trace->messages.size() < message_limit) {
        trace->messages.push_back(to_traced_message(message, is_reply(message.verb)));
      } else {
        ++trace->omitted_count;
      }
    }
  });
  std::erase_if(traces,
                [&](const MessageTrace& trace) { return !is_complete || trace.messages.empty(); });
  return traces;
}

}  // namespace faultline
