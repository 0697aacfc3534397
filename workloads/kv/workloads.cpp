#include "workloads/kv/workloads.h"

#include "base/names.h"
#include "checker/siblings/versions.h"

namespace faultline::kv {

// Each is defined in the file of its name.
Workload make_cart_workload();
Workload make_siblings_workload();

namespace {

// Returns the Cassandra workload `name` with the same generator, no table, and `checks`.
Workload derive_workload(std::string_view name, WorkloadChecks checks) {
  Workload workload = find_by_name(faultline::get_workloads(), "workload", name);
  workload.create_table = nullptr;
  workload.checks = std::move(checks);
  return workload;
}

}  // namespace

const std::vector<Workload>& get_workloads() {
  static const std::vector<Workload> result = [] {
    std::vector<Workload> list{
        derive_workload("register", {check_overwrites, anomaly::list_plain_write_anomalies()}),
        derive_workload(
            "rmw", {check_updates, anomaly::list_plain_write_anomalies({&anomaly::lost_update})}),
        make_cart_workload(), make_siblings_workload()};
    for (Workload& workload : list) {
      workload.checks.checked_kinds.push_back(&anomaly::sibling_explosion);
      workload.needs_drain = true;
      // With no more nodes than replicas, Dynamo would have no fallback.
      workload.defaults.topology = make_topology_spec({{"dc1", 5}});
    }
    return list;
  }();
  return result;
}

}  // namespace faultline::kv
