#include "cluster/default_settings.h"

#include <algorithm>
#include <array>

#include "base/contains.h"
#include "base/errors.h"
#include "base/text.h"
#include "server/settings.h"
#include "topology/kv/config.h"

namespace faultline {
namespace {

// From conf/cassandra.yaml of 4.1 and 5.0, or from Config.java where that file has no value.
const Settings& get_stock_values() {
  static const Settings values{
      {"auto_snapshot", "true"},
      {"cas_contention_timeout", "1000ms"},
      {"commit_failure_policy", "stop"},
      {"commitlog_disk_access_mode", "legacy"},
      {"commitlog_sync", "periodic"},
      {"commitlog_sync_group_window", "1000ms"},
      {"commitlog_sync_period", "10000ms"},
      {"disk_failure_policy", "stop"},
      {"hint_window_persistent_enabled", "true"},
      {"hinted_handoff_enabled", "true"},
      {"hints_flush_period", "10000ms"},
      {"inter_dc_tcp_nodelay", "false"},
      {"materialized_views_enabled", "false"},
      {"max_hint_window", "3h"},
      {"num_tokens", "16"},
      {"paxos_state_purging", "legacy"},
      {"storage_compatibility_mode", "CASSANDRA_4"},
  };
  return values;
}

const Settings& get_legacy_values() {
  static const Settings values{{"cas_contention_timeout", "1800ms"}, {"commitlog_sync", "batch"}};
  return values;
}

// Cassandra also accepts a duration under its pre-4.1 name, and rejects a file with both names.
void add_unless_set(Settings& settings, const std::string& name, const std::string& value) {
  if (!settings.contains(name + "_in_ms")) settings.emplace(name, value);
}

void add_stock_value(Settings& settings, const std::string& name) {
  add_unless_set(settings, name, get_stock_values().at(name));
}

}  // namespace

Settings add_defaults(Settings settings, DefaultsProfile defaults) {
  // These stores acknowledge a write from disk, and have no sync period of their own.
  if (kv::has_flavor(settings)) {
    settings.emplace("commitlog_sync", "batch");
    return settings;
  }
  for (const auto& [name, legacy_value] : get_legacy_values()) {
    const bool is_stock = defaults == DefaultsProfile::stock;
    add_unless_set(settings, name, is_stock ? get_stock_values().at(name) : legacy_value);
  }
  return settings;
}

Settings get_effective_settings(Settings settings, std::string_view cassandra_version) {
  for (const std::string name : {"commitlog_sync_period", "commitlog_sync_group_window",
                                 "hints_flush_period", "max_hint_window"}) {
    if (const auto old = settings.extract(name + "_in_ms")) settings[name] = old.mapped() + "ms";
  }
  settings = add_defaults(std::move(settings), DefaultsProfile::stock);
  const std::string sync_mode = to_lower(settings.at("commitlog_sync"));
  if (sync_mode == "periodic") add_stock_value(settings, "commitlog_sync_period");
  if (sync_mode == "group") add_stock_value(settings, "commitlog_sync_group_window");
  if (kv::has_flavor(settings)) return settings;

  for (const char* const name : {"hinted_handoff_enabled", "hint_window_persistent_enabled",
                                 "hints_flush_period", "max_hint_window"}) {
    add_stock_value(settings, name);
  }
  if (cassandra_version.starts_with("5.")) add_stock_value(settings, "commitlog_disk_access_mode");
  return settings;
}

bool is_stock_setting(const std::string& name, const std::string& value) {
  if (!contains(server::list_supported_settings(), name)) {
    const auto stock = get_stock_values().find(name);
    return stock != get_stock_values().end() && to_lower(stock->second) == to_lower(value);
  }
  try {
    // Parsed, so that 10s equals 10000ms.
    return server::parse_settings({{name, value}}) == server::NodeSettings();
  } catch (const InputError&) {
    return false;  // a value that only real Cassandra accepts, such as Paxos v2
  }
}

}  // namespace faultline
