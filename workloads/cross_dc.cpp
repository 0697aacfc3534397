#include "checker/cells/register.h"
#include "workloads/generators/read_write.h"
#include "workloads/tables/registers.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

class CrossDcGenerator final : public ReadWriteGenerator {
 public:
  CrossDcGenerator(const WorkloadOptions& options, Random random)
      : ReadWriteGenerator(options, random, OperationFunction::write) {}

 private:
  bool may_write(const WorkerSession& session) const override { return session.is_in_first_dc; }
};

}  // namespace

Workload make_cross_dc_workload() {
  return {.name = "cross-dc",
          .summary = "Writers in the first datacenter, readers in all",
          .defaults = {.topology = make_topology_spec({{"eu", 3}, {"us", 3}}),
                       .write_consistency = ConsistencyLevel::local_quorum,
                       .read_consistency = ConsistencyLevel::local_quorum},
          .create_table = make_register_table,
          .create_generator = make_generator<CrossDcGenerator>,
          .checks = {check_registers, anomaly::list_plain_write_anomalies()}};
}

}  // namespace faultline
