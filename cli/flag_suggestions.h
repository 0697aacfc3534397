#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/arguments.h"

namespace faultline {

// The error message for `argument`, such as `--cl`, which is none of `flags`. It suggests the flags
// that do what this one does in other tools, or else the nearest spelling.
std::string format_unknown_flag_error(std::string_view argument,
                                      const std::vector<FlagDefinition>& flags);

}  // namespace faultline
