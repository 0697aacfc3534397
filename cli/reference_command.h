#pragma once

#include "cli/command.h"

namespace faultline {

Command make_reference_command();

}  // namespace faultline
