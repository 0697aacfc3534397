#include "checker/linear/search.h"

#include <algorithm>
#include <optional>

#include "base/contains.h"
#include "checker/linear/history_scanner.h"
#include "checker/linear/stale_values.h"

namespace faultline::linear {
namespace {

constexpr SearchParameters greedy_parameters{.beam_width = 4, .is_greedy = true};
constexpr std::size_t checkpoint_interval = 32;
// Retries at one failure point before a refutation is tried, and before a wider bitset is.
constexpr int attempts_before_refutation = 3;
constexpr int attempts_before_widening = 6;
// Each retry doubles the beam width and the backtrack distance, at most this often.
constexpr int max_doubling_count = 40;
constexpr std::uint64_t max_minimization_steps = 20'000'000;
constexpr std::size_t min_minimization_width = 256;

LinearizabilityResult make_unknown_result(Reason reason) {
  return {.verdict = Verdict::unknown, .reason = reason};
}

// The last few operations that can have written `blocked`'s precondition at or after `since`.
std::vector<std::size_t> find_last_writers(const NormalizedHistory& normalized,
                                           const NormalizedOperation& blocked, std::int64_t since) {
  constexpr std::size_t max_writer_count = 3;
  std::vector<const NormalizedOperation*> found;
  for (const auto* operations : {&normalized.operations, &normalized.crashed}) {
    for (const NormalizedOperation& operation : *operations) {
      const bool writes_value = operation.is_update() &&
                                operation.action != RegisterAction::append &&
                                operation.output == blocked.precondition;
      if (writes_value && operation.begin <= blocked.end && operation.end >= since)
        found.push_back(&operation);
    }
  }
  std::ranges::stable_sort(found, {}, &NormalizedOperation::begin);
  std::vector<std::size_t> sources;
  for (auto operation = found.end() - std::min(found.size(), max_writer_count);
       operation != found.end(); ++operation)
    sources.push_back((*operation)->source);
  return sources;
}

// For each `cas` in `writers`, the last writer of the value that it replaced, and so on back to an
// unconditional write.
std::vector<std::size_t> find_writer_chains(const RegisterHistory& history,
                                            const NormalizedHistory& normalized,
                                            const std::vector<std::size_t>& writers) {
  constexpr std::size_t max_links = 8;
  std::vector<std::size_t> links;
  for (std::size_t source : writers) {
    while (history.ops[source].action == RegisterAction::cas && links.size() < max_links) {
      const auto& operations =
          history.ops[source].end == unbounded && history.ops[source].outcome == Outcome::info
              ? normalized.crashed
              : normalized.operations;
      const NormalizedOperation& cas =
          *std::ranges::find(operations, source, &NormalizedOperation::source);
      const std::vector<std::size_t> earlier =
          find_last_writers(normalized, cas, std::numeric_limits<std::int64_t>::min());
      if (earlier.empty() || contains(links, earlier.back())) break;
      source = links.emplace_back(earlier.back());
    }
  }
  return links;
}

template <int WordCount>
class LinearizationSearch {
 public:
  LinearizationSearch(const RegisterHistory& history, const NormalizedHistory& normalized,
                      BudgetTracker& budget_tracker)
      : history_(history),
        normalized_(normalized),
        budget_tracker_(budget_tracker),
        scanner_(normalized, budget_tracker) {}

  // Returns `std::nullopt` if the history needs more than `WordCount` words of slots.
  std::optional<LinearizabilityResult> run_search() {
    checkpoints_.emplace_back();
    while (!budget_tracker_.is_exhausted()) {
      const bool is_retrying =
          attempt_count_ > 0 && scanner_.get_returned_count() <= failure_.returned_count;
      const ScanStatus status =
          scanner_.advance_scan(is_retrying ? get_retry_parameters() : greedy_parameters);
      if (status == ScanStatus::finished) return LinearizabilityResult{};
      if (status == ScanStatus::overflow) return std::nullopt;
      if (status == ScanStatus::advanced) {
        if (scanner_.get_returned_count() % checkpoint_interval == 0)
          checkpoints_.push_back(scanner_.make_checkpoint());
        continue;
      }
      if (auto result = try_refute()) return result;
      if (attempt_count_ >= attempts_before_widening && scanner_.has_exhausted_slots() &&
          WordCount < max_word_count)
        return std::nullopt;
      if (get_retry_parameters().beam_width >
          budget_tracker_.get_budget().max_bytes / Linearizer<WordCount>::bytes_per_configuration) {
        return make_unknown_result(Reason::memory_limit);
      }
      checkpoints_.resize(find_checkpoint_before(get_backtrack_distance()) + 1);
      scanner_.restore_checkpoint(checkpoints_.back());
    }
    return make_unknown_result(Reason::time_limit);
  }

