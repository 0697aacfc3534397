#pragma once

#include "cli/command.h"

namespace faultline {

Command make_suite_command();

}  // namespace faultline
