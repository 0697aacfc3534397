#include "search/fault_generator.h"

#include <fmt/core.h>

#include "base/contains.h"
#include "history/nemesis_operation.h"

namespace faultline {

std::vector<std::string> generate_fault_names(TestOptions options,
                                              const TestEnvironment& environment,
                                              const TargetProfile& profile, Random& random) {
  // The quorum guard of an existing cluster may permit no injection of a particular variant, or of
  // a fault such as an outage that stops several nodes.
  const bool is_guarded = profile.is_existing_cluster;
  if (!is_guarded) options.faults = std::vector<std::string>{"all"};
  const TestConfig config = resolve_test_config(options, environment);
  const std::vector<FaultSelection>& candidates = config.faults;
  std::vector<std::string> names;
  if (candidates.empty()) return names;

  const auto add_name = [&](const std::string& name) {
    if (!contains(names, name)) names.push_back(name);
  };
  const auto add_fault = [&](const FaultSelection& selection) {
    if (is_guarded || selection.variants.size() == 1 || random.next_bool(1, 2)) {
      add_name(std::string(selection.fault->name));
    } else {
      add_name(fmt::format("{}:{}", selection.fault->name,
                           random.pick_element(selection.variants)->name));
    }
  };
  for (std::int64_t remaining = random.next_between(1, 3); remaining > 0; --remaining)
    add_fault(random.pick_element(candidates));
  // Most mechanisms matter only after replicas diverge or a protocol is interrupted.
  const std::vector<internode::MessageKind>& message_kinds = config.workload->messages;
  for (const FaultSelection& selection : candidates) {
    const std::string_view name = selection.fault->name;
    if (name == fault::partition && random.next_bool(1, 3)) add_fault(selection);
    if (name == fault::admin && random.next_bool(1, 4)) add_fault(selection);
    if (name == fault::message && !message_kinds.empty() && random.next_bool(1, 2))
      add_name(fmt::format("message:{}", get_name(random.pick_element(message_kinds))));
  }
  if (!is_guarded && random.next_bool(1, 25)) return {"all"};
  return names;
}

}  // namespace faultline
