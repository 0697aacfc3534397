#pragma once

#include "base/errors.h"
#include "base/time.h"

namespace faultline {

// Implemented by a Target whose NodeView cannot show pending hints and batches.
// `wait_for_pending_replay` calls it instead of polling the views.
class ReplayWaiter {
 public:
  virtual ~ReplayWaiter() = default;

  // Succeeds only if every hint and batch that was pending at the call has been delivered.
  virtual void wait_for_replay(Duration timeout, StatusCallback done) = 0;
};

}  // namespace faultline
