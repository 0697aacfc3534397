#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nemesis/fault_injector.h"

namespace faultline {

// One injection of a fault, generated but not yet applied.
struct FaultInjection {
  std::string description;  // for the history, such as "n1 killed"
  NodeIds nodes;            // the affected nodes
  std::function<void(StatusCallback)> inject;
  std::function<void(StatusCallback)> undo;  // empty if there is nothing to undo
  // If set, replaces the fault with a less severe one for some time before `undo`.
  std::function<void(StatusCallback)> recover_partially;
  std::string recovery_description;
};

// The inputs from which a FaultInjection is generated.
struct InjectionContext {
  FaultInjector& injector;
  Random& random;
  bool is_first_injection;  // of its fault in this run
  bool can_delay_messages = false;

  // Returns the ring's members in random order.
  NodeIds shuffle_members() const {
    NodeIds nodes = injector.get_members();
    random.shuffle(nodes);
    return nodes;
  }
  // Returns `count` random members, but at least one, sorted.
  NodeIds sample_members(std::size_t count) const;
  NodeIds sample_minority() const {
    return sample_members((injector.get_members().size() - 1) / 2);
  }
};

// The minimum cluster size that a variant requires.
struct MinClusterSize {
  std::size_t node_count = 1;
  std::size_t datacenter_count = 1;
  std::size_t rack_count = 1;  // in at least one datacenter
};

struct FaultVariant {
  std::string_view name;
  std::string_view summary;
  FaultInjection (*generate_injection)(const InjectionContext& context);
  MinClusterSize min_size;
  // If set, the variant is used only with a workload that sends this kind of message, unless it is
  // selected by name.
  std::optional<internode::MessageKind> required_message_kind;
};

struct Fault {
  std::string_view name;
  std::string_view summary;
  Capability required_capability;
  // A run injects the first applicable variant first, and then all applicable ones in random order.
  std::vector<FaultVariant> variants;
  // An exclusive fault is injected only into a healthy cluster: other faults are undone first, and
  // are suspended until it ends.
  bool is_exclusive = false;
};

const std::vector<Fault>& get_faults();

// A fault, with the variants that a test uses.
struct FaultSelection {
  const Fault* fault;
  std::vector<const FaultVariant*> variants;
  bool can_delay_messages = false;  // whether the target has Capability::message_rules
};

// The properties of a test that determine which faults are applicable.
struct FaultScope {
  Layout layout;
  std::string target;
  TargetProfile profile;
  std::vector<internode::MessageKind> message_kinds;  // sent in addition to plain reads and writes
};

// Parses the value of `--nemesis`: `none`, `all` (every fault applicable in `scope`), or
// comma-separated names such as `kill` and `partition:bridge`. Throws InputError for an unknown
// name, or if the cluster is too small or the target lacks the capability.
std::vector<FaultSelection> parse_faults(std::string_view text, const FaultScope& scope);

}  // namespace faultline
