#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "cluster/loopback/addresses.h"
#include "cluster/target.h"

namespace faultline {

// Proxies all internode traffic of a cluster on a separate thread, and drops or delays messages
// according to the link rules. Every method blocks until its change has taken effect.
class Relay {
 public:
  // `origin` is the time origin of the target's event loop. `observer` may be empty. Throws
  // HarnessError.
  Relay(const ClusterConfig& config, const LoopbackAddresses& addresses,
        std::chrono::steady_clock::time_point origin, Target::MessageObserver observer);
  ~Relay();

  // Starts a listener for each new node in `layout`. Throws HarnessError.
  void set_layout(const Layout& layout);
  void set_rules(std::vector<LinkRule> rules);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faultline
