#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/time.h"
#include "history/check_result.h"

namespace faultline {

// The result of one scenario step. For a repeated step, the result of its last execution.
struct StepResult {
  enum class StepStatus : std::uint8_t { passed, failed, not_reached };

  std::uint32_t line = 0;  // in the scenario's file; 0 if it has none
  int depth = 0;           // the nesting depth; a group precedes its steps
  std::string text;        // `UPDATE t SET v = 2 WHERE k = 1`, `kill n3`
  std::string options;     // `via n1 at QUORUM, reaching n1, n2`
  std::string note;
  std::string expected;
  std::string outcome;  // the actual result
  StepStatus state = StepStatus::not_reached;
  std::uint64_t execution_count = 0;
  Time start_time = 0s;  // in the time of the target's event loop
  Time end_time = 0s;
};

struct Result;

// What `run SCENARIO` adds to a result.
struct ScenarioDetails {
  std::string source;  // the published report that the scenario reproduces
  std::vector<StepResult> steps;
};

// What `suite` adds to a result.
struct SuiteDetails {
  std::vector<Result> scenarios;
};

// What `hunt` adds to a result.
struct SearchDetails {
  std::uint64_t seed_count = 0;
  std::string scenario_file;                      // that the failing run was shrunk to
  std::map<std::string, std::uint64_t> coverage;  // the hit count of each coverage point
};

// The contents of result.json: a `CheckResult`, the test that it is about, and the details of the
// command that ran the test.
struct Result : CheckResult {
  struct PhaseDurations {
    double run = 0;
    double parse = 0;
    double check = 0;
  };

  std::string name;     // of the test: its workload, scenario or file
  std::string summary;  // a one-line description of the test
  std::string target;
  std::optional<std::uint64_t> seed;
  // As in TestMetadata. Empty if no server ran, as for an imported history.
  std::string server_product;
  std::string server_version;
  std::map<std::string, std::string> non_stock_settings;
  std::string store;    // the run directory
  std::string report;   // the path of its report, once that is written
  std::string command;  // reproduces the run
  PhaseDurations seconds;
  // The run of a workload, and `check`, have none.
  std::variant<std::monostate, ScenarioDetails, SuiteDetails, SearchDetails> details;

  // Returns the details of type `Details`. Details of any other type are first replaced by empty
  // ones.
  template <class Details>
  Details& ensure_details() {
    if (!std::holds_alternative<Details>(details)) details.emplace<Details>();
    return std::get<Details>(details);
  }
  // Empty unless this is the result of a scenario.
  std::span<const StepResult> get_steps() const;
  // Empty unless this is the result of a suite.
  std::span<const Result> get_scenarios() const;
};

}  // namespace faultline
