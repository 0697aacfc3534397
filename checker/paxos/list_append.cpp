#include "checker/paxos/list_append.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "base/contains.h"
#include "checker/cells/phantoms.h"
#include "checker/paxos/serial_order.h"
#include "checker/txn/isolation.h"
#include "history/items.h"

namespace faultline {
namespace {

// Calls `visit` with the list and the elements of each of a transaction's `steps`.
template <class Visitor>
void for_each_step(ItemSpan steps, Visitor visit) {
  while (!steps.empty()) {
    const ItemSpan step = take_list(steps);
    if (step.size() < 3) continue;
    ItemSpan elements = step.subspan(2);
    if (elements.front() == no_value) elements = {};
    visit(step[1], elements.size() > 1 ? take_list(elements) : elements);
  }
}

// The elements that `read` returned for `list`.
ItemSpan get_elements(const History& history, const Operation& read, std::int64_t list) {
  ItemSpan found;
  for_each_step(history.get_results(read), [&](std::int64_t step_list, ItemSpan elements) {
    if (step_list == list) found = elements;
  });
  return found;
}

class ListAppendChecker {
 public:
  ListAppendChecker(CheckContext& context, KeyOperations operations)
      : context_(context), history_(context.history), serial_order_(context, operations) {
    for (const Operation* op : operations) {
      if (op->is_read()) continue;
      appends_.push_back(op);
      for_each_step(history_.get_arguments(*op), [&](std::int64_t list, ItemSpan elements) {
        for (const std::int64_t element : elements) appenders_[{list, element}] = op;
      });
    }
    for (const Operation* op : operations) {
      if (op->is_read() && op->is_ok() && has_sources(*op)) reads_.push_back(op);
    }
  }

  void run_check() {
    const WitnessFormatOptions format_options{.format_op = [this](std::size_t index) {
      return fmt::format("op {}", checked_[index]->index);
    }};
    for (int round = 0; round <= SerialOrder::max_rechecks; ++round) {
      CheckResult result =
          txn::check_isolation(make_transactions(), txn::strict_serializable, format_options);
      if (result.verdict == Verdict::unknown) {
        context_.collector.mark_inconclusive(result.reason,
                                             "An element was appended to a list twice.");
      }
      const std::size_t relaxed_count = relaxed_.size();
      bool is_final = false;
      for (Anomaly& anomaly : result.anomalies) {
        const Cause* cause = report_anomaly(anomaly, round == 0);
        is_final |= cause == nullptr || cause == &cause::local_levels;
      }
      if (is_final || relaxed_.size() == relaxed_count) return;
    }
  }

 private:
  // Reports the first witness that nothing allows or, if `reports_allowed`, else the first of all.
  const Cause* report_anomaly(Anomaly& anomaly, bool reports_allowed) {
    std::vector<SerialViolation> violations;
    for (Witness& witness : anomaly.witnesses) {
      witness.text += fmt::format(" Elle calls this {}.", anomaly.name);
      violations.push_back(make_violation(std::move(witness)));
      if (violations.back().justification.cause != nullptr) continue;
      serial_order_.report_violation(violations.back(), violations.size() == 1 ? anomaly.count : 1);
      return nullptr;
    }
    if (reports_allowed) serial_order_.report_violation(violations.front(), anomaly.count);
    return violations.front().justification.cause;
  }

  SerialViolation make_violation(Witness witness) {
    SerialViolation violation =
        SerialOrder::make_violation(anomaly::cycle, std::move(witness), checked_);
    relax_last_operation(violation.operations);
    add_ordering_reads(violation);
    add_observations(violation);
    serial_order_.justify_violation(violation);
    return violation;
  }

  void relax_last_operation(std::vector<const Operation*> operations) {
    std::erase_if(operations, [&](const Operation* op) { return relaxed_.contains(op); });
    if (!operations.empty()) relaxed_.insert(std::ranges::max(operations, {}, &Operation::index));
  }

