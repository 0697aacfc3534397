#include "cluster/existing/settings.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/contains.h"
#include "base/text.h"
#include "cluster/default_settings.h"
#include "cluster/existing/result_row.h"
#include "server/settings.h"

namespace faultline::existing {
namespace {

bool is_duration_setting(std::string_view name) {
  return name.ends_with("_period") || name.ends_with("_window") ||
         (name.ends_with("_timeout") && name != "internode_timeout" &&
          name != "cross_node_timeout");
}

bool is_same_value(std::string_view name, std::string_view left, std::string_view right) {
  if (is_duration_setting(name)) return parse_duration(left) == parse_duration(right);
  return to_lower(left) == to_lower(right);
}

// Whether more data can be lost under `value` than under `other`.
bool is_less_safe(const std::string& name, const std::string& value, const std::string& other) {
  if (name == "commitlog_sync") return value == "periodic";
  if (name == "commitlog_disk_access_mode") return other == "legacy" || other == "mmap";
  if (name == "commitlog_encryption" || name == "enforce_native_deadline_for_hints") {
    return value == "true";
  }
  if (name == "hinted_handoff_disabled_datacenters") return value != "[]";
  if (name == "max_hints_size_per_host") return !value.starts_with('0');
  if (name == "hinted_handoff_enabled") return value == "false";
  if (name == "paxos_variant") return value.find("without_linearizable") != std::string::npos;
  if (name == "max_hint_window") return parse_duration(value) < parse_duration(other);
  return is_duration_setting(name) && parse_duration(value) > parse_duration(other);
}

}  // namespace

Settings parse_node_settings(const cql::Response& response) {
  Settings settings;
  for (const ResultRow& row : get_rows(response)) {
    std::string name = row.get_text("name");
    std::string value = row.get_text("value");
    std::erase(value, '"');  // ScyllaDB's are JSON
    if (value.empty() || value == "null" || value == "NaN") continue;
    constexpr std::string_view legacy_suffix = "_in_ms";
    if (name.ends_with(legacy_suffix)) {
      // From 4.1 the table also has the current name, which takes precedence.
      settings.emplace(name.substr(0, name.size() - legacy_suffix.size()), value + "ms");
    } else {
      settings[name] = value;
    }
  }
  return settings;
}

Settings select_checked_settings(const Settings& node_settings) {
  const std::vector<std::string> modeled = server::list_supported_settings();
  Settings settings;
  for (const auto& [name, value] : node_settings) {
    if (contains(modeled, name) || is_checker_only_setting(name)) {
      settings[name] = value;
    } else if (name == "commitlog_compression.class_name") {
      settings["commitlog_compression"] = value;
    } else if (name == "transparent_data_encryption_options.enabled" ||
               name == "transparent_data_encryption_options_enabled") {
      settings["commitlog_encryption"] = value;
    }
  }
  // ScyllaDB also accepts a list of the datacenters that get hints.
  const auto hints = settings.find("hinted_handoff_enabled");
  if (hints != settings.end() && hints->second != "true") hints->second = "false";
  return settings;
}

bool is_checker_only_setting(std::string_view name) {
  return name == "commitlog_disk_access_mode" || name == "commitlog_compression" ||
         name == "commitlog_encryption" || name == "enforce_native_deadline_for_hints" ||
         name == "durable_writes";
}

Settings merge_least_safe(const std::vector<Settings>& nodes,
                          std::vector<std::string>& differing_names) {
  Settings merged;
  std::set<std::string> differing;
  for (const Settings& settings : nodes) {
    for (const auto& [name, value] : settings) {
      std::string& current = merged.emplace(name, value).first->second;
      if (is_same_value(name, current, value)) continue;
      differing.insert(name);
      if (is_less_safe(name, value, current)) current = value;
    }
  }
  differing_names.insert(differing_names.end(), differing.begin(), differing.end());
  return merged;
}

Settings select_non_stock_settings(Settings settings, bool is_scylla) {
  // Of ScyllaDB's defaults, these are known to equal Cassandra's.
  constexpr auto shared_with_scylla = std::to_array<std::string_view>(
      {"commitlog_sync", "commitlog_sync_period", "hinted_handoff_enabled", "max_hint_window",
       "read_request_timeout", "write_request_timeout"});
  std::erase_if(settings, [&](const auto& setting) {
    const auto& [name, value] = setting;
    if (is_scylla && !contains(shared_with_scylla, name)) return true;
    if (name == "commitlog_encryption" || name == "enforce_native_deadline_for_hints") {
      return value == "false";
    }
    // A node reports the timer of another sync mode as 0, and derives this size from its heap.
    const bool is_unused_timer = name.starts_with("commitlog_sync_") && parse_duration(value) == 0s;
    return is_unused_timer || name == "memtable_heap_space" || is_stock_setting(name, value);
  });
  return settings;
}

Duration get_duration_setting(const Settings& settings, const std::string& name,
                              Duration default_value) {
  const auto setting = settings.find(name);
  return setting == settings.end() ? default_value : parse_duration(setting->second);
}

}  // namespace faultline::existing
