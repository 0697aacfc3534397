#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scenario_engine/script/node_state_tracker.h"
#include "scenario_engine/script/script.h"

namespace faultline::scenario {

// The TOML of one fault step.
struct FaultStepSource {
  const TomlValue& table;
  const TomlValue& operand;  // the value of the verb's key
  const NodeStateTracker& node_states;

  // Returns the nodes that `operand` names. For "all" the list is empty.
  NodeIds read_nodes() const;
};

// The syntax of one kind of step. The verb is the key that identifies it: `kill` in `kill = "n1"`.
struct VerbSyntax {
  std::string_view name;
  std::optional<Capability> capability;  // required of the target
  std::vector<std::string> keys;         // its options, besides those that all verbs share
  // For StepType::fault. Throws InputError.
  std::function<FaultOperation(const FaultStepSource&)> read_operation;
  // For StepType::fault. Returns a table whose first member is the verb, or nullopt if this verb
  // cannot express the operation.
  std::function<std::optional<TomlValue>(const FaultOperation&)> write_operation;
  StepType type = StepType::fault;
};

std::span<const VerbSyntax> get_verbs();

// Returns the verb with which `step` is written: the first that can express it.
const VerbSyntax& get_verb(const Step& step);

}  // namespace faultline::scenario
