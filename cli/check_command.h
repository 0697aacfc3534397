#pragma once

#include "cli/command.h"

namespace faultline {

// `faultline check`: checks stored runs and Jepsen histories.
Command make_check_command();

}  // namespace faultline
