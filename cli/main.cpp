#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <span>

#include <fmt/core.h>
#ifdef FAULTLINE_USES_MIMALLOC
#include <mimalloc.h>
#endif

#include "base/interrupt.h"
#include "base/names.h"
#include "base/progress.h"
#include "cli/commands.h"

namespace faultline {
namespace {

constexpr int exit_unknown = 2;
constexpr int exit_bad_input = 254;
constexpr int exit_harness_failed = 255;

struct OutOfMemoryError : std::bad_alloc {
  const char* what() const noexcept override { return "out of memory"; }
};

std::atomic<bool> has_allocation_failed = false;
std::terminate_handler default_terminate_handler = nullptr;

// Throwing, unlike exiting at once, lets destructors revert faults and stop nodes.
[[maybe_unused]] void* check_allocation(void* block) {
  if (block != nullptr) return block;
  has_allocation_failed = true;
  throw OutOfMemoryError();
}

// Libraries that call malloc themselves throw their own std::bad_alloc.
bool is_handling_bad_alloc() {
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
    return false;
  } catch (const std::bad_alloc&) {
    return true;
  } catch (...) {
    return false;
  }
}

// A std::bad_alloc ends here if it is thrown in a destructor, or in a thread that has no handler.
[[noreturn]] void handle_terminate() {
  if (!has_allocation_failed && !is_handling_bad_alloc()) {
    default_terminate_handler();
    std::abort();
  }
  std::fputs("faultline: out of memory\n", stderr);
  std::_Exit(exit_harness_failed);
}

void print_usage(std::FILE* stream) {
  fmt::print(stream,
             "Tests Cassandra-family stores under faults, and says which guarantees held.\n\n"
             "Usage: faultline COMMAND [FLAGS]\n\n");
  for (const Command& command : get_commands()) {
    fmt::print(stream, "  {:11}{}\n", command.name, command.summary);
  }
  fmt::print(stream, "\n`faultline COMMAND --help` lists a command's flags.\nExit codes: {}\n",
             exit_codes_help);
}

int dispatch_command(std::span<const char* const> arguments) {
  if (arguments.empty()) {
    print_usage(stderr);
    return exit_bad_input;
  }
  const std::string_view first_argument = arguments.front();
  const std::vector<Command> command_list = get_commands();
  if (first_argument == "help" && arguments.size() > 1 && arguments[1][0] != '-') {
    constexpr std::array<const char*, 1> help_flag{"--help"};
    return invoke_command(find_by_name(command_list, "command", arguments[1]), help_flag);
  }
  if (first_argument == "--help" || first_argument == "-h" || first_argument == "help") {
    print_usage(stdout);
    return 0;
  }
  if (first_argument == "--version") {
    fmt::print("faultline {}\n", FAULTLINE_VERSION);
    return 0;
  }
  return invoke_command(find_by_name(command_list, "command", first_argument),
                        arguments.subspan(1));
}

int report_failure(const std::exception& error, int exit_status) {
  print_to_stderr(fmt::format("faultline: {}", error.what()));
  return exit_status;
}

}  // namespace
}  // namespace faultline

#ifdef FAULTLINE_USES_MIMALLOC
// Debian compiles mimalloc as C, so its own operator new aborts instead of throwing, and ignores
// std::set_new_handler. Its operator delete and nothrow overloads remain in use.
// NOLINTBEGIN(misc-new-delete-overloads)
void* operator new(std::size_t size) { return faultline::check_allocation(mi_malloc(size)); }
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return faultline::check_allocation(mi_malloc_aligned(size, static_cast<std::size_t>(alignment)));
}
void* operator new[](std::size_t size, std::align_val_t alignment) {
  return operator new(size, alignment);
}
// NOLINTEND(misc-new-delete-overloads)
#endif

int main(int argc, char** argv) {
  using namespace faultline;
  default_terminate_handler = std::set_terminate(handle_terminate);
  install_signal_handlers();
  try {
    const int exit_status = dispatch_command({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) throw HarnessError("cannot write to standard output");
    return exit_status;
  } catch (const InputError& error) {
    return report_failure(error, exit_bad_input);
  } catch (const InterruptedError& error) {
    return report_failure(error, exit_unknown);
  } catch (const std::bad_alloc&) {
    return report_failure(OutOfMemoryError(), exit_harness_failed);
  } catch (const std::exception& error) {
    return report_failure(error, exit_harness_failed);
  }
}
