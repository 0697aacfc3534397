#include "search/shrink/sequence.h"

#include <map>
#include <set>

namespace faultline {
namespace {

// Timestamps count up from this value, so that they are readable and equal on every target.
constexpr Timestamp first_timestamp = 1'000'000'000'000'000;

void renumber_timestamps(Sequence& sequence) {
  std::multimap<Timestamp, Operation*> writes;
  for (SequenceStep& step : sequence) {
    if (step.call && step.call->op.timestamp != no_value && !step.call->op.is_backdated()) {
      writes.emplace(step.call->op.timestamp, &step.call->op);
    }
  }
  Timestamp previous = no_value;
  Timestamp renumbered = first_timestamp;
  for (const auto& [timestamp, write] : writes) {
    if (timestamp != previous) ++renumbered;
    previous = timestamp;
    write->timestamp = renumbered;
  }
}

// Without this, removing one link of a chain of `cas` operations would fail all later ones.
void rebind_conditions(Sequence& sequence) {
  std::set<std::int64_t> written_values{no_value};
  std::map<Key, std::int64_t> last_values;
  std::map<std::int64_t, std::int64_t> replacements;
  for (SequenceStep& step : sequence) {
    if (!step.call || step.call->op.is_read()) continue;
    PendingOperation& call = *step.call;
    std::int64_t& last_value = last_values.try_emplace(call.op.key, no_value).first->second;
    if (call.op.function != OperationFunction::cas) {
      last_value = call.op.value;
    } else {
      std::int64_t& expected = call.arguments.at(0);
      if (!written_values.contains(expected)) {
        expected = replacements.try_emplace(expected, last_value).first->second;
      }
      last_value = call.arguments.at(1);
    }
    written_values.insert(last_value);
  }
}

}  // namespace

Sequence normalize_sequence(Sequence sequence) {
  renumber_timestamps(sequence);
  rebind_conditions(sequence);
  return sequence;
}

}  // namespace faultline
