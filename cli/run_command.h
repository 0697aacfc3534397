#pragma once

#include "cli/command.h"

namespace faultline {

Command make_run_command();

}  // namespace faultline
