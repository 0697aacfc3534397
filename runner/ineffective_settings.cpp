#include "runner/ineffective_settings.h"

#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/default_settings.h"
#include "cluster/target.h"
#include "workloads/table_options.h"

namespace faultline {
namespace {

using ReasonsBySetting = std::map<std::string, std::string>;  // by the name of the setting

// Each sync mode has its own timer.
void add_unused_sync_timers(const Settings& settings, ReasonsBySetting& reasons) {
  const std::string mode =
      to_lower(add_defaults(settings, DefaultsProfile::stock).at("commitlog_sync"));
  const Settings timers{{"commitlog_sync_period", "periodic"},
                        {"commitlog_sync_group_window", "group"}};
  for (const auto& [name, required_mode] : timers) {
    if (!settings.contains(name) || mode == required_mode) continue;
    reasons[name] = fmt::format("{} has no effect with commitlog_sync={}; it needs {}", name, mode,
                                required_mode);
  }
}

void add_ignored_table_options(const Settings& options, ReasonsBySetting& reasons) {
  for (const auto& [name, value] : options) {
    if (!is_ignored_by_bundled_server(name, value)) continue;
    reasons[name] = fmt::format(
        "{}={} has no effect on the bundled server; --target cassandra tests it", name, value);
  }
}

}  // namespace

void check_settings_take_effect(TestConfig& config) {
  ReasonsBySetting reasons;
  const TargetProfile profile = get_target_profile(config.cluster);
  if (!profile.is_existing_cluster) add_unused_sync_timers(config.cluster.settings, reasons);
  if (!config.table_options.empty() && profile.is_bundled) {
    add_ignored_table_options(config.table_options, reasons);
  }
  const TestOptions& options = config.specified_options;
  for (const auto& [name, reason] : reasons) {
    const bool is_specified =
        options.settings.node.contains(name) || options.settings.table.contains(name);
    if (is_specified && !options.portable_settings.contains(name))
      options.reject_option("set", reason);
    config.notes.push_back(reason + '.');
  }
}

}  // namespace faultline
