#include "checker/evidence/server_behavior.h"

#include <algorithm>

#include "base/text.h"

namespace faultline {
namespace {

// Periodic sync marks the entries of a memory-mapped commit log as replayable this often.
constexpr Duration commit_log_marker_interval = 100ms;
// docs/verdicts.md has the measurement behind it.
constexpr Duration real_time_margin = 2s;

// The value in lower case, or "" if `name` is not set.
std::string get_setting(const Settings& settings, const std::string& name) {
  const auto entry = settings.find(name);
  return entry == settings.end() ? "" : to_lower(entry->second);
}

// Reads `name`, or its spelling before Cassandra 4.1, `NAME_in_ms`.
Duration get_duration_setting(const Settings& settings, const std::string& name,
                              Duration default_value) {
  if (settings.contains(name)) return parse_duration(settings.at(name));
  if (settings.contains(name + "_in_ms"))
    return parse_duration(settings.at(name + "_in_ms") + "ms");
  return default_value;
}

// Any other commit log keeps unsynced entries in the process.
bool has_memory_mapped_commit_log(const TestMetadata& setup) {
  const Settings& settings = setup.settings;
  const std::string encryption = get_setting(settings, "commitlog_encryption");
  if (setup.existing_cluster && encryption.empty()) return false;
  if (!setup.properties.can_map_commit_log) return false;
  const std::string access_mode = get_setting(settings, "commitlog_disk_access_mode");
  return encryption != "true" && !settings.contains("transparent_data_encryption_options") &&
         get_setting(settings, "commitlog_compression").empty() &&
         (access_mode.empty() || access_mode == "legacy" || access_mode == "mmap");
}

LossWindows compute_commit_log_windows(const TestMetadata& setup, Duration scheduling_margin) {
  if (get_setting(setup.settings, "durable_writes") == "false") {
    return {unlimited_window, unlimited_window};
  }
  const std::string mode = get_setting(setup.settings, "commitlog_sync");
  if (!mode.empty() && mode != "periodic") return {};
  const Duration period = get_duration_setting(setup.settings, "commitlog_sync_period", 10s);
  // Cassandra holds writes back once its sync lags by half a period. A simulated one never lags.
  const Duration sync_lag = scheduling_margin > 0s ? period / 2 : 0s;
  const Duration until_sync = period + sync_lag + std::max<Duration>(scheduling_margin, 1s);
  if (!has_memory_mapped_commit_log(setup)) return {until_sync, until_sync};
  // No marker is written during a sync, which can be slow on a disk that has other work.
  const Duration marker_lag = setup.existing_cluster ? sync_lag : 0s;
  return {commit_log_marker_interval + marker_lag + scheduling_margin, until_sync};
}

Duration compute_hint_window(const TestMetadata& setup) {
  const Settings& settings = setup.settings;
  const std::string enabled = get_setting(settings, "hinted_handoff_enabled");
  if (enabled == "false" || (enabled.empty() && setup.existing_cluster)) return 0s;
  if (!setup.properties.has_verified_hint_drain) return 0s;
  // A size of 0, in any unit, is no limit.
  const bool has_size_limit =
      get_setting(settings, "max_hints_size_per_host").find_first_of("123456789") !=
      std::string::npos;
  const std::string excluded = get_setting(settings, "hinted_handoff_disabled_datacenters");
  if (has_size_limit || !(excluded.empty() || excluded == "[]") ||
      settings.contains("cassandra.maxHintTTL") ||
      get_setting(settings, "enforce_native_deadline_for_hints") == "true") {
    return 0s;
  }
  return get_duration_setting(settings, "max_hint_window", 3h);
}

}  // namespace

ServerBehavior::ServerBehavior(const TestMetadata& setup)
    : scheduling_margin(setup.properties.has_virtual_time ? 0s : real_time_margin),
      write_timeout(get_duration_setting(setup.settings, "write_request_timeout", 2s)),
      ring_delay(3s),
      has_consistent_joins(get_setting(setup.settings, "cassandra.consistent.rangemovement") !=
                           "false"),
      expires_messages(!setup.existing_cluster &&
                       get_setting(setup.settings, "internode_timeout") != "false" &&
                       get_setting(setup.settings, "cross_node_timeout") != "false"),
      has_read_repair(get_setting(setup.table_options, "read_repair") != "none"),
      may_store_hints(get_setting(setup.settings, "hinted_handoff_enabled") != "false" ||
                      setup.existing_cluster),
      hint_window(compute_hint_window(setup)),
      commit_log_windows(compute_commit_log_windows(setup, scheduling_margin)) {
  if (const std::string delay = get_setting(setup.settings, "cassandra.ring_delay_ms");
      !delay.empty()) {
    ring_delay = parse_duration(delay + "ms");
  }
  // A hint is made once its replica has timed out, and waits in memory for the next flush. Its file
  // is synced only when its replica is up.
  const Duration until_flush = write_timeout + scheduling_margin + 1s +
                               get_duration_setting(setup.settings, "hints_flush_period", 10s);
  hint_windows = {setup.existing_cluster ? unlimited_window : until_flush, unlimited_window};
}

}  // namespace faultline
