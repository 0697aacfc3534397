#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace faultline {

// Scripts that complete commands and flags, and otherwise file names.
std::string generate_bash_completion(std::span<const Command> commands);
std::string generate_zsh_completion(std::span<const Command> commands);
std::string generate_fish_completion(std::span<const Command> commands);

}  // namespace faultline
