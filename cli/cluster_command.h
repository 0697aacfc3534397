#pragma once

#include "cli/command.h"

namespace faultline {

// `faultline cluster up|down|status|do|heal`.
Command make_cluster_command();

}  // namespace faultline
