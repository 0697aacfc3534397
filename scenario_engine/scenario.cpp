#include "scenario_engine/scenario.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "base/embedded_file.h"
#include "base/names.h"
#include "base/text.h"
#include "checker/forbidden_anomalies.h"
#include "cluster/default_settings.h"
#include "cluster/existing/target.h"
#include "config/toml_file.h"
#include "databases/databases.h"
#include "runner/flags.h"
#include "runner/test_config.h"
#include "scenario_engine/execution/script_interpreter.h"
#include "scenario_engine/script/reader.h"
#include "scenario_engine/script/requirements.h"
#include "scenario_engine/script/toml_conversion.h"
#include "topology/layout.h"
#include "workloads/table_options.h"

namespace faultline {

std::span<const EmbeddedFile> get_built_in_scenario_files();  // made by the build, from scenarios/

namespace scenario {
namespace {

namespace fs = std::filesystem;

// Unlike a workload's seed it is fixed, so that a scenario behaves the same for every user.
constexpr std::uint64_t default_seed = 1;

bool is_script_flag(std::string_view flag) {
  return flag == "target" || flag == "topology" || flag == "rf" || flag == "wan-rtt" ||
         flag == "set" || flag == "bug" || flag == "seed";
}

TomlValue read_source(const std::string& path_or_name) {
  std::error_code ignored;
  if (fs::is_directory(path_or_name, ignored)) {
    if (fs::exists(fs::path(path_or_name) / "test.toml"))
      return read_toml_file(fs::path(path_or_name) / "test.toml");
  } else if (fs::exists(path_or_name, ignored)) {
    return read_toml_file(path_or_name);
  }
  for (const EmbeddedFile& file : get_built_in_scenario_files()) {
    if (is_same_name(fs::path(file.name).stem().string(), path_or_name)) {
      return parse_toml_file(file.content, std::string(file.name));
    }
  }
  if (fs::is_directory(path_or_name, ignored)) {
    throw InputError(fmt::format(
        "{} is a directory; use `faultline suite` to run the scenarios in it", path_or_name));
  }
  if (path_or_name.find_first_of("/.") != std::string::npos) return read_toml_file(path_or_name);
  const auto suggestion = find_nearest_name(path_or_name, get_built_in_names());
  throw InputError(fmt::format("'{}' is neither a file nor a built-in scenario; {}", path_or_name,
                               suggestion ? "did you mean '" + *suggestion + "'?"
                                          : "`faultline suite --list` lists the built-in ones"));
}

// A command-line flag replaces the file's value, but `--set` replaces only the settings it names.
Arguments merge_flags(const Arguments& file, const Arguments& command_line_flags) {
  Arguments flags = file;
  for (const std::string& flag : command_line_flags.get_flag_names()) {
    bool replaces = flag != "set";
    for (const std::string& value : command_line_flags.get_values(flag)) {
      if (replaces) {
        flags.set_value(flag, value);
      } else {
        flags.add_value(flag, value);
      }
      replaces = false;
    }
  }
  return flags;
}

Settings parse_node_settings(const Arguments& flags) {
  const SettingOverrides set = parse_set_flags(flags.get_values("set"));
  if (set.table.empty()) return set.node;
  throw InputError(
      fmt::format("{} is a table option; in a scenario with steps, set it in CREATE TABLE",
                  set.table.begin()->first));
}

DefaultsProfile read_defaults(const TomlValue& file) {
  const TomlValue* defaults = file.find("defaults");
  if (defaults == nullptr) return DefaultsProfile::legacy;
  if (!is_same_name(defaults->get_text(), "stock")) {
    defaults->reject_value(fmt::format("expected \"stock\", got '{}'", defaults->text));
  }
  return DefaultsProfile::stock;
}

// As `--set` flags, so that the run's command and test.toml repeat them.
void add_legacy_defaults(Arguments& flags) {
  if (is_cluster_file(flags.get_value("target")) ||
      !select_database(parse_test_options(flags)).get_traits().supports_cql)
    return;
  const Settings specified = flags.parse_value(
      "set", "", [&](auto) { return parse_set_flags(flags.get_values("set")).node; });
  for (const auto& [name, value] : add_defaults(specified, DefaultsProfile::legacy)) {
    if (!specified.contains(name)) flags.add_value("set", fmt::format("{}={}", name, value));
  }
}

// Returns the settings that `requires` implies, except those that a flag or a step sets.
Settings get_implied_settings(const Scenario& scenario) {
  const Requirements& requirements = scenario.script.requirements;
  if (scenario.skip_reason || requirements.features.empty()) return {};
  Settings specified = parse_set_flags(scenario.flags.get_values("set")).node;
  for (const Step* step : flatten_steps(scenario.script.steps)) {
    if (const auto* process = find_operation<ProcessOperation>(*step)) {
      specified.insert(process->settings.begin(), process->settings.end());
    }
  }
  return get_required_settings(requirements, get_target_profile(scenario.cluster_config),
                               specified);
}

void read_script(const TomlValue& file, Scenario& scenario) {
  const Arguments& flags = scenario.flags;
  for (const FlagDefinition& flag : get_test_flags()) {
    if (flags.has_flag(flag.name) && !is_script_flag(flag.name)) {
      flags.reject_flag(flag.name,
                        fmt::format("this flag applies only to a workload, and {} has steps",
                                    scenario.path_or_name));
    }
  }
  for (const char* const key : {"expect", "measure", "census"}) {
    if (const TomlValue* specified = file.find(key)) {
      specified->reject_value(
          "this key applies only to a workload; steps use rows, applied and error");
    }
  }
  Script& script = scenario.script;
  script.topology = flags.get_value("topology", script.topology);
  script.rf = flags.get_value("rf", script.rf);
  const Layout layout = flags.parse_value("topology", script.topology,
                                          [](auto text) { return parse_topology(text); });
  flags.parse_value("rf", script.rf, [&](auto text) { return read_rf(text, layout); });
  if (flags.has_flag("wan-rtt"))
    script.wan_rtt = flags.parse_value("wan-rtt", "", parse_non_negative_duration);
  script.settings = flags.parse_value("set", "", [&](auto) { return parse_node_settings(flags); });
  script.settings = add_defaults(script.settings, read_defaults(file));
  script.steps = read_steps(file.require_member("steps"), layout);
  script.settings.merge(get_implied_settings(scenario));

  const ClusterConfig base{.target = scenario.cluster_config.target,
                           .seed = parse_test_options(flags).seed.value_or(default_seed)};
  scenario.cluster_config =
      flags.parse_value("set", "", [&](auto) { return make_cluster_config(script, base); });
  if (scenario.skip_reason) return;
  flags.parse_value("set", "", [&](auto) { return get_target_profile(scenario.cluster_config); });
  scenario.cluster_config.bug = flags.get_value("bug");
  flags.parse_value("bug", "", [&](auto) { return get_target_profile(scenario.cluster_config); });
  check_steps(script.steps, scenario.cluster_config, *file.file);
}

void read_workload_run(const TomlValue& file, Scenario& scenario) {
  if (const TomlValue* expect = file.find("expect")) {
    for (const TomlValue* item : expect->get_list()) {
      item->parse_with([](std::string_view text) { return ForbiddenAnomalies(text); });
      for (const std::string& name : split_text(item->text, ','))
        scenario.expected_anomalies.push_back(name);
    }
  }
  if (const TomlValue* measure = file.find("measure")) scenario.bounds = read_bounds(*measure);
  if (scenario.skip_reason) return;
  make_test(scenario);  // first, so that an error in `set` names the file's line
  if (read_defaults(file) == DefaultsProfile::legacy) add_legacy_defaults(scenario.flags);
  for (const auto& [name, value] : get_implied_settings(scenario)) {
    scenario.flags.add_value("set", fmt::format("{}={}", name, value));
  }
  const TestConfig test = make_test(scenario);
  if (const TomlValue* rebalance_table = file.find("census"))
    scenario.rebalance_test = kv::parse_rebalance_test(*rebalance_table, test);
}

}  // namespace

Scenario load_scenario(const std::string& path_or_name, const Arguments& command_line_flags) {
  const TomlValue file = read_source(path_or_name);
  check_file_kind(file, TomlFileKind::scenario);
  std::vector<std::string> keys = get_names(get_test_flags());
  keys.insert(keys.begin(), {"format", "defaults", "title", "source", "requires", "steps", "expect",
                             "measure", "census"});
  file.validate_keys(keys);

  Scenario scenario{
      .path_or_name = path_or_name,
      .name = fs::path(*file.file).stem(),
      .command_line_flags = command_line_flags,
      .flags = merge_flags(parse_toml_flags(file, get_test_flags()), command_line_flags)};
  Script& script = scenario.script;
  if (const TomlValue* title = file.find("title")) script.title = title->get_text();
  if (const TomlValue* source = file.find("source")) script.source = source->get_text();
  if (const TomlValue* requirements = file.find("requires"))
    script.requirements = read_requirements(*requirements);

  // Omits the settings, because a target that is skipped may not support them.
  scenario.flags.parse_value(
      "target", scenario.cluster_config.target, [&](const std::string& target) {
        scenario.cluster_config = {.target = target, .layout = parse_topology(script.topology)};
        // A cluster that exists already has a profile only as part of a workload's test.
        if (file.find("steps") == nullptr && file.find("requires") == nullptr) return;
        scenario.skip_reason = find_unmet_requirement(script.requirements,
                                                      get_target_profile(scenario.cluster_config));
      });
  if (file.find("steps") != nullptr) {
    read_script(file, scenario);
  } else {
    read_workload_run(file, scenario);
  }
  return scenario;
}

TestConfig make_test(const Scenario& scenario) {
  TestOptions options = parse_test_options(scenario.flags);
  const SettingOverrides overrides = parse_test_options(scenario.command_line_flags).settings;
  for (const Settings* settings : {&options.settings.node, &options.settings.table}) {
    for (const auto& [name, value] : *settings) {
      if (!overrides.node.contains(name) && !overrides.table.contains(name))
        options.portable_settings.insert(name);
    }
  }
  return make_test_config(options);
}

std::vector<std::string> get_built_in_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : get_built_in_scenario_files())
    names.push_back(fs::path(file.name).stem());
  return names;
}

}  // namespace scenario
}  // namespace faultline
