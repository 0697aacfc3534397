#pragma once

#include <string_view>
#include <vector>

#include "cli/command.h"

namespace faultline {

inline constexpr std::string_view exit_codes_help =
    "0 valid, 1 invalid, 2 unknown, 254 bad arguments or input, 255 the harness failed.";

// Every command, in the order that --help lists them.
std::vector<Command> get_commands();

}  // namespace faultline
