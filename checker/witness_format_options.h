#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace faultline {

// Formatters for witness text, for checkers that identify operations and values by number.
struct WitnessFormatOptions {
  // Formats an operation, by its index in the checker's input: `line 12`, `op 118`.
  std::function<std::string(std::size_t)> format_op = [](std::size_t index) {
    return "op " + std::to_string(index);
  };
  // Formats a value or a key.
  std::function<std::string(std::int64_t)> format_value = [](std::int64_t number) {
    return std::to_string(number);
  };
  // Optional. Overrides the name of an operation's action, such as `acquire` for a `cas`.
  std::function<std::string(std::size_t)> format_action;
};

}  // namespace faultline
