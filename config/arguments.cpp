#include "config/arguments.h"

#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace faultline {

void Arguments::add_value(const std::string& flag, std::string value, std::string source_location) {
  FlagValues& entry = flags_[flag];
  entry.values.push_back(std::move(value));
  entry.source_location = std::move(source_location);
}

void Arguments::set_value(const std::string& flag, std::string value) {
  flags_[flag] = {.values = {std::move(value)}};
}

std::vector<std::string> Arguments::get_flag_names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : flags_) names.push_back(name);
  return names;
}

std::vector<std::string> Arguments::get_values(std::string_view flag) const {
  const auto found = flags_.find(flag);
  return found == flags_.end() ? std::vector<std::string>() : found->second.values;
}

std::string Arguments::get_value(std::string_view flag, std::string_view default_value) const {
  const auto found = flags_.find(flag);
  return found == flags_.end() ? std::string(default_value) : found->second.values.back();
}

bool Arguments::is_enabled(std::string_view flag) const {
  return parse_value(flag, "false", parse_boolean);
}

void Arguments::reject_flag(std::string_view flag, std::string_view message) const {
  const auto found = flags_.find(flag);
  if (found == flags_.end() || found->second.source_location.empty()) {
    throw InputError(fmt::format("--{}: {}", flag, message));
  }
  throw InputError(fmt::format("{}: {}", found->second.source_location, message));
}

}  // namespace faultline
