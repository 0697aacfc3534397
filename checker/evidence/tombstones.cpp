#include "checker/evidence/tombstones.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "topology/replication.h"

namespace faultline {
namespace {

constexpr Timestamp micros_per_second = 1'000'000;

// The value of `key` in the table option `option`, a CQL map, in lower case; "" if there is none.
std::string get_map_option(const Settings& table_options, const std::string& option,
                           std::string_view key) {
  const auto entry = table_options.find(option);
  if (entry == table_options.end()) return "";
  std::string text = to_lower(entry->second);
  std::erase_if(text, [](char c) { return c == '{' || c == '}' || c == '\'' || c == '"'; });
  for (const std::string& item : split_text(text, ',')) {
    const std::vector<std::string> parts = split_text(item, ':');
    if (parts.size() == 2 && parts[0] == key) return parts[1];
  }
  return "";
}

std::optional<std::int64_t> compute_purge_age(const TestMetadata& setup) {
  const Settings& options = setup.table_options;
  // Only an incremental repair marks data as repaired, and it first spreads the tombstone.
  if (get_map_option(options, "compaction", "only_purge_repaired_tombstones") == "true") {
    return std::nullopt;
  }
  // ScyllaDB's mode `repair` waits for a repair likewise, unless there is only one replica.
  const std::string mode = get_map_option(options, "tombstone_gc", "mode");
  if (mode == "immediate") return -1;
  if (mode == "repair" &&
      parse_replication(setup.replication, setup.layout).get_total_factor() == 1)
    return -1;
  if (mode == "repair" || mode == "disabled") return std::nullopt;
  return get_gc_grace_seconds(options);
}

}  // namespace

std::int64_t get_gc_grace_seconds(const Settings& table_options) {
  constexpr std::int64_t default_gc_grace_seconds = 864'000;
  const auto option = table_options.find("gc_grace_seconds");
  return option == table_options.end() ? default_gc_grace_seconds
                                       : parse_integer(option->second, 0, INT32_MAX);
}

TombstoneModel::TombstoneModel(const TestMetadata& setup, const ClockModel& clocks)
    : clocks_(clocks),
      grace_seconds_(get_gc_grace_seconds(setup.table_options)),
      purge_age_(compute_purge_age(setup)) {}

bool TombstoneModel::is_past_gc_grace(const Operation& remove, Time time) const {
  return compute_max_age(remove, time) >
         std::min(grace_seconds_, purge_age_.value_or(grace_seconds_));
}

bool TombstoneModel::may_be_purged(const Operation& remove, Time time) const {
  return purge_age_ && compute_max_age(remove, time) > *purge_age_;
}

bool TombstoneModel::may_miss_replay(const Operation& write, Time time) const {
  return compute_max_age(write, time) >= grace_seconds_;
}

bool TombstoneModel::can_hint_outlast_tombstone(const Operation& remove, Timestamp hint_date,
                                                Time time) const {
  if (!may_be_purged(remove, time)) return false;
  const std::int64_t first_purge = get_earliest_second(remove, time) + *purge_age_ + 1;
  return hint_date + grace_seconds_ * micros_per_second >= first_purge * micros_per_second;
}

std::string TombstoneModel::format_age(const Operation& op, Time time) const {
  return fmt::format("By the nodes' clocks {}op {} was up to {} s old, and gc_grace_seconds is {}",
                     op.function == OperationFunction::remove ? "the tombstone of " : "", op.index,
                     compute_max_age(op, time), grace_seconds_);
}

std::int64_t TombstoneModel::compute_max_age(const Operation& remove, Time time) const {
  return clocks_.get_highest_reading(time) / micros_per_second - get_earliest_second(remove, time);
}

// The lowest second that the coordinator can have dated the operation with.
std::int64_t TombstoneModel::get_earliest_second(const Operation& op, Time time) const {
  const Time made_by =
      std::max(op.invocation_time, op.is_ok() ? std::min(op.completion_time, time) : time);
  return clocks_.get_readings(op.node, op.invocation_time, made_by).min / micros_per_second;
}

}  // namespace faultline
