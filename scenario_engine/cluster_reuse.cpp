#include "scenario_engine/cluster_reuse.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "runner/cluster_pool.h"
#include "scenario_engine/execution/response_matcher.h"
#include "scenario_engine/script/verbs.h"

namespace faultline::scenario {
namespace {

template <class Predicate>
bool is_true_for_all_steps(const Scenario& scenario, Predicate predicate) {
  return std::ranges::all_of(flatten_steps(scenario.script.steps),
                             [&](const Step* step) { return predicate(*step); });
}

// The statement is not parsed, so any keyword that may refer to another keyspace counts.
bool is_confined_to_keyspace(const Step& step) {
  constexpr auto keywords = std::to_array<std::string_view>(
      {"keyspace", "schema", "system", "role", "user ", "grant", "list ", "desc ", "describe"});
  const std::string text = to_lower(step.statement.text);
  const std::string remaining_text = substitute_variable(text, "keyspace", "");
  return (text.starts_with("alter keyspace $keyspace ") && text.find(';') == std::string::npos) ||
         std::ranges::none_of(keywords, [&](auto keyword) {
           return remaining_text.find(keyword) != std::string::npos;
         });
}

bool can_share_cluster(const Scenario& scenario) {
  return scenario.has_steps() && !scenario.skip_reason &&
         !get_target_profile(scenario.cluster_config).is_bundled &&
         scenario.cluster_config.settings.at("dynamic_snitch") == "false" &&
         is_true_for_all_steps(scenario, [](const Step& step) {
           // A change of membership streams every keyspace.
           return is_confined_to_keyspace(step) &&
                  get_verb(step).capability != Capability::membership;
         });
}

bool is_reversible(const Scenario& scenario) {
  return is_true_for_all_steps(scenario, [](const Step& step) {
    if (const auto* links = find_operation<LinkOperation>(step)) {
      // Delayed or partly lost gossip has a lasting effect on the failure detectors.
      return std::ranges::all_of(links->rules,
                                 [](const LinkRule& rule) { return rule.loss_percent == 100; });
    }
    if (const auto* maintenance = find_operation<MaintenanceOperation>(step)) {
      return maintenance->command != AdminOperation::drain;
    }
    return step.type != StepType::fault || find_operation<HealOperation>(step) != nullptr;
  });
}

}  // namespace

bool can_reuse_cluster(const Scenario& first, const Scenario& second) {
  return is_same_cluster(first.cluster_config, second.cluster_config) && can_share_cluster(first) &&
         can_share_cluster(second) && is_reversible(first);
}

std::vector<std::size_t> order_for_cluster_reuse(const std::vector<Scenario>& scenarios) {
  std::vector<std::size_t> order;
  std::vector<bool> is_ordered(scenarios.size());
  for (std::size_t first = 0; first < scenarios.size(); ++first) {
    if (is_ordered[first]) continue;
    order.push_back(first);
    if (!can_reuse_cluster(scenarios[first], scenarios[first])) continue;
    // Append the scenarios that leave the cluster reusable, and then one that does not.
    std::optional<std::size_t> last;
    for (std::size_t other = first + 1; other < scenarios.size(); ++other) {
      if (is_ordered[other] || !can_reuse_cluster(scenarios[first], scenarios[other])) continue;
      if (is_reversible(scenarios[other])) {
        order.push_back(other);
        is_ordered[other] = true;
      } else if (!last) {
        last = other;
      }
    }
    if (last) {
      order.push_back(*last);
      is_ordered[*last] = true;
    }
  }
  return order;
}

}  // namespace faultline::scenario
