#include "scenario_engine/script/script.h"

namespace faultline::scenario {

bool is_process_step(const Step& step, ProcessAction action) {
  const auto* operation = find_operation<ProcessOperation>(step);
  return operation != nullptr && operation->action == action;
}

std::vector<const Step*> flatten_steps(const std::vector<Step>& steps) {
  std::vector<const Step*> flattened;
  for (const Step& step : steps) {
    flattened.push_back(&step);
    for (const Step* inner : flatten_steps(step.steps)) flattened.push_back(inner);
  }
  return flattened;
}

}  // namespace faultline::scenario
