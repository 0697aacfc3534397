#include "history/jepsen/event_pairer.h"

#include <array>

#include <fmt/core.h>

#include "base/interrupt.h"
#include "base/names.h"
#include "base/text.h"
#include "history/jepsen/edn_parser.h"

namespace faultline::jepsen {
namespace {

constexpr std::string_view never_invoked =
    "this completes an operation that its process never invoked";

std::int64_t get_event_time(const JepsenEvent& event) {
  return event.time.is_integer() ? event.time.get_integer() : Operation::absent;
}

// Some test suites complete a failed `cas` as a read of the current value.
bool can_complete(const ValueStore& values, Value completion_function, Value invocation_function) {
  if (!completion_function.is_text() || !invocation_function.is_text()) return true;
  const std::string_view name = values.get_text(completion_function);
  return name == values.get_text(invocation_function) ||
         is_same_name(name, values.get_text(invocation_function)) || is_same_name(name, "read");
}

}  // namespace

std::optional<EventType> find_event_type(std::string_view name) {
  constexpr std::array<std::string_view, 4> names{"invoke", "ok", "fail", "info"};
  for (std::size_t type = 0; type < names.size(); ++type) {
    if (name.size() != names[type].size()) continue;
    if (name == names[type] || is_same_name(name, names[type])) return static_cast<EventType>(type);
  }
  return std::nullopt;
}

void EventPairer::add_event(const JepsenEvent& event) {
  throw_if_interrupted();
  const std::int64_t position = history_.event_count++;
  if (event.process.is_text() &&
      to_lower(history_.values.get_text(event.process)).ends_with("nemesis"))
    return;
  ProcessState& client = clients_[history_.values.get_id(event.process)];
  if (event.type == EventType::invoke) {
    if (first_uninvoked_ != nullptr) history_.reject_operation(*first_uninvoked_, never_invoked);
    if (client.running != nullptr) {
      reject_line(
          history_.file, event.line,
          fmt::format("process {} invokes an operation while its last one, on line {}, is "
                      "still running",
                      history_.values.format_abbreviated(event.process), client.running->line));
    }
    has_invocations_ = true;
    client.running = &begin_operation(event, position);
    return;
  }
  if (client.running == nullptr) {
    // A non-client process, whatever its name, logs `info` for both invocation and completion.
    const bool may_be_client = event.process.is_integer() && event.process.get_integer() >= 0;
    if (event.type == EventType::info &&
        (has_invocations_ || !may_be_client || event.value.get_kind() != Value::EdnType::sequence))
      return;
    begin_implicit_operation(event, client);
  }
  Operation& operation = *std::exchange(client.running, nullptr);
  operation.outcome = Outcome::info;
  if (event.type == EventType::ok) operation.outcome = Outcome::ok;
  if (event.type == EventType::fail) operation.outcome = Outcome::fail;
  if (event.type == EventType::ok) operation.result = event.value;
  if (operation.key.is_nil()) operation.key = event.key;
  if (event.type == EventType::ok && !can_complete(history_.values, event.f, operation.f)) {
    reject_line(history_.file, event.line,
                fmt::format("this completes a {}, but on line {} its process invoked a {}",
                            history_.values.format_abbreviated(event.f), operation.line,
                            history_.values.format_abbreviated(operation.f)));
  }
  if (operation.f.is_nil() || (event.type == EventType::ok && !event.f.is_nil()))
    operation.f = event.f;
  operation.end = position;
  operation.end_time = get_event_time(event);
  operation.end_line = event.line;
  operation.is_final |= event.is_final;
  client.idle_since = position + 1;
}

Operation& EventPairer::begin_operation(const JepsenEvent& event, std::int64_t position) {
  const bool has_index = event.index.is_integer() && event.index.get_integer() >= 0;
  return history_.operations.emplace_back(
      Operation{.process = event.process,
                .f = event.f,
                .key = event.key,
                .argument = event.value,
                .begin = position,
                .begin_time = get_event_time(event),
                .index = static_cast<std::uint64_t>(has_index ? event.index.get_integer()
                                                              : history_.event_count - 1),
                .line = static_cast<std::uint32_t>(event.line),
                .is_final = event.is_final});
}

// Examples for Elle often list only completions. Such an operation is only known to have started
// after its process became idle.
void EventPairer::begin_implicit_operation(const JepsenEvent& completion, ProcessState& client) {
  if (has_invocations_) reject_line(history_.file, completion.line, never_invoked);
  client.running = &begin_operation(completion, client.idle_since);
  client.running->begin_time = Operation::absent;
  if (first_uninvoked_ != nullptr) return;
  first_uninvoked_ = client.running;
  history_.notes.emplace_back(
      "The history has no invocations, so each operation is taken to begin when its process ended "
      "the one before.");
}

}  // namespace faultline::jepsen
