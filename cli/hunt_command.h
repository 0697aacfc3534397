#pragma once

#include "cli/command.h"

namespace faultline {

Command make_hunt_command();

}  // namespace faultline