  static constexpr int max_word_count = 32;

 private:
  using Checkpoint = typename HistoryScanner<WordCount>::Checkpoint;

  // The furthest point at which the scan was blocked.
  struct FailurePoint {
    std::size_t returned_count = 0;
    std::size_t invoked_count = 0;
    const NormalizedOperation* operation = nullptr;
  };

  // Every second attempt is greedy. The others can be exhaustive, and so refute the history.
  SearchParameters get_retry_parameters() const {
    return {.beam_width = std::size_t{8} << std::min(attempt_count_, max_doubling_count),
            .is_greedy = attempt_count_ % 2 == 1};
  }
  std::size_t get_backtrack_distance() const {
    return (failure_.invoked_count - failure_.returned_count + 4)
           << std::min(attempt_count_, max_doubling_count);
  }
  std::size_t find_checkpoint_before(std::size_t distance) const {
    const std::size_t returned_count =
        failure_.returned_count - std::min(failure_.returned_count, distance);
    return std::min(returned_count / checkpoint_interval, checkpoints_.size() - 1);
  }

  // Records that the scan is blocked, and tries to prove that every linearization is.
  std::optional<LinearizabilityResult> try_refute() {
    if (failure_.operation == nullptr) {
      if (auto result = find_stale_value(history_, normalized_)) return result;
    }
    if (failure_.operation == nullptr || scanner_.get_returned_count() > failure_.returned_count) {
      failure_ = {scanner_.get_returned_count(), scanner_.get_invoked_count(),
                  &scanner_.get_returning_operation()};
      attempt_count_ = 0;
    }
    ++attempt_count_;
    if (scanner_.is_exhaustive())
      return minimize_refutation(0, {.beam_width = get_retry_parameters().beam_width * 4});
    if (attempt_count_ < attempts_before_refutation || normalized_.prefixes) return std::nullopt;
    // Short windows are retried too: they may have failed only because the beam was too narrow.
    for (std::size_t distance = 4, tried = checkpoints_.size();
         distance <= get_backtrack_distance(); distance *= 4) {
      const std::size_t checkpoint_index = find_checkpoint_before(distance);
      if (checkpoint_index == tried) continue;
      tried = checkpoint_index;
      const SearchParameters refutation_parameters{
          .beam_width = get_retry_parameters().beam_width * 2,
          .tracked_value = failure_.operation->precondition};
      const RefutationOutcome outcome =
          refute_window(checkpoints_[checkpoint_index], refutation_parameters, {}, budget_tracker_);
      if (outcome == RefutationOutcome::refuted)
        return minimize_refutation(checkpoint_index, refutation_parameters);
      if (outcome == RefutationOutcome::inconclusive) break;
    }
    return std::nullopt;
  }

  enum class RefutationOutcome : std::uint8_t { refuted, linearizable, inconclusive };

  // Tests whether no linearization gets from `from` past `failure_`, even if the `relaxed`
  // operations are treated as timed out.
  RefutationOutcome refute_window(const Checkpoint& from, const SearchParameters& parameters,
                                  std::vector<const NormalizedOperation*> relaxed,
                                  BudgetTracker& budget_tracker) const {
    HistoryScanner<WordCount> scanner(normalized_, budget_tracker);
    budget_tracker.add_steps(normalized_.value_count + normalized_.crashed.size());
    scanner.start_unconstrained(from, failure_.invoked_count, std::move(relaxed));
    while (scanner.get_returned_count() <= failure_.returned_count) {
      const ScanStatus status = scanner.advance_scan(parameters);
      if (!scanner.is_exhaustive() || status == ScanStatus::overflow ||
          budget_tracker.is_exhausted()) {
        return RefutationOutcome::inconclusive;
      }
      if (status == ScanStatus::blocked) return RefutationOutcome::refuted;
    }
    return RefutationOutcome::linearizable;
  }

