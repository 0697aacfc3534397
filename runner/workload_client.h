#pragma once

#include "nemesis/fault_injector.h"
#include "runner/test_config.h"

namespace faultline {

// Sends a test's operations to the database, as CQL statements or as key-value requests.
class WorkloadClient {
 public:
  virtual ~WorkloadClient() = default;

  // Creates the tables or the bucket, and runs the event loop until every node has them.
  virtual void create_schema_objects() = 0;

  // Sends `operation` once, without retries, and records it. `operation` must remain valid until it
  // completes.
  virtual void send_operation(PendingOperation& operation) = 0;

  // Returns a function that maps a key to its replicas in the current ring.
  virtual std::function<NodeIds(Key)> get_replica_lookup() const = 0;
};

}  // namespace faultline
