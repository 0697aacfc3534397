#include "checker/cells/register.h"
#include "workloads/generators/read_write.h"
#include "workloads/tables/registers.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

// One write in six becomes a delete, so that repair must also stream tombstones.
class DivergenceGenerator final : public ReadWriteGenerator {
 public:
  DivergenceGenerator(const WorkloadOptions& options, Random random_source)
      : ReadWriteGenerator(options, random_source, OperationFunction::write) {}

  void generate_operation(const WorkerSession& session, PendingOperation& pending) override {
    ReadWriteGenerator::generate_operation(session, pending);
    if (pending.op.is_read() || !get_random().next_bool(1, 6)) return;
    pending.op.function = OperationFunction::remove;
    pending.op.value = no_value;
  }
};

}  // namespace

Workload make_divergence_workload() {
  return {
      .name = "divergence",
      .summary =
          "Writes and deletes with hints off and few reads, so that only repair converges replicas",
      .defaults = {.read_fraction = 0.1, .compare_replicas = true},
      .create_table = make_register_table,
      .create_generator = make_generator<DivergenceGenerator>,
      .checks = {check_registers, anomaly::list_plain_write_anomalies({&anomaly::resurrection})},
      .node_settings = {{"hinted_handoff_enabled", "false"}}};
}

}  // namespace faultline
