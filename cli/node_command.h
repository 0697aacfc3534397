#pragma once

#include "cli/command.h"

namespace faultline {

// `faultline node`: the bundled server as a process.
Command make_node_command();

}  // namespace faultline
