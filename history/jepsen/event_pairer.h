#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>

#include "history/jepsen/history.h"

namespace faultline::jepsen {

enum class EventType : std::uint8_t { invoke, ok, fail, info };

// Returns the event type called `name`, ignoring letter case.
std::optional<EventType> find_event_type(std::string_view name);

// One line of a history.
struct JepsenEvent {
  EventType type = EventType::invoke;
  Value process;
  Value f;
  Value key;
  Value value;
  Value time;
  Value index;
  bool is_final = false;
  std::uint64_t line = 0;
};

// Pairs each client's invocations with their completions, and skips nemesis events.
class EventPairer {
 public:
  explicit EventPairer(History& history) : history_(history) {}

  // Throws InputError.
  void add_event(const JepsenEvent& event);

 private:
  struct ProcessState {
    Operation* running = nullptr;
    std::int64_t idle_since = 0;
  };

  Operation& begin_operation(const JepsenEvent& event, std::int64_t position);
  void begin_implicit_operation(const JepsenEvent& completion, ProcessState& client);

  History& history_;
  absl::flat_hash_map<std::int64_t, ProcessState> clients_;
  bool has_invocations_ = false;
  const Operation* first_uninvoked_ = nullptr;
};

}  // namespace faultline::jepsen
