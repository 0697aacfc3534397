#pragma once

#include <stdexcept>
#include <string>

#include "base/errors.h"
#include "history/reason.h"

namespace faultline {

// The cluster cannot be tested now. The run's verdict is unknown, with `reason`.
struct ClusterNotReadyError : std::runtime_error {
  ClusterNotReadyError(Reason result_reason, const std::string& message)
      : std::runtime_error(message), reason(result_reason) {}

  Reason reason;  // `locked`, `unhealthy`
};

// The run could not start or finish because an existing cluster is down. The exit code is that of a
// HarnessError, and the result has `reason` instead of `harness-failed`.
struct ClusterDownError : HarnessError {
  ClusterDownError(Reason result_reason, const std::string& message)
      : HarnessError(message), reason(result_reason) {}

  Reason reason;  // `unreachable`, `not-recovered`
};

}  // namespace faultline
