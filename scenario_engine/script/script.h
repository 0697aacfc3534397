#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/target.h"
#include "config/toml_value.h"
#include "nemesis/fault_operation.h"

namespace faultline::scenario {

// An expected response to a statement. With no field set, any success matches.
struct Expectation {
  std::optional<std::vector<TomlValue>> rows;  // a table for each, without its null columns
  std::optional<bool> applied;
  std::optional<cql::ErrorCode> error;
};

struct Statement {
  std::string text;  // may contain $keyspace, and $i for the iteration number
  NodeId coordinator = 0;
  ConsistencyLevel consistency_level = ConsistencyLevel::quorum;
  ConsistencyLevel serial_level = ConsistencyLevel::serial;
  std::optional<NodeIds> reachable_nodes;
  // The client timestamp is `timestamp`, or the true time plus `clock_offset`. If neither is set,
  // the coordinator assigns it.
  std::optional<Timestamp> timestamp;
  std::optional<Duration> clock_offset;
  int page_size = 0;
  std::vector<Expectation> alternatives{1};
};

enum class StepType : std::uint8_t { cql, steps, parallel, sleep, settle, fault };

// A group's `applied`: how many of its conditional statements apply.
struct AppliedCount {
  std::int64_t min = 0;
  std::optional<std::int64_t> max;
  // For `applied = N`: a statement whose outcome is unknown may count toward `min`.
  bool counts_indeterminate = false;
};

// Each step type uses only the fields whose comment names it.
struct Step {
  StepType type = StepType::cql;
  std::uint32_t line = 0;
  std::string note;
  std::int64_t repeat_count = 1;
  Duration retry_timeout = 0s;   // retry a failing step for up to this long
  bool expects_failure = false;  // fault

  Statement statement;                  // cql
  std::vector<Step> steps;              // steps, parallel
  std::optional<AppliedCount> applied;  // steps, parallel
  Duration duration = 0s;               // sleep
  FaultOperation operation;             // fault
  // fault: after a heal, a start or a membership change, also wait until the other nodes know of it
  bool waits_for_convergence = true;
};

inline Step make_fault_step(FaultOperation operation, bool waits_for_convergence = true) {
  return {.type = StepType::fault,
          .operation = std::move(operation),
          .waits_for_convergence = waits_for_convergence};
}

// Returns the operation of `step` if it is a fault step with an `Operation`, or null.
template <class Operation>
const Operation* find_operation(const Step& step) {
  return step.type == StepType::fault ? std::get_if<Operation>(&step.operation) : nullptr;
}

// Whether `step` is a fault step that applies `action` to processes.
bool is_process_step(const Step& step, ProcessAction action);

// The conditions that a target must meet; otherwise the script is skipped.
struct Requirements {
  std::vector<std::string> versions;  // any of them, such as `4.1` or `>=4.0, <5`
  std::vector<std::string> features;  // all of them
};

// A scenario's steps and cluster configuration. Plain data, parsed from a file or built in code.
struct Script {
  std::string title;
  std::string source;
  std::string topology = "dc1:3";
  std::string rf = "3";
  Settings settings;
  std::optional<Duration> wan_rtt;
  Requirements requirements;
  std::vector<Step> steps;
};

// Returns all steps in pre-order: a group precedes its children.
std::vector<const Step*> flatten_steps(const std::vector<Step>& steps);

}  // namespace faultline::scenario
