#include "checker/txn/initial_value.h"

#include <absl/container/flat_hash_map.h>

namespace faultline::txn {
namespace {

// Bounds the number of assignments times the number of steps in the history.
constexpr std::uint64_t max_enumerated_steps = 2'000'000;

class InitialReadResolver {
 public:
  explicit InitialReadResolver(const TransactionHistory& history) : history_(history) {
    for (const Transaction& transaction : history.transactions) {
      if (transaction.outcome == Outcome::fail) continue;
      for (const MicroOperation& step : history.get_steps(transaction)) {
        if (step.is_write && history.values[step.first] == history.initial_value)
          rewriters_[step.key] = &transaction;
      }
    }
  }

  bool has_rewrites() const { return !rewriters_.empty(); }
  // Of the last call to `resolve`.
  std::size_t get_ambiguous_count() const { return ambiguous_count_; }

  // Assigns each ambiguous read to the version that real time suggests, or to the other one if the
  // read's bit in `flip_mask` is set. Without a mask, the ambiguous reads are omitted.
  TransactionHistory resolve_history(std::optional<std::uint64_t> flip_mask) {
    ambiguous_count_ = 0;
    TransactionHistory resolved{.is_list_append = false, .initial_value = history_.initial_value};
    for (const Transaction& transaction : history_.transactions) {
      resolved.add_transaction(transaction.process, transaction.begin, transaction.end,
                               transaction.outcome);
      absl::flat_hash_map<std::int64_t, std::int64_t> own_writes;
      for (const MicroOperation& step : history_.get_steps(transaction)) {
        if (step.is_write) {
          own_writes[step.key] = history_.values[step.first];
          resolved.add_write(step.key, history_.values[step.first]);
          continue;
        }
        const auto rewriter = rewriters_.find(step.key);
        if (step.count > 0 || rewriter == rewriters_.end()) {
          resolved.add_read(step.key, history_.get_values(step));
        } else if (rewriter->second == &transaction && !own_writes.contains(step.key)) {
          resolved.add_read(step.key, {});
        } else if (rewriter->second == &transaction &&
                   own_writes[step.key] == history_.initial_value) {
          resolved.add_read(step.key, {&*history_.initial_value, 1});
        } else {
          add_ambiguous_read(step.key, is_likely_visible(*rewriter->second, transaction), flip_mask,
                             resolved);
        }
      }
    }
    return resolved;
  }

 private:
  static bool is_likely_visible(const Transaction& writer, const Transaction& reader) {
    return (writer.outcome == Outcome::ok ? writer.end : writer.begin) < reader.end;
  }

  void add_ambiguous_read(std::int64_t key, bool likely_saw_rewrite,
                          std::optional<std::uint64_t> flip_mask, TransactionHistory& resolved) {
    const std::size_t bit = ambiguous_count_++;
    if (!flip_mask) return;
    const bool is_flipped = bit < 64 && (*flip_mask >> bit & 1) != 0;
    const std::size_t value_count = likely_saw_rewrite != is_flipped ? 1 : 0;
    resolved.add_read(key, {&*history_.initial_value, value_count});
  }

  const TransactionHistory& history_;
  absl::flat_hash_map<std::int64_t, const Transaction*> rewriters_;  // by key
  std::size_t ambiguous_count_ = 0;
};

}  // namespace

CheckResult resolve_initial_reads(
    const TransactionHistory& history,
    const std::function<CheckResult(const TransactionHistory&)>& check_resolved) {
  InitialReadResolver resolver(history);
  if (!resolver.has_rewrites()) return check_resolved(history);
  CheckResult likely_result = check_resolved(resolver.resolve_history(0));
  const std::size_t ambiguous_count = resolver.get_ambiguous_count();
  if (likely_result.verdict != Verdict::invalid || ambiguous_count == 0) return likely_result;
  CheckResult certain_result = check_resolved(resolver.resolve_history(std::nullopt));
  if (certain_result.verdict == Verdict::invalid) return certain_result;

  const std::uint64_t max_assignments = max_enumerated_steps / (history.steps.size() + 100);
  const bool is_exhaustive = ambiguous_count < 32 && 1U << ambiguous_count <= max_assignments;
  if (!is_exhaustive) {
    return {.verdict = Verdict::unknown,
            .reason = Reason::repeated_values,
            .inconclusive_reason = Reason::repeated_values,
            .notes = {"Transactions write the initial value again, and too many reads of it may "
                      "have returned either version. The other reads show no anomaly."}};
  }
  for (std::uint64_t flip_mask = 1; flip_mask < 1U << ambiguous_count; ++flip_mask) {
    CheckResult result = check_resolved(resolver.resolve_history(flip_mask));
    if (result.verdict != Verdict::invalid) return result;
  }
  likely_result.notes.emplace_back(
      "Transactions write the initial value again. The history is invalid whichever version each "
      "read of it returned; the witnesses assume the one that real time suggests.");
  return likely_result;
}

}  // namespace faultline::txn
