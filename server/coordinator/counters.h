#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "server/coordinator/write_executor.h"

namespace faultline::server {

// Counter updates. One replica, the leader, adds the delta to its own shard, and replicates the
// shard as an ordinary write.
class CounterCoordinator {
 public:
  explicit CounterCoordinator(const ReplicaContext& replica);

  void write_counter(const Mutation& mutation, ConsistencyLevel level, const WriteHandler& done);

 private:
  struct CounterUpdate {
    Mutation mutation;
    ConsistencyLevel level;
    Time deadline;
    WriteHandler done;
  };
  using CounterKey = std::pair<TableId, PartitionKey>;

  void send_to_leader(CounterUpdate update);
  std::optional<NodeId> select_leader(const ReplicaPlan& plan) const;
  void apply_as_leader(CounterUpdate update);
  void apply_first_update(const CounterKey& key);
  void replicate_first_update(const CounterKey& key, const Status& applied);

  const ReplicaContext& replica_;
  // The front update of each queue has read its counter, and its write is not yet visible.
  std::map<CounterKey, std::deque<CounterUpdate>> queues_;
};

}  // namespace faultline::server
