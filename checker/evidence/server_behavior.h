#pragma once

#include <optional>

#include "history/test_metadata.h"

namespace faultline {

// How long a node's data stays exposed to each way of stopping. No value: it is never exposed.
struct LossWindows {
  std::optional<Duration> kill;
  std::optional<Duration> power_loss;
};

// A window that covers any history, and leaves room for arithmetic.
inline constexpr Duration unlimited_window = 24h * 365 * 100;

// What a history's settings imply for the durability and delivery of writes. An unknown setting
// gets the value with the weakest guarantee.
struct ServerBehavior {
  explicit ServerBehavior(const TestMetadata& setup);

  // How late a node's timers and threads can run with no fault injected. 0 in virtual time.
  Duration scheduling_margin;
  Duration write_timeout;
  // The time from the announcement of a join or decommission to the start of its streams.
  Duration ring_delay;
  // Whether a joining node streams each range from the replica that gives it up.
  bool has_consistent_joins;
  // Whether a node drops a message that is older than its timeout.
  bool expires_messages;
  bool has_read_repair;
  bool may_store_hints;
  // For how long a coordinator surely stores a hint for a replica that is down. 0 if it may not.
  Duration hint_window;

  LossWindows commit_log_windows;  // from the time a replica applied a write
  LossWindows hint_windows;        // from the time a coordinator answered a write
};

}  // namespace faultline
