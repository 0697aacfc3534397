#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace faultline {

struct FlagDefinition {
  std::string name;        // without dashes
  std::string value_name;  // as help shows it; empty for a switch
  std::string help;
};

// The flags and positional arguments of a command line, or the same flags as keys of a file.
class Arguments {
 public:
  std::vector<std::string> positional;

  // `source_location` prefixes error messages, such as `test.toml:3: rate`; by default `--rate`.
  void add_value(const std::string& flag, std::string value, std::string source_location = "");
  // Replaces all values of `flag` with `value`.
  void set_value(const std::string& flag, std::string value);

  bool has_flag(std::string_view flag) const { return flags_.contains(flag); }
  std::vector<std::string> get_flag_names() const;
  // Every value, in order.
  std::vector<std::string> get_values(std::string_view flag) const;
  // The last value.
  std::string get_value(std::string_view flag, std::string_view default_value = "") const;
  // Whether a switch is on.
  bool is_enabled(std::string_view flag) const;

  // Returns `parse` applied to the last value, or to `default_value` if there is none. An
  // InputError from `parse` is rethrown with the flag's source location.
  template <class Parse>
  auto parse_value(std::string_view flag, std::string_view default_value, Parse parse) const {
    try {
      return parse(get_value(flag, default_value));
    } catch (const InputError& error) {
      reject_flag(flag, error.what());
    }
  }
  // Throws InputError with `message`, prefixed by the flag's source location.
  [[noreturn]] void reject_flag(std::string_view flag, std::string_view message) const;

 private:
  struct FlagValues {
    std::vector<std::string> values;
    std::string source_location;
  };
  std::map<std::string, FlagValues, std::less<>> flags_;
};

}  // namespace faultline
