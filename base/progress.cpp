#include "base/progress.h"

#include <cstdio>

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"

namespace faultline {

void show_progress(std::string_view text) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  // Wrapping is off while the line is written: a wrapped line could not be erased.
  if (!is_terminal) return;
  std::fputs(fmt::format("\r\x1b[K\x1b[?7l{}\x1b[?7h", escape_control_characters(text)).c_str(),
             stderr);
}

void print_to_stderr(std::string_view text) {
  show_progress("");
  std::fputs((escape_control_characters(text) + "\n").c_str(), stderr);
}

}  // namespace faultline
