#include "cli/command.h"

#include <algorithm>
#include <optional>

// The parser that cxxopts builds on std::regex overflows the stack on a long argument.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>
#include <fmt/core.h>

#include "base/text.h"
#include "cli/flag_suggestions.h"

namespace faultline {
namespace {

// The error in a flag's value, if there is one. `value` is nullopt if none was specified.
std::optional<std::string> find_value_error(const FlagDefinition& flag,
                                            std::optional<std::string_view> value) {
  if (flag.value_name.empty()) {
    if (!value || *value == "true" || *value == "false") return std::nullopt;
    return fmt::format("--{}: '{}' is neither true nor false", flag.name, *value);
  }
  if (!value)
    return fmt::format("--{0}: the value is missing; write --{0} {1}", flag.name, flag.value_name);
  if (value->empty() && (flag.value_name == "DIR" || flag.value_name == "FILE"))
    return fmt::format("--{}: the path is empty", flag.name);
  return std::nullopt;
}

// Rewrites the command line for cxxopts, which accepts a one-letter name only after a single dash,
// and would take a following flag for a missing value. A flag with an invalid value is omitted and
// added to `errors`, so that the remaining flags can still be parsed.
std::vector<std::string> normalize_arguments(const Command& command,
                                             std::span<const char* const> argv,
                                             std::vector<std::string>& errors) {
  std::vector<std::string> normalized{command.name};
  for (std::size_t index = 0; index < argv.size(); ++index) {
    const std::string_view argument = argv[index];
    const std::size_t equals = argument.find('=');
    const auto flag = std::ranges::find_if(command.flags, [&](const FlagDefinition& candidate) {
      return argument.substr(0, equals) == "--" + candidate.name ||
             (argument.size() == 2 && argument == "-" + candidate.name);
    });
    if (flag == command.flags.end()) {
      normalized.emplace_back(argument);
      continue;
    }
    const bool is_switch = flag->value_name.empty();
    std::optional<std::string> value;
    if (equals != std::string_view::npos) {
      value = is_switch ? to_lower(argument.substr(equals + 1))
                        : std::string(argument.substr(equals + 1));
    } else if (!is_switch && index + 1 < argv.size() &&
               !std::string_view(argv[index + 1]).starts_with("--")) {
      value = argv[++index];
    }
    if (const auto error = find_value_error(*flag, value)) {
      errors.push_back(*error);
    } else if (is_switch) {
      normalized.push_back(fmt::format("--{}={}", flag->name, value.value_or("true")));
    } else {
      normalized.push_back((flag->name.size() == 1 ? "-" : "--") + flag->name);
      normalized.push_back(*value);
    }
  }
  return normalized;
}

cxxopts::Options make_parser_options(const Command& command) {
  cxxopts::Options options("faultline " + command.name, command.summary + "\n");
  options.custom_help("[FLAGS] " + command.usage).set_width(100).allow_unrecognised_options();
  for (const FlagDefinition& flag : command.flags) {
    if (flag.value_name.empty()) {
      options.add_options()(flag.name, flag.help);
    } else {
      options.add_options()(flag.name, flag.help, cxxopts::value<std::string>(), flag.value_name);
    }
  }
  options.add_options()("h,help", "Show this help");
  return options;
}

Arguments parse_arguments(const Command& command, cxxopts::Options& options,
                          std::span<const char* const> argv) {
  std::vector<std::string> errors;
  const std::vector<std::string> normalized = normalize_arguments(command, argv, errors);
  std::vector<const char*> pointers;
  for (const std::string& argument : normalized) pointers.push_back(argument.c_str());
  const auto parsed = options.parse(static_cast<int>(pointers.size()), pointers.data());

  Arguments arguments;
  for (const auto& parsed_flag : parsed.arguments())
    arguments.add_value(parsed_flag.key(), parsed_flag.value());
  bool has_unknown_flag = false;
  for (const std::string& argument : parsed.unmatched()) {
    if (argument.starts_with('-') && argument != "-") {
      has_unknown_flag = true;
      errors.push_back(
          format_unknown_flag_error(argument.substr(0, argument.find('=')), command.flags));
    } else if (command.usage.empty()) {
      errors.push_back(
          fmt::format("{} takes only flags, and '{}' is none", command.name, argument));
    } else if (!has_unknown_flag) {  // otherwise it may be that flag's value
      arguments.positional.push_back(argument);
    }
  }
  if (errors.empty()) return arguments;
  const InputError error(errors.front());
  if (command.on_usage_error != nullptr) command.on_usage_error(arguments, error);
  throw InputError(error);
}

}  // namespace

int invoke_command(const Command& command, std::span<const char* const> argv) {
  cxxopts::Options options = make_parser_options(command);
  Arguments arguments;
  try {
    arguments = parse_arguments(command, options, argv);
  } catch (const cxxopts::exceptions::parsing& error) {
    throw InputError(error.what());
  }
  if (!arguments.has_flag("help")) return command.run(arguments);
  fmt::print("{}{}{}", options.help(), command.details.empty() ? "" : "\n", command.details);
  return 0;
}

}  // namespace faultline