  // Minimizes a refutation, by delta debugging, to the operations whose results it requires.
  LinearizabilityResult minimize_refutation(std::size_t checkpoint_index,
                                            SearchParameters parameters) const {
    BudgetTracker budget_tracker(
        {.max_steps = max_minimization_steps, .deadline = budget_tracker_.get_budget().deadline});
    parameters.beam_width = std::max(parameters.beam_width, min_minimization_width);
    for (std::size_t distance = 4;
         find_checkpoint_before(distance) > checkpoint_index && !normalized_.prefixes;
         distance *= 4) {
      if (refute_window(checkpoints_[find_checkpoint_before(distance)], parameters, {},
                        budget_tracker) == RefutationOutcome::refuted) {
        checkpoint_index = find_checkpoint_before(distance);
      }
    }
    std::vector<const NormalizedOperation*> required;
    for (std::size_t index = checkpoints_[checkpoint_index].invoked_count;
         index < failure_.invoked_count; ++index) {
      const NormalizedOperation& operation = normalized_.operations[index];
      if (!operation.is_optional && &operation != failure_.operation)
        required.push_back(&operation);
    }
    std::vector<const NormalizedOperation*> relaxed;
    for (std::size_t chunk_size = std::bit_ceil(required.size()); chunk_size > 0; chunk_size /= 2) {
      for (std::size_t index = 0; index < required.size() && !budget_tracker.is_exhausted();) {
        const auto first = required.begin() + index;
        const auto last = required.begin() + std::min(index + chunk_size, required.size());
        std::vector<const NormalizedOperation*> candidate;
        std::merge(relaxed.begin(), relaxed.end(), first, last, std::back_inserter(candidate));
        if (refute_window(checkpoints_[checkpoint_index], parameters, candidate, budget_tracker) ==
            RefutationOutcome::refuted) {
          relaxed = std::move(candidate);
          required.erase(first, last);
        } else {
          index += chunk_size;
        }
      }
    }
    LinearizabilityResult result{.verdict = Verdict::invalid,
                                 .violation_kind = ViolationKind::no_linearization};
    for (const NormalizedOperation* operation : required) result.ops.push_back(operation->source);
    result.ops.push_back(failure_.operation->source);
    result.supporting_ops =
        find_last_writers(normalized_, *failure_.operation,
                          required.empty() ? failure_.operation->begin : required.front()->begin);
    result.linking_ops = find_writer_chains(history_, normalized_, result.supporting_ops);
    return result;
  }

  const RegisterHistory& history_;
  const NormalizedHistory& normalized_;
  BudgetTracker& budget_tracker_;
  HistoryScanner<WordCount> scanner_;
  std::vector<Checkpoint>
      checkpoints_;  // checkpoint `i` is after `i * checkpoint_interval` returns
  FailurePoint failure_;
  int attempt_count_ = 0;  // at `failure_`
};

}  // namespace

LinearizabilityResult search_linearization(const RegisterHistory& history,
                                           const NormalizedHistory& normalized,
                                           const Budget& budget) {
  BudgetTracker budget_tracker(budget);
  if (auto result = LinearizationSearch<1>(history, normalized, budget_tracker).run_search())
    return *result;
  if (auto result = LinearizationSearch<4>(history, normalized, budget_tracker).run_search())
    return *result;
  if (auto result = LinearizationSearch<LinearizationSearch<1>::max_word_count>(history, normalized,
                                                                                budget_tracker)
                        .run_search())
    return *result;
  return find_stale_value(history, normalized)
      .value_or(make_unknown_result(Reason::too_concurrent));
}

}  // namespace faultline::linear
