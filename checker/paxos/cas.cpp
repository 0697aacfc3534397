#include "checker/paxos/cas.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "checker/cells/phantoms.h"
#include "checker/evidence/witness_format.h"
#include "checker/linear/linearizability.h"
#include "checker/paxos/serial_order.h"
#include "history/items.h"

namespace faultline {
namespace {

// For a history that repeats a value, which no run makes.
constexpr Budget search_budget{.max_steps = 100'000'000};

class CasChecker {
 public:
  CasChecker(CheckContext& context, KeyOperations operations)
      : context_(context), history_(context.history), serial_order_(context, operations) {
    register_.initial = no_value;
    for (const Operation* op : operations) {
      if (!op->is_read()) writers_[get_written_value(*op)] = op;
    }
    for (const Operation* op : operations) add_operation(*op);
  }

  void run_check() {
    const WitnessFormatOptions format_options{
        .format_op =
            [this](std::size_t index) { return fmt::format("op {}", checked_[index]->index); },
        .format_value = format_value};
    for (int round = 0; round <= SerialOrder::max_rechecks; ++round) {
      const linear::LinearizabilityResult result =
          linear::check_linearizability(register_, search_budget);
      if (result.verdict == Verdict::unknown) {
        context_.collector.mark_inconclusive(
            result.reason, fmt::format("The search for an order of {} ran out of its budget.",
                                       format_key(checked_.front()->key)));
      }
      if (result.verdict != Verdict::invalid) return;
      const SerialViolation violation = make_violation(
          anomaly::non_linearizable, linear::make_witness(register_, result, format_options));
      const Cause* cause = violation.justification.cause;
      if (round == 0 || cause == nullptr) serial_order_.report_violation(violation);
      if (cause == nullptr || cause == &cause::local_levels || !relax_last_operation(result.ops))
        return;
    }
  }

 private:
  std::int64_t get_argument(const Operation& op, std::size_t index) const {
    const ItemSpan arguments = history_.get_arguments(op);
    return index < arguments.size() ? arguments[index] : no_value;
  }
  std::int64_t get_written_value(const Operation& op) const {
    return op.function == OperationFunction::cas ? get_argument(op, 1) : op.value;
  }

  SerialViolation make_violation(const AnomalyKind& kind, Witness witness) {
    SerialViolation violation = SerialOrder::make_violation(kind, std::move(witness), checked_);
    for (const Operation* op : violation.operations) {
      const bool only_reads = op->is_read() || op->outcome == Outcome::fail;
      const auto writer = writers_.find(only_reads ? op->value : get_argument(*op, 0));
      if (writer != writers_.end()) violation.observations.push_back({op, writer->second});
    }
    serial_order_.justify_violation(violation);
    return violation;
  }

  // Relaxes the last of `indexes` that still constrains the order, so that it no longer does.
  // Returns false if all are already relaxed.
  bool relax_last_operation(std::vector<std::size_t> indexes) {
    std::ranges::sort(indexes, std::greater());
    for (const std::size_t index : indexes) {
      linear::RegisterOperation& step = register_.ops[index];
      if (step.action == linear::RegisterAction::read) {
        if (step.outcome == Outcome::fail) continue;
        step.outcome = Outcome::fail;
        return true;
      } else if (step.action != linear::RegisterAction::write || step.end != unbounded) {
        step = {step.begin, unbounded, step.value, 0, linear::RegisterAction::write, Outcome::info};
        return true;
      }
    }
    return false;
  }

  void add_operation(const Operation& op) {
    const bool is_decided = serial_order_.is_decided(op);
    if (!is_decided && (op.is_read() || op.outcome == Outcome::fail)) return;
    linear::RegisterOperation step{
        .begin = op.index, .end = serial_order_.get_deadline(op), .value = op.value};
    if (op.is_read() || op.outcome == Outcome::fail) {
      if (!has_source(op, op.value)) return;
      if (!op.is_read() && op.value == get_argument(op, 0)) report_wrong_rejection(op);
    } else {
      step.action = op.function == OperationFunction::cas ? linear::RegisterAction::cas
                                                          : linear::RegisterAction::write;
      step.expected = get_argument(op, 0);
      step.value = get_written_value(op);
      step.outcome = op.outcome;
      // The write still took effect.
      if (op.is_ok() && !has_source(op, step.expected)) step.action = linear::RegisterAction::write;
    }
    if (is_decided && has_written_) context_.collector.mark_tested(anomaly::non_linearizable);
    register_.ops.push_back(step);
    checked_.push_back(&op);
    if (op.is_ok() && step.action == linear::RegisterAction::cas) check_fork(op, step.expected);
    has_written_ |= step.action != linear::RegisterAction::read;
  }

  bool has_source(const Operation& op, std::int64_t seen) {
    context_.collector.mark_tested(anomaly::phantom);
    if (seen == no_value) return true;
    const auto writer = writers_.find(seen);
    return check_source(context_, op, seen, writer == writers_.end() ? nullptr : writer->second);
  }

  void report_wrong_rejection(const Operation& op) {
    context_.collector.add_anomaly({anomaly::non_linearizable, nullptr, op.key}, [&] {
      return Witness{
          {op.index},
          fmt::format("On {}, {} was not applied, although it found the {} it expected.",
                      format_key(op.key), format_operation(history_, op), format_value(op.value))};
    });
  }

  void check_fork(const Operation& op, std::int64_t replaced) {
    if (!replacers_.empty()) context_.collector.mark_tested(anomaly::lost_update);
    const auto [previous, is_first] = replacers_.try_emplace(replaced, checked_.size() - 1);
    if (is_first) return;
    serial_order_.report_violation(make_violation(
        anomaly::lost_update, {{previous->second, checked_.size() - 1},
                               fmt::format("{} and {} were both applied.",
                                           format_operation(history_, *checked_[previous->second]),
                                           format_operation(history_, op))}));
  }

  CheckContext& context_;
  const History& history_;
  SerialOrder serial_order_;
  linear::RegisterHistory register_;
  std::vector<const Operation*> checked_;  // parallel to `register_.ops`
  absl::flat_hash_map<std::int64_t, const Operation*> writers_;
  absl::flat_hash_map<std::int64_t, std::size_t> replacers_;  // by the value they replaced
  bool has_written_ = false;
};

}  // namespace

void check_cas(CheckContext& context) {
  context.for_each_key(
      [&](KeyOperations operations) { CasChecker(context, operations).run_check(); });
}

}  // namespace faultline
