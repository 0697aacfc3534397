#pragma once

#include "base/outcome.h"
#include "history/check_result.h"

namespace faultline {

// Counts the operations of a recorded or an imported history by their `outcome`.
template <class Operations>
OutcomeCounts count_outcomes(const Operations& operations) {
  OutcomeCounts counts;
  for (const auto& operation : operations) {
    if (operation.outcome == Outcome::ok) ++counts.ok;
    if (operation.outcome == Outcome::fail) ++counts.fail;
    if (operation.outcome == Outcome::info) ++counts.info;
  }
  return counts;
}

}  // namespace faultline
