#include "checker/linear/normalized_history.h"

#include <algorithm>
#include <array>

#include <absl/container/flat_hash_map.h>

namespace faultline::linear {
namespace {

// Numbers values in the order in which they first appear.
class ValueInterner {
 public:
  std::uint32_t operator()(std::int64_t value) {
    constexpr std::uint64_t fibonacci_multiplier = 0x9E3779B97F4A7C15;
    const std::uint64_t hash = static_cast<std::uint64_t>(value) * fibonacci_multiplier;
    CacheEntry& cached = cache_[hash >> (64 - cache_index_bits)];
    if (cached.number != none && cached.value == value) return cached.number;
    const auto [entry, is_new] = numbers_.try_emplace(value, values_.size());
    if (is_new) values_.push_back(value);
    cached = {value, entry->second};
    return entry->second;
  }
  const std::vector<std::int64_t>& get_values() const { return values_; }

 private:
  static constexpr int cache_index_bits = 6;

  struct CacheEntry {
    std::int64_t value = 0;
    std::uint32_t number = none;
  };
  std::array<CacheEntry, 1 << cache_index_bits>
      cache_;  // direct-mapped: nearly every value was used recently
  absl::flat_hash_map<std::int64_t, std::uint32_t> numbers_;
  std::vector<std::int64_t> values_;
};

void sort_by_begin(std::vector<NormalizedOperation>& operations) {
  if (!std::ranges::is_sorted(operations, {}, &NormalizedOperation::begin)) {
    std::ranges::stable_sort(operations, {}, &NormalizedOperation::begin);
  }
}

bool has_only_unique_writes(const NormalizedHistory& normalized) {
  std::vector<bool> written(normalized.value_count);
  written[NormalizedHistory::initial] = true;
  for (const auto* operations : {&normalized.operations, &normalized.crashed}) {
    for (const NormalizedOperation& operation : *operations) {
      if (!operation.is_update()) continue;
      if (written[operation.output]) return false;
      written[operation.output] = true;
    }
  }
  return true;
}

std::unique_ptr<PrefixStates> make_prefix_states(const NormalizedHistory& normalized,
                                                 const RegisterHistory& history,
                                                 const ValueInterner& interner) {
  std::vector<std::string_view> texts;
  for (const std::int64_t value : interner.get_values()) texts.push_back(history.texts[value]);
  std::vector<bool> is_observed(normalized.value_count);
  for (const auto* operations : {&normalized.operations, &normalized.crashed}) {
    for (const NormalizedOperation& operation : *operations) {
      if (operation.precondition != none) is_observed[operation.precondition] = true;
    }
  }
  return std::make_unique<PrefixStates>(std::move(texts), is_observed);
}

}  // namespace

NormalizedHistory::NormalizedHistory(const RegisterHistory& history) {
  ValueInterner intern;
  intern(history.initial);
  bool has_appends = false;
  operations.reserve(history.ops.size());
  for (std::uint32_t source = 0; source < history.ops.size(); ++source) {
    const RegisterOperation& op = history.ops[source];
    const bool is_read_only = op.action == RegisterAction::read ||
                              (op.action == RegisterAction::cas && op.expected == op.value);
    const bool is_optional = op.outcome == Outcome::info;
    if (op.outcome == Outcome::fail || (is_optional && is_read_only)) continue;
    const std::uint32_t output = intern(op.value);
    std::uint32_t precondition = none;
    if (is_read_only) {
      precondition = output;
    } else if (op.action == RegisterAction::cas) {
      precondition = intern(op.expected);
    }
    const RegisterAction action = is_read_only ? RegisterAction::read : op.action;
    std::vector<NormalizedOperation>& destination =
        is_optional && op.end == unbounded ? crashed : operations;
    destination.push_back(
        {op.begin, std::max(op.begin, op.end), precondition, output, source, action, is_optional});
    has_appends |= action == RegisterAction::append;
  }
  sort_by_begin(operations);
  sort_by_begin(crashed);
  value_count = intern.get_values().size();
  has_unique_writes = !has_appends && has_only_unique_writes(*this);
  if (has_appends) prefixes = make_prefix_states(*this, history, intern);
}

}  // namespace faultline::linear
