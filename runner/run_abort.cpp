#include "runner/run_abort.h"

#include <fmt/core.h>

#include "base/interrupt.h"
#include "cluster/errors.h"

namespace faultline {

Reason get_abort_reason(const std::exception& error) {
  if (dynamic_cast<const InterruptedError*>(&error) != nullptr) return Reason::interrupted;
  if (const auto* not_ready = dynamic_cast<const ClusterNotReadyError*>(&error))
    return not_ready->reason;
  if (const auto* down = dynamic_cast<const ClusterDownError*>(&error)) return down->reason;
  return Reason::harness_failed;
}

std::optional<RunAbort> catch_abort(const std::function<void()>& body,
                                    std::string_view interrupt_note) {
  try {
    body();
    return std::nullopt;
  } catch (const InterruptedError&) {
    clear_interrupt();
    return RunAbort{Reason::interrupted, std::string(interrupt_note)};
  } catch (const ClusterNotReadyError& error) {
    return RunAbort{error.reason, error.what()};
  } catch (const std::exception& error) {
    const Reason reason = get_abort_reason(error);
    const char* const prefix = reason == Reason::harness_failed ? "The harness failed: " : "";
    return RunAbort{reason, fmt::format("{}{}", prefix, error.what()), std::current_exception()};
  }
}

void apply_abort(const RunAbort& abort, Result& result) {
  mark_inconclusive(result, abort.reason, abort.note);
}

}  // namespace faultline
