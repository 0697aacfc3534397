#include "runner/artifacts/attribution.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/bytes.h"
#include "topology/placement.h"
#include "topology/quorum.h"

namespace faultline {
namespace {

using internode::Verb;
using ExchangeList = std::vector<const MessageExchange*>;

constexpr std::size_t max_trace_messages = 120;
// The relay may observe an unawaited write after the client has received its response.
constexpr Duration relay_lag = 50ms;

Time get_end_time(const Operation& op) {
  return std::min(op.completion_time, op.invocation_time + max_request_duration);
}

// Returns the other operations with the key and coordinator of `op` that overlap it or start within
// `lag` after it.
std::vector<const Operation*> find_concurrent_operations(const History& history,
                                                         const Operation& op, Duration lag) {
  std::vector<const Operation*> found;
  for (auto other =
           std::ranges::lower_bound(history.operations, op.invocation_time - max_request_duration,
                                    {}, &Operation::invocation_time);
       other != history.operations.end() && other->invocation_time < get_end_time(op) + lag;
       ++other) {
    if (other->key == op.key && other->node == op.node && other->index != op.index &&
        get_end_time(*other) > op.invocation_time) {
      found.push_back(&*other);
    }
  }
  return found;
}

const Layout& get_layout_at(const History& history, Time time) {
  const Layout* layout = &history.setup.layout;
  for (const NemesisOperation& action : history.actions) {
    if (!action.layout.empty() && action.start_time <= time) layout = &action.layout;
  }
  return *layout;
}

class MessageAttributor {
 public:
  MessageAttributor(const History& history, const std::vector<const Operation*>& ops)
      : history_(history), ops_(ops) {}

  void attribute_operation(const Operation& op, const std::vector<MessageExchange>& exchanges) {
    ExchangeList attributed;
    if (is_non_lwt_write(op)) attributed = find_write_exchanges(op, exchanges);
    const bool is_exact = !attributed.empty();
    NodeIds senders{op.node};
    for (const MessageExchange& exchange : exchanges) {
      const TracedMessage& request = exchange.request.message;
      if (exchange.verb == Verb::hint || request.send_time < op.invocation_time ||
          request.send_time > get_end_time(op) || std::ranges::count(senders, request.from) == 0) {
        continue;
      }
      const internode::MessageKind kind = get_message_kind(exchange.verb);
      const bool is_for_reads =
          kind == internode::MessageKind::read || kind == internode::MessageKind::read_repair;
      const bool is_plain_read = op.is_read() && !is_serial(op.level);
      if (is_plain_read && !is_for_reads) continue;
      if (is_non_lwt_write(op) && (is_for_reads || exchange.verb == Verb::write)) continue;
      if (exchange.verb == Verb::counter) senders.push_back(request.to);
      attributed.push_back(&exchange);
    }
    for (const MessageExchange* exchange : attributed)
      operation_by_exchange_.emplace(exchange, &op);
    if (!is_exact && !attributed.empty()) record_ambiguous_operations(op, 0s);
  }

  // Adds the hints and read repairs that carried the witness's writes: for each destination, the
  // last dropped one and the first delivered one.
  void attribute_deliveries(const std::vector<MessageExchange>& exchanges) {
    std::map<std::tuple<NodeId, std::vector<std::uint64_t>, bool>, const MessageExchange*> chosen;
    for (const MessageExchange& exchange : exchanges) {
      if (exchange.verb != Verb::hint && exchange.verb != Verb::read_repair) continue;
      const TracedMessage& request = exchange.request.message;
      const std::vector<std::uint64_t> writes = find_carried_writes(exchange.request.payload);
      if (writes.empty()) continue;
      const MessageExchange*& selected =
          chosen[{request.to, writes, request.arrival_time.has_value()}];
      if (selected == nullptr || !request.arrival_time) selected = &exchange;
    }
    for (const auto& [route, exchange] : chosen) operation_by_exchange_.emplace(exchange, nullptr);
  }

  MessageTrace build_trace() {
    for (const auto& [exchange, op] : operation_by_exchange_) {
      add_message(exchange->request, op);
      // A write that was forwarded within a remote datacenter is acknowledged to its coordinator.
      const auto reply = std::ranges::find_if(
          exchange->replies,
          [&, &exchange = exchange, &op = op](const MessageExchange::CapturedMessage& sent) {
            const bool is_forwarded = op != nullptr && is_non_lwt_write(*op);
            return sent.message.to == (is_forwarded ? op->node : exchange->request.message.from);
          });
      if (reply != exchange->replies.end()) add_message(*reply, op);
    }
    std::ranges::sort(trace_.messages, {}, [](const TracedMessage& message) {
      return std::tie(message.send_time, message.is_reply, message.from, message.to, message.verb,
                      message.op);
    });
    if (trace_.messages.size() > max_trace_messages) {
      trace_.omitted_count = trace_.messages.size() - max_trace_messages;
      trace_.messages.resize(max_trace_messages);
    } else {
      find_replicas();
    }
    trace_.concurrent_ops.assign(ambiguous_operations_.begin(), ambiguous_operations_.end());
    return std::move(trace_);
  }

 private:
  bool is_non_lwt_write(const Operation& op) const { return is_plain_write(op, history_.setup); }

  bool contains_value(std::string_view payload, const Operation& op) const {
    return is_non_lwt_write(op) && op.value != no_value &&
           payload.find(to_bytes(op.value)) != std::string_view::npos;
  }

