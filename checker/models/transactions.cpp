// Elle's models: list-append and rw-register.

#include <algorithm>
#include <functional>
#include <memory>

#include <fmt/core.h>

#include "base/names.h"
#include "checker/models/requests.h"

namespace faultline::models {
namespace {

using jepsen::Operation;
using jepsen::Value;

class TransactionModelChecker {
 public:
  TransactionModelChecker(jepsen::History& history, const ModelOptions& options, bool lists)
      : history_(history),
        values_(history.values),
        options_(options),
        transactions_{.is_list_append = lists} {
    if (options.initial)
      initial_ = values_.get_id(parse_value("--initial", *options.initial, values_));
    if (!lists) transactions_.initial_value = initial_;
    reserve_capacity();
    for (const Operation& operation : history.operations) {
      const bool is_ok = operation.outcome == Outcome::ok;
      transactions_.add_transaction(values_.get_id(operation.process), operation.begin,
                                    operation.outcome == Outcome::info ? unbounded : operation.end,
                                    operation.outcome);
      const Value steps = is_ok ? operation.result : operation.argument;
      // Test suites also log setup and similar operations, which have no micro-operations.
      const bool is_other = operation.argument.is_nil() && steps.is_nil();
      if (steps.get_kind() != Value::EdnType::sequence && !is_other) reject_value(operation, steps);
      for (const Value step : values_.get_items(steps)) add_step(operation, step);
    }
  }

  void run_check(const Budget& budget, AnomalyCollector& collector) const {
    CheckResult result = txn::check_isolation(transactions_, options_.isolation,
                                              make_format_options(history_), budget);
    for (Anomaly& found : result.anomalies) {
      if (found.name == anomaly::phantom.name) suggest_cause(found.witnesses.front());
    }
    collector.add_result(std::move(result));
    // Only the reads of successful transactions are among the steps.
    if (!collector.is_inconclusive() &&
        std::ranges::all_of(transactions_.steps, &txn::MicroOperation::is_write)) {
      collector.mark_inconclusive(Reason::no_read,
                                  "No successful transaction read a key, so nothing was checked.");
    }
  }

 private:
  // Growing these by doubling would be the peak of the whole command's memory.
  void reserve_capacity() {
    std::size_t steps = 0;
    std::size_t values = 0;
    for (const Operation& operation : history_.operations) {
      for (const Value step :
           values_.get_items(operation.result.is_nil() ? operation.argument : operation.result)) {
        const auto parts = values_.get_items(step);
        ++steps;
        values +=
            parts.empty() ? 0 : std::max<std::size_t>(values_.get_items(parts.back()).size(), 1);
      }
    }
    transactions_.transactions.reserve(history_.operations.size());
    transactions_.steps.reserve(steps);
    transactions_.values.reserve(values);
  }

  void add_step(const Operation& operation, Value step) {
    const auto parts = values_.get_items(step);
    if (parts.size() != 3) reject_value(operation, step);
    if (parts[0] != read_function_ && parts[0] != write_function_)
      resolve_function(operation, step, parts[0]);
    const std::int64_t key = values_.get_id(parts[1]);
    if (parts[0] == write_function_) {
      transactions_.add_write(key, values_.get_id(parts[2]));
      return;
    }
    if (operation.outcome != Outcome::ok) return;
    read_values_.clear();
    if (transactions_.is_list_append) {
      if (!parts[2].is_nil() && parts[2].get_kind() != Value::EdnType::sequence)
        reject_value(operation, step);
      for (const Value element : values_.get_items(parts[2]))
        read_values_.push_back(values_.get_id(element));
    } else if (values_.get_id(parts[2]) != initial_) {
      read_values_.push_back(values_.get_id(parts[2]));
    }
    transactions_.add_read(key, read_values_);
  }

  void resolve_function(const Operation& operation, Value step, Value function) {
    std::string_view name = values_.get_text(function);
    name.remove_prefix(name.starts_with(':') ? 1 : 0);
    const auto is_named = [&](std::string_view first, std::string_view second) {
      return is_same_name(name, first) || is_same_name(name, second);
    };
    if (!is_named("r", "read") &&
        !(transactions_.is_list_append ? is_named("append", "a") : is_named("w", "write")))
      reject_value(operation, step);
    if (is_named("r", "read")) {
      read_function_ = function;
    } else {
      write_function_ = function;
    }
  }

  [[noreturn]] void reject_value(const Operation& operation, Value found) const {
    const std::string problem =
        fmt::format("expected a transaction of {}, but found {}. Is this the right --model?",
                    transactions_.is_list_append ? "[:append key value] and [:r key list]"
                                                 : "[:w key value] and [:r key value]",
                    values_.format_abbreviated(found));
    if (operation.outcome == Outcome::ok) history_.reject_result(operation, problem);
    history_.reject_operation(operation, problem);
  }

  void suggest_cause(Witness& witness) const {
    const txn::Transaction& reader = transactions_.transactions[witness.ops.front()];
    for (std::uint32_t index = reader.first_step; index < reader.end_step; ++index) {
      const txn::MicroOperation& read = transactions_.steps[index];
      if (read.is_write || read.count == 0) continue;
      const Value found = Value::from_id(transactions_.get_values(read).front());
      for (const txn::MicroOperation& write : transactions_.steps) {
        if (!write.is_write || write.key != read.key) continue;
        witness.explanation = explain_type_mismatch(
            values_, found, Value::from_id(transactions_.get_values(write).front()));
        if (!witness.explanation.empty()) return;
      }
    }
    if (!transactions_.is_list_append && !options_.initial)
      witness.explanation = "If that is the initial value of the keys, pass it as --initial.";
  }

  const jepsen::History& history_;
  jepsen::ValueStore& values_;
  const ModelOptions& options_;
  txn::TransactionHistory transactions_;
  std::int64_t initial_ = Value().get_id();
  std::optional<Value> read_function_;  // how the file spells them
  std::optional<Value> write_function_;
  std::vector<std::int64_t> read_values_;
};

}  // namespace

PreparedCheck prepare_list_append(jepsen::History& history, const ModelOptions& options) {
  return std::bind_front(&TransactionModelChecker::run_check,
                         std::make_shared<TransactionModelChecker>(history, options, true));
}

PreparedCheck prepare_rw_register(jepsen::History& history, const ModelOptions& options) {
  return std::bind_front(&TransactionModelChecker::run_check,
                         std::make_shared<TransactionModelChecker>(history, options, false));
}

}  // namespace faultline::models
