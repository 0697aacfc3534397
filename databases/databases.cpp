#include "databases/databases.h"

#include <fmt/core.h>

#include "base/names.h"
#include "databases/cassandra_database.h"
#include "databases/kv_database.h"
#include "databases/riak_file.h"
#include "nemesis/fault.h"
#include "workloads/kv/workloads.h"

namespace faultline {

const Database& select_database(const TestOptions& options) {
  const bool is_riak = kv::is_riak_file(options.target.value_or(""));
  const std::string name = options.flavor.value_or(is_riak ? "riak" : "cassandra");
  if (is_riak && !is_same_name(name, "riak")) {
    options.reject_option(
        "flavor", fmt::format("expected riak, the protocol of the cluster file, got {}", name));
  }
  const kv::Flavor* flavor =
      options.validate_option("flavor", [&] { return kv::parse_flavor(name); });
  return flavor == nullptr ? get_cassandra_database() : kv::get_database(*flavor);
}

TestConfig make_test_config(const TestOptions& options) {
  return resolve_test_config(options, discover_environment(select_database(options), options));
}

std::string format_workload_and_fault_help() {
  std::string text = "Workloads:\n";
  for (const Workload& workload : get_workloads()) {
    text += fmt::format("  {:25}{}\n", workload.name, workload.summary);
    const std::string defaults = format_flags(to_test_options(workload.defaults));
    if (!defaults.empty()) text += fmt::format("  {:25}  {}\n", "", defaults);
  }
  text += "\nWorkloads of --flavor dynamo, riak and voldemort, on dc1:5 by default:\n";
  for (const Workload& workload : kv::get_workloads()) {
    text += fmt::format("  {:25}{}\n", workload.name, workload.summary);
  }
  text += "\nFaults. A name without a variant cycles through its variants:\n";
  for (const Fault& fault : get_faults()) {
    text += fmt::format("  {:25}{}\n", fault.name, fault.summary);
    if (fault.variants.size() == 1) continue;
    for (const FaultVariant& variant : fault.variants) {
      text += fmt::format("    {:25}{}\n", fmt::format("{}:{}", fault.name, variant.name),
                          variant.summary);
    }
  }
  return text;
}

}  // namespace faultline
