#pragma once

#include <stdexcept>

namespace faultline {

// Thrown by event loops after a termination signal. Destructors clean up during unwinding.
struct InterruptedError : std::runtime_error {
  InterruptedError() : std::runtime_error("interrupted") {}
};

// Makes SIGINT, SIGTERM and SIGHUP set the interrupt flag. Ignores SIGPIPE and SIGXFSZ, so that a
// write to a closed pipe or past the file size limit returns an error.
void install_signal_handlers();

void throw_if_interrupted();

// Clears the interrupt flag, so that a loop can run again to heal faults. Another signal sets it
// again.
void clear_interrupt();

}  // namespace faultline
