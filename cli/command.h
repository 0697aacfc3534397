#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "config/arguments.h"

namespace faultline {

struct Command {
  std::string name;
  std::string usage;    // what follows the name: `FILE...`; empty if it takes only flags
  std::string summary;  // one line
  std::vector<FlagDefinition> flags;
  std::string details;                     // appended to --help: lists of names, examples
  int (*run)(const Arguments& arguments);  // returns the exit code
  // Called with the valid flags before a usage error, such as an unknown flag, is thrown.
  void (*on_usage_error)(const Arguments& valid_flags, const InputError& error) = nullptr;
};

// Parses `argv`, the arguments after the command's name, and runs `command` or prints its help.
// Throws InputError.
int invoke_command(const Command& command, std::span<const char* const> argv);

}  // namespace faultline
