#include "checker/required_guarantees.h"

#include <algorithm>

#include <fmt/core.h>

namespace faultline {

std::vector<std::string> describe_untested(const ForbiddenAnomalies& forbidden,
                                           const std::vector<Guarantee>& guarantees) {
  std::vector<std::string> notes;
  for (const AnomalyKind* kind : forbidden.get_named_kinds()) {
    const auto guarantee = std::ranges::find(guarantees, kind->name, &Guarantee::anomaly);
    const bool is_looked_for = guarantee != guarantees.end();
    if (is_looked_for && guarantee->status != GuaranteeStatus::not_tested) continue;
    notes.push_back(
        fmt::format("--forbid names {}, which was not tested: {}.", kind->name,
                    is_looked_for ? kind->untested_reason : "this test cannot detect it"));
  }
  return notes;
}

}  // namespace faultline
