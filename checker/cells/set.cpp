#include "checker/cells/set.h"

#include <algorithm>

#include <fmt/core.h>

#include "checker/cells/miss_collector.h"
#include "checker/cells/phantoms.h"
#include "checker/evidence/witness_format.h"

namespace faultline {
namespace {

struct SetElement {
  const Operation* add;
  std::vector<const Operation*> observers;  // reads that returned it, in invocation order
};

std::int64_t get_added_value(const SetElement& element) { return element.add->value; }

struct MissedElement {
  const Operation* proof;  // the add, or an earlier read that saw it
  const Operation* add;
  const Operation* propagating_read =
      nullptr;  // for the add: an earlier read that may not be missed
};

class SetChecker {
 public:
  explicit SetChecker(CheckContext& context) : context_(context), misses_(context.collector) {}

  void check_key(KeyOperations operations) {
    elements_.clear();
    for (const Operation* op : operations) {
      if (!op->is_read()) elements_.push_back({op});
    }
    std::ranges::sort(elements_, {}, get_added_value);
    for (const Operation* op : operations) {
      if (op->is_read() && op->is_ok()) check_read(*op);
    }
  }

 private:
  void check_read(const Operation& read) {
    context_.collector.mark_tested(anomaly::phantom);
    for (const std::int64_t value : context_.history.get_results(read)) {
      const auto found = std::ranges::lower_bound(elements_, value, {}, get_added_value);
      const bool is_added = found != elements_.end() && get_added_value(*found) == value;
      if (check_source(context_, read, value, is_added ? found->add : nullptr)) {
        found->observers.push_back(&read);
      }
    }
    misses_.clear();
    // Newest first, so that the witness is the element that has been missing for longest.
    for (auto element = elements_.rbegin(); element != elements_.rend(); ++element) {
      check_element(*element, read);
    }
    for (const auto& miss : misses_.get_misses())
      report_miss(*miss.kind, miss.cause, miss.missed, read);
  }

  void check_element(const SetElement& element, const Operation& read) {
    const Operation& add = *element.add;
    const bool must_be_visible = add.is_ok() && add.end_index < read.index;
    if (must_be_visible) context_.record_read_after_write(add, read);
    if (element.observers.empty() && !must_be_visible) return;
    if (!element.observers.empty() && element.observers.front()->end_index < read.index) {
      context_.collector.mark_tested(anomaly::non_monotonic_read);
    }
    if (!element.observers.empty() && element.observers.back() == &read) return;

    ReplicaModel& replicas = context_.replicas;
    MissedElement missed_add{&add, &add};
    const Cause* add_cause = must_be_visible ? replicas.find_allowed_cause(add, read) : nullptr;
    for (const Operation* earlier : element.observers) {
      if (earlier->end_index > read.index) continue;
      const Cause* cause = replicas.find_allowed_cause(*earlier, read);
      misses_.add_miss(anomaly::non_monotonic_read, cause, {earlier, &add});
      if (cause == nullptr && add_cause != nullptr) {
        add_cause = nullptr;
        missed_add.propagating_read = earlier;
      }
    }
    if (must_be_visible && read.is_final) {
      report_miss(anomaly::lost_write, add_cause, missed_add, read);
    } else if (must_be_visible) {
      misses_.add_miss(context_.classify_stale_read(add, read), add_cause, missed_add);
    }
  }

  void report_miss(const AnomalyKind& kind, const Cause* cause, const MissedElement& missed,
                   const Operation& read) {
    const Operation& proof = *missed.proof;
    const Duration gap = read.invocation_time - proof.completion_time;
    AnomalyOccurrence occurrence{
        .kind = kind, .cause = cause, .key = read.key, .time = read.invocation_time};
    if (!proof.is_read() && !read.is_final) occurrence.duration = gap;
    context_.collector.add_anomaly(occurrence, [&] {
      const History& history = context_.history;
      Witness witness{{missed.add->index, read.index},
                      fmt::format("On {}, {} {}; {} later {} returned the set without it.",
                                  format_key(read.key), format_operation(history, proof),
                                  proof.is_read() ? fmt::format("saw {}", missed.add->value)
                                                  : "was acknowledged",
                                  format_duration(gap), format_operation(history, read))};
      explain_miss(context_, proof, missed.propagating_read, read, witness);
      if (proof.is_read()) witness.ops.insert(witness.ops.begin() + 1, proof.index);
      return witness;
    });
  }

  CheckContext& context_;
  std::vector<SetElement> elements_;  // by value
  MissCollector<MissedElement> misses_;
};

}  // namespace

void check_sets(CheckContext& context) {
  SetChecker checker(context);
  context.for_each_key([&](KeyOperations operations) { checker.check_key(operations); });
}

}  // namespace faultline
