#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace faultline {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
// A monotonic time point: the time since the event loop started.
using Time = Duration;
// Wall-clock microseconds since the Unix epoch, as in Cassandra's write timestamps.
using Timestamp = std::int64_t;

constexpr std::int64_t to_micros(Duration duration) {
  return std::chrono::duration_cast<std::chrono::microseconds>(duration).count();
}
constexpr double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Parses `90` (seconds), `1.5s`, `-1500ms`, `250us`, `5m`, `3h` or `12d`. Throws InputError.
Duration parse_duration(std::string_view text);
// Returns the shortest text that `parse_duration` parses back to `duration`.
std::string format_exact_duration(Duration duration);
// Formats `duration` for display, with three significant digits: `35.2 ms`, `1.5 s`, `12 d`.
std::string format_duration(Duration duration);

}  // namespace faultline
