#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checker/forbidden_anomalies.h"
#include "history/result.h"

namespace faultline {

// Returns a note for each anomaly that `forbidden` names and `guarantees` do not show as tested.
std::vector<std::string> describe_untested(const ForbiddenAnomalies& forbidden,
                                           const std::vector<Guarantee>& guarantees);

}  // namespace faultline
