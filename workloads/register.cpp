#include "checker/cells/register.h"

#include "workloads/generators/read_write.h"
#include "workloads/tables/registers.h"
#include "workloads/workload.h"

namespace faultline {

Workload make_register_workload() {
  return {.name = "register",
          .summary = "Every client writes and reads a few cells",
          .create_table = make_register_table,
          .create_generator = make_generator<ReadWriteGenerator, OperationFunction::write>,
          .checks = {check_registers, anomaly::list_plain_write_anomalies()}};
}

}  // namespace faultline
