#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "checker/linear/linearizability.h"

namespace faultline::bench {

// Half of the operations are reads, a quarter writes and a quarter `cas`.
struct HistoryParameters {
  std::string_view name;
  int operation_count = 0;  // on each key
  int client_count = 0;
  int value_count = 0;      // 0: each is written once
  int timeout_percent = 0;  // in 100
  int key_count = 1;
  enum class CasMode : std::uint8_t {
    none,
    random,
    current
  } cas = CasMode::random;  // the value to expect
};

inline constexpr std::array shapes{
    HistoryParameters{"many-keys", 100, 10, 5, 2, 5'000},
    HistoryParameters{"hot-unique", 100'000, 10, 0, 0, 1, HistoryParameters::CasMode::none},
    HistoryParameters{"hot-unique-timeouts", 20'000, 10, 0, 2, 1,
                      HistoryParameters::CasMode::current},
    HistoryParameters{"hot-five-values", 50'000, 8, 5, 0},
    HistoryParameters{"timeouts", 1'000, 10, 5, 10},
    HistoryParameters{"crowded", 2'000, 30, 5, 0},
};

enum class InjectedAnomaly : std::uint8_t {
  none,
  stale,   // the last read returns what the first write wrote, and no other
  middle,  // halfway, a read returns a common value that was overwritten just before
  twice,   // halfway, one slow write of a common value is read before and after another write
};

struct NamedInjectedAnomaly {
  std::string_view name;
  InjectedAnomaly defect;
};
inline constexpr std::array defects{NamedInjectedAnomaly{"valid", InjectedAnomaly::none},
                                    NamedInjectedAnomaly{"stale", InjectedAnomaly::stale},
                                    NamedInjectedAnomaly{"middle", InjectedAnomaly::middle},
                                    NamedInjectedAnomaly{"twice", InjectedAnomaly::twice}};

inline constexpr std::int64_t nil = -1;

struct GeneratedHistory {
  linear::RegisterHistory history{.initial = nil};  // an `info` operation's end is unbounded
  struct GeneratedEvent {
    std::size_t op;
    std::int64_t process;
  };
  std::vector<GeneratedEvent> events;  // an operation's `begin` and `end` are positions here
};

// Random clients on a real register: linearizable by construction, but for the defect.
GeneratedHistory generate_history(const HistoryParameters& shape, InjectedAnomaly defect,
                                  std::uint64_t seed);

// All the keys as JSON lines. The defect is in the last one.
std::string generate_json_lines(const HistoryParameters& shape, InjectedAnomaly defect,
                                std::uint64_t seed);

}  // namespace faultline::bench
