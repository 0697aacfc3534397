#pragma once

#include <memory>
#include <string>

#include "runner/cluster_session.h"

namespace faultline {

// Returns whether a cluster that was started with `running` can serve a test that requires
// `required`.
bool is_same_cluster(const ClusterConfig& running, const ClusterConfig& required);

struct ClusterResetOptions {
  std::string keyspace_to_drop;  // empty to drop none
  // Pending hints delay later hints, which matters to a test that expects one at a certain time.
  bool allows_pending_hints = false;
};

// Keeps a cluster running between sequential tests, because real nodes are slow to start. Holds at
// most one, since clusters compete for memory. Not thread-safe.
class ClusterPool {
 public:
  // Returns the idle session if `is_same_cluster` accepts it. Otherwise closes that session, and
  // returns a new one that is not started. The caller closes, destroys or releases the result.
  std::unique_ptr<ClusterSession> acquire_session(const ClusterConfig& config);

  // Removes the link rules of `session`, and keeps it for reuse if its nodes then agree on
  // membership and schema. Otherwise closes it, and returns the status of that. The test must have
  // left no other lasting change, such as a clock offset or a stopped node.
  Status release_session(std::unique_ptr<ClusterSession> session,
                         const ClusterResetOptions& options = {});

  // Stops the idle cluster, if there is one.
  void clear() { idle_session_.reset(); }

 private:
  std::unique_ptr<ClusterSession> idle_session_;
};

}  // namespace faultline
