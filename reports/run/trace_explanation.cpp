#include "reports/run/trace_explanation.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/contains.h"
#include "history/traced_verbs.h"

namespace faultline {
namespace {

bool is_hint(const TracedMessage& message) { return message.verb == traced_verb::hint; }

std::string format_operation_reference(const Operation& op) {
  std::string description(get_name(op.function));
  if (op.is_read() && op.is_final) description = "final read";
  if (!op.is_read() && op.value != no_value) description += fmt::format(" of {}", op.value);
  return fmt::format("the {} (op {})", description, op.index);
}

class TraceExplainer {
 public:
  TraceExplainer(const MessageTrace& trace, const History& history)
      : trace_(trace), setup_(history.setup) {
    for (const std::uint64_t index : std::set(trace.ops.begin(), trace.ops.end())) {
      if (const Operation* op = history.find_operation(index)) ops_.push_back(op);
    }
    for (const Operation* op : ops_) {
      if (trace.responders.contains(op->index)) last_read_ = op;
    }
  }

  std::vector<std::string> build_explanation() {
    for (const Operation* op : ops_) {
      if (const auto responders = trace_.responders.find(op->index);
          responders != trace_.responders.end()) {
        explain_read(*op, responders->second);
      } else if (!trace_.replicas.empty() && is_sent_to_replicas(*op)) {
        explain_write(*op);
      }
    }
    return std::move(sentences_);
  }

 private:
  template <class Predicate>
  const TracedMessage* find_message(Predicate predicate) const {
    const auto found = std::ranges::find_if(trace_.messages, predicate);
    return found == trace_.messages.end() ? nullptr : &*found;
  }

  // False for writes through Paxos or a counter leader, which only the diagram shows.
  bool is_sent_to_replicas(const Operation& op) const {
    return is_plain_write(op, setup_) && op.outcome != Outcome::fail &&
           find_message([&](const TracedMessage& message) {
             return message.op == op.index && !message.is_reply &&
                    message.verb != traced_verb::write;
           }) == nullptr;
  }

  void explain_read(const Operation& read, const NodeIds& nodes) {
    const bool is_coordinator_only = nodes == NodeIds{read.node};
    sentences_.push_back(fmt::format(
        "{} responded to {}{}.", format_node_list(nodes), format_operation_reference(read),
        is_coordinator_only ? " alone, from its local replica"
                            : ", which " + format_node_name(read.node) + " coordinated"));
  }

  void explain_write(const Operation& write) {
    std::map<std::string, NodeIds> missed;  // by the reason
    NodeIds repaired;
    for (const NodeId replica : trace_.replicas) {
      std::string explanation = replica == write.node ? "" : explain_missed_write(write, replica);
      if (explanation.empty()) continue;
      const TracedMessage* delivery = find_message([&](const TracedMessage& message) {
        return message.to == replica && message.arrival_time &&
               (is_hint(message) || message.verb == traced_verb::read_repair) &&
               contains(message.carried_writes, write.index);
      });
      if (delivery != nullptr) {
        const Time arrived = delivery->arrival_time.value_or(delivery->send_time);
        if (last_read_ == nullptr ||
            (arrived < last_read_->invocation_time && is_acknowledged(*delivery))) {
          repaired.push_back(replica);
          continue;
        }
        explanation +=
            fmt::format(". {} delivered it {}", is_hint(*delivery) ? "Hint replay" : "Read repair",
                        format_relative_time(arrived));
      }
      missed[explanation].push_back(replica);
    }
    for (const auto& [explanation, nodes] : missed) {
      sentences_.push_back(fmt::format("{} missed {}: {}.", format_node_list(nodes),
                                       format_operation_reference(write), explanation));
    }
    if (!repaired.empty()) {
      sentences_.push_back(fmt::format(
          "{} received {} late, by hint replay or read repair{}.", format_node_list(repaired),
          format_operation_reference(write),
          last_read_ == nullptr ? "" : fmt::format(", but before op {}", last_read_->index)));
    } else if (missed.empty() && write.is_ok()) {
      sentences_.push_back(
          fmt::format("Every replica received {}.", format_operation_reference(write)));
    }
  }

  // Returns why `replica` missed `write`, or an empty string if it received it in time.
  std::string explain_missed_write(const Operation& write, NodeId replica) const {
    const TracedMessage* sent = find_message([&](const TracedMessage& message) {
      return message.op == write.index && message.to == replica && !message.is_reply;
    });
    if (sent == nullptr) return "the mutation was never sent to it";
    if (!sent->arrival_time)
      return fmt::format("the mutation from {} was dropped", format_node_name(sent->from));
    const TracedMessage* ack = find_message([&](const TracedMessage& message) {
      return message.op == write.index && message.from == replica &&
             message.verb == traced_verb::write_ack;
    });
    if (is_after_read_began(write, *sent->arrival_time)) {
      return fmt::format("the mutation was still in flight when op {} began", last_read_->index);
    }
    if (ack == nullptr) return "the mutation arrived, but was never acknowledged";
    if (is_after_read_began(write, ack->send_time)) {
      return fmt::format("the mutation had arrived, but was not yet acknowledged when op {} began",
                         last_read_->index);
    }
    return "";
  }

  bool is_after_read_began(const Operation& write, Time time) const {
    return last_read_ != nullptr && write.invocation_time < last_read_->invocation_time &&
           time > last_read_->invocation_time;
  }

  // Whether `delivery` was acknowledged before the last read began.
  bool is_acknowledged(const TracedMessage& delivery) const {
    const std::string_view ack_verb =
        is_hint(delivery) ? traced_verb::hint_ack : traced_verb::read_repair_ack;
    return find_message([&](const TracedMessage& message) {
             return message.from == delivery.to && message.verb == ack_verb &&
                    message.send_time >= delivery.send_time &&
                    message.send_time <= last_read_->invocation_time;
           }) != nullptr;
  }

  std::string format_relative_time(Time time) const {
    return fmt::format("{} {} op {} began",
                       format_duration(abs(time - last_read_->invocation_time)),
                       time > last_read_->invocation_time ? "after" : "before", last_read_->index);
  }

  const MessageTrace& trace_;
  const TestMetadata& setup_;
  std::vector<const Operation*> ops_;
  const Operation* last_read_ = nullptr;
  std::vector<std::string> sentences_;
};

}  // namespace

std::vector<std::string> explain_trace(const MessageTrace& trace, const History& history) {
  return TraceExplainer(trace, history).build_explanation();
}

}  // namespace faultline
