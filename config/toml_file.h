#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "config/arguments.h"
#include "config/toml_value.h"

namespace faultline {

// The value of the `format` key in each of our TOML files.
inline constexpr int toml_format_version = 1;

// These return the root table, and throw InputError with the source location. `name` identifies
// `text` in error messages. Inline tables may span lines, as in TOML 1.1.
TomlValue parse_toml(std::string_view text, const std::string& name);
// Also checks `format`.
TomlValue parse_toml_file(std::string_view text, const std::string& name);
TomlValue read_toml_file(const std::filesystem::path& path);

enum class TomlFileKind : std::uint8_t { scenario, workload, cluster };

// Throws InputError, naming the right command line, if the keys of `file` show that it is not of
// the `expected` kind.
void check_file_kind(const TomlValue& file, TomlFileKind expected);

// Returns the members of `table` that `flags` names, as command-line values: a list is joined with
// commas, and `set` gets one value per setting.
Arguments parse_toml_flags(const TomlValue& table, const std::vector<FlagDefinition>& flags);

// Parses a table of settings, or a list of `KEY=VALUE`. Nested tables produce dotted names.
Settings parse_toml_settings(const TomlValue& value);

}  // namespace faultline
