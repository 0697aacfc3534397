#pragma once

#include <string>

#include "server/coordinator/batchlog.h"
#include "server/coordinator/counters.h"
#include "server/coordinator/read_coordinator.h"
#include "server/coordinator/timestamp_generator.h"
#include "server/paxos/proposer.h"
#include "server/statements/coordinator.h"

namespace faultline::server {

// Executes statements on the cluster, and handles the requests of other nodes' coordinators.
class StorageProxy final : public Coordinator {
 public:
  StorageProxy(const ReplicaContext& replica, std::string cluster_name);

  Timestamp generate_timestamp() override { return timestamps_.generate_timestamp(); }
  void write_mutations(std::vector<Mutation> mutations, WriteKind kind, ConsistencyLevel level,
                       WriteHandler done) override;
  void compare_and_set(CasRequest request, WriteHandler done) override;
  void read_partitions(ReadCommand command, ConsistencyLevel level, ReadHandler done) override;
  void truncate_table(TablePtr table, WriteHandler done) override;
  const std::string& get_cluster_name() const override { return cluster_name_; }
  std::vector<NodeDescription> get_nodes() const override;

  Batchlog& get_batchlog() { return batchlog_; }

 private:
  void write_locally(const Mutation& mutation, const WriteHandler& done);

  const ReplicaContext& replica_;
  std::string cluster_name_;
  TimestampGenerator timestamps_;
  ReadCoordinator reader_;
  PaxosProposer proposer_;
  Batchlog batchlog_;
  CounterCoordinator counters_;
};

}  // namespace faultline::server
