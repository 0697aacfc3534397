#pragma once

#include "cli/command.h"

namespace faultline {

Command make_matrix_command();

}  // namespace faultline
