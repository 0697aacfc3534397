#include "databases/riak_file.h"

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "cluster/existing/target.h"
#include "cluster/riak/http_format.h"
#include "cluster/riak/target.h"
#include "config/toml_file.h"
#include "runtime/endpoint.h"
#include "topology/layout.h"

namespace faultline::kv {

bool is_riak_file(const std::string& target) {
  if (!is_cluster_file(target)) return false;
  const TomlValue file = read_toml_file(target);
  const TomlValue* protocol = file.find("protocol");
  if (protocol == nullptr) return false;
  if (is_same_name(protocol->get_text(), "riak")) return true;
  protocol->reject_value("expected riak; a cluster file for Cassandra has no protocol");
}

std::vector<Endpoint> read_riak_contacts(const std::string& path) {
  const TomlValue file = read_toml_file(path);
  file.validate_keys({"format", "protocol", "contact"});
  std::vector<Endpoint> contacts;
  for (const TomlValue* contact : file.require_member("contact").get_list()) {
    contacts.push_back(contact->parse_with(
        [](auto& text) { return parse_endpoint(to_lower(text), riak::http_port); }));
  }
  if (contacts.empty()) file.require_member("contact").reject_value("name at least one node");
  return contacts;
}

void apply_riak_cluster(TestConfig& config) {
  TestOptions& options = config.effective_options;
  const std::vector<Endpoint>& contacts = config.environment.http_contacts;
  if (!config.cluster.bug.empty()) {
    options.reject_option("bug", "only --target sim and local have planted bugs");
  }
  for (const auto& [name, value] : config.cluster.settings) {
    if (name == "allow_mult" || name == "notfound_ok") continue;
    options.reject_option("set", name + " is not a bucket property that a test can set");
  }
  const TopologySpec topology = make_topology_spec({{"dc1", static_cast<int>(contacts.size())}});
  if (config.specified_options.topology.value_or(topology) != topology) {
    options.reject_option("topology",
                          "the cluster file specifies " + format_topology_spec(topology));
  }
  options.topology = topology;
  if (!config.specified_options.faults) options.faults.emplace();
  config.cluster.layout = make_layout(topology);
  config.cluster.http_contacts = contacts;
  config.keyspace = config.environment.run_name;
  config.clock_uncertainty = 1s;
  config.notes.push_back(
      fmt::format("The run's keys remain in the bucket {}. Riak does not report which responses "
                  "came from fallbacks, so any beyond --pr and --pw may have. Its clocks are "
                  "assumed to be within 1 s.",
                  config.keyspace));
}

}  // namespace faultline::kv
