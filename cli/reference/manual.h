#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace faultline {

// Every command with its flags and details, and every anomaly and cause.
std::string generate_markdown_manual(std::span<const Command> commands);
std::string generate_man_page(std::span<const Command> commands);

}  // namespace faultline