  ExchangeList find_write_exchanges(const Operation& op,
                                    const std::vector<MessageExchange>& exchanges) {
    const auto filter_writes = [&](const auto& predicate) {
      ExchangeList found;
      for (const MessageExchange& exchange : exchanges) {
        const MessageExchange::CapturedMessage& request = exchange.request;
        if (exchange.verb == Verb::write && request.message.send_time >= op.invocation_time &&
            predicate(request)) {
          found.push_back(&exchange);
        }
      }
      return found;
    };
    ExchangeList attributed =
        filter_writes([&](const auto& sent) { return contains_value(sent.payload, op); });
    if (!attributed.empty()) return attributed;

    // `op` has no value to match. Take the first write from its coordinator that belongs to no
    // other operation, and all writes with the same payload prefix; a server may append forwarding
    // addresses.
    const auto others = find_concurrent_operations(history_, op, relay_lag);
    attributed = filter_writes([&](const MessageExchange::CapturedMessage& sent) {
      return sent.message.from == op.node &&
             sent.message.send_time <= get_end_time(op) + relay_lag &&
             std::ranges::none_of(
                 others, [&](auto* other) { return contains_value(sent.payload, *other); });
    });
    if (attributed.empty()) return attributed;
    std::string_view bytes = attributed.front()->request.payload;
    for (const MessageExchange& exchange : exchanges) {
      const std::string& payload = exchange.request.payload;
      if (exchange.verb == Verb::write && bytes.starts_with(payload)) bytes = payload;
    }
    payload_by_write_[op.index] = bytes;
    record_ambiguous_operations(op, relay_lag);
    return filter_writes([&](const auto& sent) { return sent.payload.starts_with(bytes); });
  }

  void record_ambiguous_operations(const Operation& op, Duration lag) {
    for (const Operation* other : find_concurrent_operations(history_, op, lag)) {
      const bool is_distinguishable = is_non_lwt_write(*other)
                                          ? other->value != no_value || op.is_read()
                                          : other->is_read() && is_non_lwt_write(op);
      if (!is_distinguishable) ambiguous_operations_.insert(other->index);
    }
  }

  std::vector<std::uint64_t> find_carried_writes(std::string_view payload) const {
    std::vector<std::uint64_t> writes;
    for (const Operation* op : ops_) {
      const auto bytes = payload_by_write_.find(op->index);
      if (contains_value(payload, *op) ||
          (bytes != payload_by_write_.end() && payload.starts_with(bytes->second))) {
        writes.push_back(op->index);
      }
    }
    return writes;
  }

  void add_message(const MessageExchange::CapturedMessage& sent, const Operation* op) {
    TracedMessage& message = trace_.messages.emplace_back(sent.message);
    if (op != nullptr) message.op = op->index;
    message.carried_writes = find_carried_writes(sent.payload);
  }

  void find_replicas() {
    const Operation& first = *ops_.front();
    const Layout& layout = get_layout_at(history_, first.invocation_time);
    // An operation with arguments may access partitions or tables other than its key's.
    const auto has_other_replicas = [&](const Operation* op) {
      return op->key != first.key || op->arguments != 0 || op->node >= layout.size() ||
             get_layout_at(history_, get_end_time(*op)) != layout;
    };
    if (std::ranges::any_of(ops_, has_other_replicas)) return;
    const Replication replication =
        parse_replication(history_.setup.replication, history_.setup.layout);
    const Placement placement(layout, replication);
    const auto replicas = placement.get_replicas(compute_murmur3_token(format_key(first.key)));
    trace_.replicas.assign(replicas.begin(), replicas.end());
    std::ranges::sort(trace_.replicas);
    for (const Operation* op : ops_) {
      if (!op->is_read() || !op->is_ok() || is_serial(op->level) ||
          op->level == ConsistencyLevel::node_local)
        continue;
      find_responders(*op, get_block_for(make_requirement(op->level, layout[op->node].dc, layout,
                                                          replication, replicas)));
    }
  }

  // A coordinator reads its local replica without a message, so one response appears to be missing.
  void find_responders(const Operation& read, std::size_t required_count) {
    std::set<NodeId> responders;
    for (const TracedMessage& message : trace_.messages) {
      if (message.op == read.index && message.verb == get_name(Verb::read_reply) &&
          message.arrival_time.value_or(Time::max()) <= read.completion_time) {
        responders.insert(message.from);
      }
    }
    if (responders.size() < required_count && std::ranges::count(trace_.replicas, read.node) > 0)
      responders.insert(read.node);
    if (!responders.empty())
      trace_.responders[read.index].assign(responders.begin(), responders.end());
  }

  const History& history_;
  const std::vector<const Operation*>& ops_;
  std::map<const MessageExchange*, const Operation*> operation_by_exchange_;  // null for a delivery
  std::map<std::uint64_t, std::string_view> payload_by_write_;  // of each write that has no value
  std::set<std::uint64_t> ambiguous_operations_;
  MessageTrace trace_;
};

}  // namespace

bool may_belong_to(const ObservedMessage& request, const Operation& op) {
  const bool may_be_late = request.verb == Verb::hint || request.verb == Verb::read_repair;
  const Time end =
      request.verb == Verb::write ? op.invocation_time + max_request_duration : get_end_time(op);
  return request.send_time >= op.invocation_time && (may_be_late || request.send_time <= end);
}

MessageTrace attribute_messages(
    const History& history, const std::vector<const Operation*>& ops,
    const std::function<const std::vector<MessageExchange>&(Key)>& get_exchanges) {
  MessageAttributor attribution(history, ops);
  for (const Operation* op : ops) attribution.attribute_operation(*op, get_exchanges(op->key));
  for (const Operation* op : ops) attribution.attribute_deliveries(get_exchanges(op->key));
  return attribution.build_trace();
}

}  // namespace faultline
