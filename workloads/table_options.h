#pragma once

#include <string>
#include <string_view>

#include "base/node.h"

namespace faultline {

// The values of `--set`: cassandra.yaml settings, and options of the workload's table.
struct SettingOverrides {
  Settings node;
  Settings table;
};

// Reads each `KEY=VALUE`. Throws InputError.
SettingOverrides parse_set_flags(const std::vector<std::string>& assignments);

bool is_table_option(std::string_view name);

// These take an option that parse_set_flags has accepted.
bool is_stock_option(const std::string& name, const std::string& text);
// Whether the value differs from the default in a way that the bundled server stores and never
// uses.
bool is_ignored_by_bundled_server(const std::string& name, const std::string& text);

// Formats the WITH clause of CREATE TABLE, without the keyword. Each value is quoted as one
// literal.
std::string format_table_options(const Settings& options);

}  // namespace faultline
