#pragma once

#include <optional>
#include <string>

#include "checker/evidence/clocks.h"

namespace faultline {

// The table's gc_grace_seconds.
std::int64_t get_gc_grace_seconds(const Settings& table_options);

// Determines when replicas may purge a tombstone.
class TombstoneModel {
 public:
  TombstoneModel(const TestMetadata& setup, const ClockModel& clocks);

  // Whether some node's clock can have shown the delete's tombstone as older than gc_grace_seconds.
  bool is_past_gc_grace(const Operation& remove, Time time) const;
  // Whether the table's options then let a node drop it.
  bool may_be_purged(const Operation& remove, Time time) const;
  // Whether a hint or batchlog entry of `write` can have expired, which it does in the second that
  // it reaches gc_grace_seconds.
  bool may_miss_replay(const Operation& write, Time time) const;
  // Whether a hint that was made at `hint_date` can be alive when the tombstone may be purged.
  bool can_hint_outlast_tombstone(const Operation& remove, Timestamp hint_date, Time time) const;
  // "By the nodes' clocks op 12 was up to 5 s old, and gc_grace_seconds is 2".
  std::string format_age(const Operation& op, Time time) const;
  // The maximum age of `remove` at `time`, in integer seconds as nodes compute it: from its
  // coordinator's clock to the fastest node's.
  std::int64_t compute_max_age(const Operation& remove, Time time) const;

 private:
  std::int64_t get_earliest_second(const Operation& op, Time time) const;

  const ClockModel& clocks_;
  std::int64_t grace_seconds_;
  // The age in seconds beyond which a tombstone may be purged. None if no run can purge one.
  std::optional<std::int64_t> purge_age_;
};

}  // namespace faultline
