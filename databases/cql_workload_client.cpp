#include "databases/cql_workload_client.h"

#include "history/byte_pattern.h"
#include "runner/cql_operation_sender.h"
#include "runner/schema.h"
#include "topology/placement.h"

namespace faultline {
namespace {

class CqlWorkloadClient final : public WorkloadClient {
 public:
  CqlWorkloadClient(const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder,
                    Timestamp epoch, std::function<void(PendingOperation&)> on_completed)
      : config_(config),
        injector_(injector),
        sender_(config, injector, recorder, epoch, std::move(on_completed)) {}

  void create_schema_objects() override { create_schema(config_, injector_); }
  void send_operation(PendingOperation& operation) override { sender_.send_operation(operation); }

  std::function<NodeIds(Key)> get_replica_lookup() const override {
    return [this,
            ring = Placement(injector_.get_target().get_layout(), config_.replication)](Key key) {
      const auto replicas = ring.get_replicas(
          compute_murmur3_token(make_partition_key(config_.workload->key_pattern, key)));
      return NodeIds(replicas.begin(), replicas.end());
    };
  }

 private:
  const TestConfig& config_;
  FaultInjector& injector_;
  CqlOperationSender sender_;
};

}  // namespace

std::unique_ptr<WorkloadClient> make_cql_workload_client(
    const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder, Timestamp epoch,
    std::function<void(PendingOperation&)> on_completed) {
  return std::make_unique<CqlWorkloadClient>(config, injector, recorder, epoch,
                                             std::move(on_completed));
}

}  // namespace faultline
