#include "scenario_engine/script/requirements.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "scenario_engine/script/verbs.h"

namespace faultline::scenario {
namespace {

// A longer sleep is accepted only on a target with virtual time.
constexpr Duration max_real_sleep = 24h;

enum class ServerKind : std::uint8_t { any, real, bundled };

struct FeatureRequirement {
  std::string_view name;
  std::optional<Capability> capability;
  ServerKind server = ServerKind::any;
  std::string_view versions = ">=0";
  // The cassandra.yaml setting that enables it, if it is off by default.
  std::string_view setting;
  std::string_view setting_before_4_1;
  std::string_view value = "true";
};

constexpr auto features = std::to_array<FeatureRequirement>({
    {"partition", Capability::partition},
    {"message-rules", Capability::message_rules},
    {"kill", Capability::kill},
    {"pause", Capability::pause},
    {"clock", Capability::clock},
    {"admin", Capability::admin},
    {"membership", Capability::membership},
    {"power-loss", Capability::power_loss},
    {"disk", Capability::disk_faults},
    {"virtual-time", Capability::virtual_time},
    {"cassandra", {}, ServerKind::real},
    {"bundled", {}, ServerKind::bundled},
    {"sai", {}, ServerKind::any, ">=5.0"},
    {"materialized-views",
     {},
     ServerKind::real,
     ">=0",
     "materialized_views_enabled",
     "enable_materialized_views"},
    {"paxos-v2", {}, ServerKind::real, ">=4.1", "paxos_variant", "", "v2"},
    {"sasi", {}, ServerKind::real, ">=3.11", "sasi_indexes_enabled", "enable_sasi_indexes"},
    {"user-defined-functions",
     {},
     ServerKind::real,
     ">=0",
     "user_defined_functions_enabled",
     "enable_user_defined_functions"},
    {"transient-replication",
     {},
     ServerKind::real,
     ">=4.0",
     "transient_replication_enabled",
     "enable_transient_replication"},
    {"data-masking", {}, ServerKind::real, ">=5.0", "dynamic_data_masking_enabled"},
});

// The numbers of `5.0.9` or `5.1-alpha1`.
std::vector<std::int64_t> parse_version_numbers(std::string_view version) {
  std::vector<std::int64_t> numbers;
  for (const std::string& part : split_text(version.substr(0, version.find_first_of("-~+")), '.')) {
    if (part != "x" && part != "*") numbers.push_back(parse_integer(part, 0, 1'000'000));
  }
  return numbers;
}

// Compares only as many components as `bound` has: 5.0.9 satisfies `5.0` and `<=5.0`, not `>5.0`.
bool is_within_bound(std::string_view version, std::string_view bound) {
  const std::string_view comparison = bound.substr(0, bound.find_first_not_of("<>=!"));
  const std::vector<std::int64_t> expected = parse_version_numbers(bound.substr(comparison.size()));
  std::vector<std::int64_t> actual = parse_version_numbers(version);
  actual.resize(expected.size());
  if (!expected.empty()) {
    if (comparison.empty() || comparison == "=" || comparison == "==") return actual == expected;
    if (comparison == "!=") return actual != expected;
    if (comparison == "<") return actual < expected;
    if (comparison == "<=") return actual <= expected;
    if (comparison == ">") return actual > expected;
    if (comparison == ">=") return actual >= expected;
  }
  throw InputError(
      fmt::format(R"('{}' is not a version constraint such as "4.1" or ">=4.0, <5")", bound));
}

bool is_within_bounds(std::string_view version, std::string_view bounds) {
  bool is_within = true;
  for (const std::string& bound : split_text(bounds, ','))
    is_within &= is_within_bound(version, bound);
  return is_within;
}

bool has_feature(const TargetProfile& target, const FeatureRequirement& feature) {
  return (!feature.capability || target.capabilities.contains(*feature.capability)) &&
         feature.server != (target.is_bundled ? ServerKind::real : ServerKind::bundled) &&
         is_within_bounds(target.version, feature.versions);
}

std::string format_skip_advice(Capability capability) {
  return fmt::format(
      R"(to skip the scenario there, add requires = {{ features = ["{}"] }})",
      std::ranges::find(features, capability, &FeatureRequirement::capability)->name);
}

void check_step(const Step& step, const ClusterConfig& config, const TargetProfile& target) {
  const auto required =
      step.statement.reachable_nodes ? Capability::message_rules : get_verb(step).capability;
  if (required && !target.capabilities.contains(*required)) {
    const auto remedy = target.remedies.find(*required);
    throw InputError(fmt::format(
        "the target {} does not support {}; {}", config.target,
        step.statement.reachable_nodes ? "reach" : get_verb(step).name,
        remedy == target.remedies.end() ? format_skip_advice(*required) : remedy->second));
  }
  if (step.type == StepType::sleep && step.duration > max_real_sleep &&
      !target.capabilities.contains(Capability::virtual_time)) {
    throw InputError(fmt::format("{} has no virtual time, so this sleep would take {}; {}",
                                 config.target, format_duration(step.duration),
                                 format_skip_advice(Capability::virtual_time)));
  }
  const auto* process = find_operation<ProcessOperation>(step);
  if (process == nullptr || process->settings.empty()) return;
  ClusterConfig changed = config;
  for (const auto& [name, value] : process->settings) changed.settings[name] = value;
  get_target_profile(changed);
}

}  // namespace

Requirements read_requirements(const TomlValue& value) {
  Requirements requirements;
  const auto add_version = [&](const TomlValue& bounds) {
    bounds.parse_with([](std::string_view text) { return is_within_bounds("0", text); });
    requirements.versions.push_back(bounds.text);
  };
  const auto add_feature = [&](const TomlValue& name) {
    requirements.features.emplace_back(name.parse_with(
        [](std::string_view text) { return find_by_name(features, "feature", text).name; }));
  };
  if (!value.is_table()) {
    for (const TomlValue* item : value.get_list()) {
      if (item->get_text().find_first_of("<>=!0123456789") == 0) {
        add_version(*item);
      } else {
        add_feature(*item);
      }
    }
    return requirements;
  }
  value.validate_keys({"versions", "version", "features"});
  for (const TomlValue& member : value.items) {
    for (const TomlValue* item : member.get_list()) {
      if (is_same_name(member.key, "features")) {
        add_feature(*item);
      } else {
        add_version(*item);
      }
    }
  }
  return requirements;
}

std::optional<std::string> find_unmet_requirement(const Requirements& requirements,
                                                  const TargetProfile& target) {
  const auto is_satisfied = [&](const std::string& bounds) {
    return is_within_bounds(target.version, bounds);
  };
  if (!requirements.versions.empty() && std::ranges::none_of(requirements.versions, is_satisfied)) {
    return fmt::format("it requires version {}, and the target is {}",
                       join_text(requirements.versions, " or "), target.version);
  }
  for (const std::string& name : requirements.features) {
    if (!has_feature(target, find_by_name(features, "feature", name))) {
      return fmt::format("it requires the feature {}, which the target lacks", name);
    }
  }
  return std::nullopt;
}

Settings get_required_settings(const Requirements& requirements, const TargetProfile& target,
                               const Settings& specified) {
  Settings required;
  for (const std::string& name : requirements.features) {
    const FeatureRequirement& feature = find_by_name(features, "feature", name);
    if (feature.setting.empty() || specified.contains(std::string(feature.setting)) ||
        specified.contains(std::string(feature.setting_before_4_1)))
      continue;
    required.emplace(
        is_within_bounds(target.version, ">=4.1") ? feature.setting : feature.setting_before_4_1,
        feature.value);
  }
  return required;
}

void check_steps(const std::vector<Step>& steps, const ClusterConfig& config,
                 const std::string& file) {
  const TargetProfile target = get_target_profile(config);
  for (const Step* step : flatten_steps(steps)) {
    try {
      check_step(*step, config, target);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", file, step->line, error.what()));
    }
  }
}

}  // namespace faultline::scenario
