#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/coordinator/write_executor.h"
#include "server/lazy_periodic_task.h"

namespace faultline::server {

// Logged batches. A batch is first stored on two other nodes, which replay it unless its
// coordinator removes it in time.
class Batchlog {
 public:
  explicit Batchlog(const ReplicaContext& replica);

  void write_batch(const std::vector<Mutation>& mutations, ConsistencyLevel level,
                   const WriteHandler& done);
  // Replays the batches older than twice `write_request_timeout`, without waiting for
  // `replay_task_`.
  void replay_batches(StatusCallback done);
  bool has_pending_batches() const {
    return !replica_.store.get_state(MetadataNamespace::batchlog).empty();
  }

 private:
  NodeIds select_batchlog_endpoints() const;
  void send_writes(std::vector<ReplicaWrite> writes, const Task& remove_batch,
                   const WriteHandler& done);
  void replay_batch(const std::string& id, ByteReader mutations, const StatusCallback& done);

  const ReplicaContext& replica_;
  LazyPeriodicTask replay_task_;
  std::set<std::string> unconfirmed_;  // batches that the store has not acknowledged
  std::set<std::string> replaying_;
};

}  // namespace faultline::server
