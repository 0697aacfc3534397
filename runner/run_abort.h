#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "history/result.h"

namespace faultline {

// Why a command ended early.
struct RunAbort {
  Reason reason;
  std::string note;
  // Set if the command itself has failed: the caller saves what it can, and then rethrows it.
  std::exception_ptr error;
};

// Returns the reason for which `error` ends a test.
Reason get_abort_reason(const std::exception& error);

// Calls `body`, and returns nullopt if it completes. Otherwise maps its exception to a reason and a
// note; after a signal, the note is `interrupt_note` and the interrupt flag is cleared.
std::optional<RunAbort> catch_abort(const std::function<void()>& body,
                                    std::string_view interrupt_note);

// Makes the verdict of `result` unknown, with the reason and the note of `abort`.
void apply_abort(const RunAbort& abort, Result& result);

}  // namespace faultline
