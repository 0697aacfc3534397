#pragma once

#include "cli/command.h"

namespace faultline {

Command make_ring_command();

}  // namespace faultline