  // An append has its position only by the reads that show it: the first of each history of a list.
  void add_ordering_reads(SerialViolation& violation) const {
    if (violation.witness.edges.empty()) return;
    for (const Operation* append : std::vector(violation.operations)) {
      for_each_step(history_.get_arguments(*append), [&](std::int64_t list, ItemSpan appended) {
        ItemSpan last_prefix;
        for (const Operation* read : reads_) {
          const ItemSpan elements = get_elements(history_, *read, list);
          const auto found = std::ranges::find_first_of(elements, appended);
          if (found == elements.end()) continue;
          const ItemSpan prefix(elements.begin(), found + 1);
          if (std::ranges::equal(last_prefix, prefix)) continue;
          last_prefix = prefix;
          if (contains(violation.operations, read)) continue;
          violation.operations.push_back(read);
          violation.witness.ops.push_back(read->index);
        }
      });
    }
  }

  // Of what the reads saw: the violation's own appends, and those at which two reads first differ.
  void add_observations(SerialViolation& violation) const {
    for (const Operation* read : violation.operations) {
      for_each_step(history_.get_results(*read), [&](std::int64_t list, ItemSpan elements) {
        const auto add_observation = [&](std::int64_t element) {
          violation.observations.push_back({read, appenders_.at({list, element})});
        };
        for (const std::int64_t element : elements) {
          if (contains(violation.operations, appenders_.at({list, element}))) {
            add_observation(element);
          }
        }
        for (const Operation* other : violation.operations) {
          if (!other->is_read()) continue;
          const auto difference =
              std::ranges::mismatch(elements, get_elements(history_, *other, list)).in1;
          if (difference != elements.end()) add_observation(*difference);
        }
      });
    }
  }

  // A relaxed read is left out, and a relaxed append may take effect at any later time or never.
  txn::TransactionHistory make_transactions() {
    txn::TransactionHistory transactions;
    checked_.clear();
    for (const Operation* op : appends_) {
      const bool is_relaxed = relaxed_.contains(op) && op->outcome != Outcome::fail;
      transactions.add_transaction(op->process, op->index,
                                   is_relaxed ? unbounded : serial_order_.get_deadline(*op),
                                   is_relaxed ? Outcome::info : op->outcome);
      checked_.push_back(op);
      for_each_step(history_.get_arguments(*op), [&](std::int64_t list, ItemSpan elements) {
        for (const std::int64_t element : elements) transactions.add_write(list, element);
      });
    }
    for (const Operation* op : reads_) {
      if (relaxed_.contains(op)) continue;
      transactions.add_transaction(op->process, op->index, op->end_index, op->outcome);
      checked_.push_back(op);
      for_each_step(history_.get_results(*op), [&](std::int64_t list, ItemSpan elements) {
        if (!elements.empty()) context_.collector.mark_tested(anomaly::cycle);
        transactions.add_read(list, elements);
      });
    }
    return transactions;
  }

  bool has_sources(const Operation& read) {
    context_.collector.mark_tested(anomaly::phantom);
    bool has_all = true;
    for_each_step(history_.get_results(read), [&](std::int64_t list, ItemSpan elements) {
      for (const std::int64_t element : elements) {
        const auto found = appenders_.find({list, element});
        has_all = has_all && check_source(context_, read, element,
                                          found == appenders_.end() ? nullptr : found->second);
      }
    });
    return has_all;
  }

  CheckContext& context_;
  const History& history_;
  SerialOrder serial_order_;
  std::vector<const Operation*> appends_;
  std::vector<const Operation*> reads_;  // that succeeded, and show no phantom
  absl::flat_hash_set<const Operation*> relaxed_;
  std::vector<const Operation*> checked_;  // parallel to the transactions
  absl::flat_hash_map<std::pair<std::int64_t, std::int64_t>, const Operation*> appenders_;
};

}  // namespace

void check_list_appends(CheckContext& context) {
  context.for_each_key(
      [&](KeyOperations operations) { ListAppendChecker(context, operations).run_check(); });
}

}  // namespace faultline
