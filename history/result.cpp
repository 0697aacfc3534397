#include "history/result.h"

namespace faultline {

std::span<const StepResult> Result::get_steps() const {
  const auto* scenario = std::get_if<ScenarioDetails>(&details);
  return scenario == nullptr ? std::span<const StepResult>() : scenario->steps;
}

std::span<const Result> Result::get_scenarios() const {
  const auto* suite = std::get_if<SuiteDetails>(&details);
  return suite == nullptr ? std::span<const Result>() : suite->scenarios;
}

}  // namespace faultline
