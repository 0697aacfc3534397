#pragma once

#include <map>
#include <memory>

#include "server/coordinator/read_executor.h"

namespace faultline::server {

// Selects the replicas of a non-serial read, and schedules its speculative retry.
class ReadCoordinator {
 public:
  explicit ReadCoordinator(const ReplicaContext& replica)
      : replica_(replica), snitch_(replica.context) {}

  // The timeout is measured from `start_time`, when the client's request arrived.
  void coordinate_read(ReadCommand command, ConsistencyLevel level, Time start_time,
                       ReadHandler done);

 private:
  struct RangeScan;

  void read_locally(const ReadCommand& command, const ReadHandler& done) const;
  void read_partition(ReadOperation read);
  void continue_scan(const std::shared_ptr<RangeScan>& scan);
  Token merge_adjacent_ranges(ReadOperation& read, Token last);
  NodeIds get_candidates(const ReplicaPlan& plan);

  const ReplicaContext& replica_;
  DynamicSnitch snitch_;
  std::map<TableId, LatencyHistogram> latencies_;
};

}  // namespace faultline::server
