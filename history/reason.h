#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace faultline {

// Why a verdict is not valid. The names are in result.json, metrics and `--notify-on`.
enum class Reason : std::uint8_t {
  none,

  // The verdict is invalid.
  anomaly,
  low_success_rate,

  // The history lacks evidence.
  no_write,
  no_read,
  no_final_read,
  nothing_checked,
  not_tested,
  not_drained,
  fault_not_injected,
  truncated,
  repeated_values,

  // A checker's search was stopped.
  time_limit,
  memory_limit,
  too_concurrent,
  not_needed,

  // The test did not start or did not finish.
  skipped,
  unsupported,
  no_seed,
  bad_input,
  unhealthy,
  locked,
  unreachable,
  interrupted,
  harness_failed,
  not_recovered,
};

// Returns "" for `Reason::none`.
std::string_view get_name(Reason reason);
// The inverse of `get_name`.
std::optional<Reason> find_reason(std::string_view name);

}  // namespace faultline
