#include "base/interrupt.h"

#include <atomic>
#include <csignal>

namespace faultline {
namespace {

std::atomic<bool> is_interrupt_requested = false;

}  // namespace

void install_signal_handlers() {
  struct sigaction action = {};
  action.sa_handler = [](int) { is_interrupt_requested = true; };
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP})
    sigaction(signal_number, &action, nullptr);
  for (const int signal_number : {SIGPIPE, SIGXFSZ}) std::signal(signal_number, SIG_IGN);
}

void throw_if_interrupted() {
  if (is_interrupt_requested.load(std::memory_order_relaxed)) throw InterruptedError();
}

void clear_interrupt() { is_interrupt_requested = false; }

}  // namespace faultline
