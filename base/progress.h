#pragma once

#include <string_view>

namespace faultline {

// Replaces the status line on stderr, if that is a terminal. Empty text removes the line.
void show_progress(std::string_view text);

// Prints a permanent line to stderr, even if that is not a terminal. Used to explain long waits in
// CI logs.
void print_to_stderr(std::string_view text);

}  // namespace faultline
