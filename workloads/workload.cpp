#include "workloads/workload.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/names.h"
#include "topology/kv/config.h"
#include "workloads/custom_workload.h"
#include "workloads/kv/workloads.h"

namespace faultline {

// Each is defined in the file of its name.
Workload make_register_workload();
Workload make_set_workload();
Workload make_delete_workload();
Workload make_cross_dc_workload();
Workload make_rmw_workload();
Workload make_cas_workload();
Workload make_list_append_workload();
Workload make_counter_workload();
Workload make_batch_workload();
Workload make_wide_workload();
Workload make_mv_workload();
Workload make_divergence_workload();

const std::vector<Workload>& get_workloads() {
  static const std::vector<Workload> result{
      make_register_workload(),    make_set_workload(),     make_delete_workload(),
      make_cross_dc_workload(),    make_rmw_workload(),     make_cas_workload(),
      make_list_append_workload(), make_counter_workload(), make_batch_workload(),
      make_wide_workload(),        make_mv_workload(),      make_divergence_workload(),
  };
  return result;
}

const Workload& find_flavor_workload(std::string_view name, const std::vector<Workload>& workloads,
                                     const std::vector<Workload>& other_workloads,
                                     std::string_view other_flavors) {
  const auto has_name = [&](const Workload& workload) { return is_same_name(workload.name, name); };
  if (std::ranges::none_of(workloads, has_name) && std::ranges::any_of(other_workloads, has_name)) {
    throw InputError(fmt::format("the workload {} needs --flavor {}", name, other_flavors));
  }
  return find_by_name(workloads, "workload", name);
}

const WorkloadChecks& find_workload_checks(const TestMetadata& metadata) {
  if (!metadata.key_pattern.empty()) return get_custom_workload_checks();
  const bool is_key_value = kv::find_flavor(metadata.settings) != nullptr;
  return find_by_name(is_key_value ? kv::get_workloads() : get_workloads(), "workload",
                      metadata.workload)
      .checks;
}

}  // namespace faultline
