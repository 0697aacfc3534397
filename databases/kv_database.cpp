#include "databases/kv_database.h"

#include <algorithm>
#include <cmath>
#include <random>

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/existing/target.h"
#include "databases/kv_workload_client.h"
#include "databases/riak_file.h"
#include "history/nemesis_lines.h"
#include "runtime/endpoint.h"
#include "server/kv/bug.h"
#include "topology/kv/ring.h"
#include "topology/layout.h"
#include "workloads/kv/workloads.h"

namespace faultline::kv {
namespace {

constexpr int max_token_count = 4096;

// `--rf` is an alias of `--n`, which takes precedence.
int select_replica_count(const TestOptions& options, int node_count) {
  if (!options.n && !options.rf) return std::min(3, node_count);
  const char* const flag = options.n ? "n" : "rf";
  const int n = options.n ? *options.n : options.rf->uniform;
  if (n < 1 || n > max_replicas) {
    options.reject_option(flag, fmt::format("expected one number from 1 to {}", max_replicas));
  }
  if (n > node_count) {
    options.reject_option(flag, "the cluster has only " + format_count(node_count, "node"));
  }
  return n;
}

void resolve_quorums(TestConfig& config, const Flavor& flavor) {
  const TestOptions& options = config.effective_options;
  const Layout& layout = config.cluster.layout;
  Settings& settings = config.cluster.settings;
  const int n = select_replica_count(options, static_cast<int>(layout.size()));
  const auto format_count_option = [&](const char* flag, const ReplicaCount& count, int min) {
    return options.validate_option(
        flag, [&] { return std::to_string(resolve_replica_count(count, min, n)); });
  };
  settings["n"] = std::to_string(n);
  settings["r"] = format_count_option(options.r ? "r" : "read-consistency",
                                      options.r.value_or(*options.read_consistency), 1);
  settings["w"] = format_count_option(options.w ? "w" : "write-consistency",
                                      options.w.value_or(*options.write_consistency), 1);
  if (flavor.has_primary_quorums) settings["dw"] = settings["w"];
  for (const auto& [flag, count] :
       {std::pair("pr", options.pr), std::pair("pw", options.pw), std::pair("dw", options.dw)}) {
    if (!count) continue;
    if (!flavor.has_primary_quorums) {
      options.reject_option(
          flag, fmt::format("{} does not support {}; only riak does", flavor.name, flag));
    }
    settings[flag] = format_count_option(flag, *count, 0);
  }
  if (options.versioning) settings["versioning"] = get_name(*options.versioning);
  // Membership faults leave each datacenter this many nodes.
  for (const std::string& dc : list_datacenters(layout)) {
    config.replication.per_dc[dc] = std::min<int>(n, list_nodes_in_dc(layout, dc).size());
  }
}

void assign_tokens(TestConfig& config, const Flavor& flavor) {
  const TestOptions& options = config.effective_options;
  Layout& layout = config.cluster.layout;
  const bool has_num_tokens = options.settings.node.contains("num_tokens");
  if (flavor.has_partitions) {
    if (!has_num_tokens && !options.capacity) return;
    options.reject_option(has_num_tokens ? "set" : "capacity",
                          fmt::format("{} has equal partitions, and no tokens", flavor.name));
  }
  std::vector<double> weights(layout.size(), 1);
  if (options.capacity) {
    for (const auto& [node, weight] : *options.capacity) {
      if (node >= layout.size()) {
        options.reject_option("capacity", "there is no node " + format_node_name(node));
      }
      weights[node] = weight;
    }
  }
  const double base_token_count =
      has_num_tokens ? static_cast<double>(layout.front().tokens.size()) : default_virtual_nodes;
  for (NodeId node = 0; node < layout.size(); ++node) {
    const int count = std::clamp(static_cast<int>(std::lround(base_token_count * weights[node])), 1,
                                 max_token_count);
    layout[node].tokens = make_virtual_node_tokens(format_node_name(node), count);
  }
}

void reject_cassandra_options(const TestConfig& config) {
  const TestOptions& options = config.effective_options;
  if (!config.table_options.empty()) {
    options.reject_option("set", fmt::format("{} is an option of Cassandra's tables",
                                             config.table_options.begin()->first));
  }
  if (options.replication) options.reject_option("replication", "this flavor takes --n");
  if (!config.environment.http_contacts.empty()) return;
  const std::string& target = config.cluster.target;
  if (is_cluster_file(target) || !get_target_profile({.target = target}).is_bundled) {
    options.reject_option("flavor",
                          fmt::format("{} is Cassandra; use --target sim or local", target));
  }
  if (config.cluster.settings.contains("contact")) {
    options.reject_option("set", "contact belongs in a cluster file");
  }
}

void resolve_timestamp_source(TestConfig& config, const Flavor& flavor) {
  const TimestampSource source =
      flavor.client_coordinates ? TimestampSource::client : TimestampSource::server;
  if (config.specified_options.timestamps.value_or(source) != source) {
    config.specified_options.reject_option(
        "timestamps", fmt::format("{} has only {} timestamps", flavor.name, get_name(source)));
  }
  config.effective_options.timestamps = source;
}

class KeyValueDatabase final : public Database {
 public:
  explicit KeyValueDatabase(const Flavor& flavor) : flavor_(flavor) {}

  DatabaseTraits get_traits() const override {
    return {.name = flavor_.name,
            .has_numeric_quorums = true,
            .has_primary_quorums = flavor_.has_primary_quorums,
            .has_pairwise_repair = true};
  }

  const std::vector<Workload>& get_workloads() const override { return kv::get_workloads(); }

  const Workload& find_workload(std::string_view name) const override {
    return find_flavor_workload(name, get_workloads(), faultline::get_workloads(), "cassandra");
  }

  void discover_cluster(const TestOptions& options, TestEnvironment& environment) const override {
    if (!is_riak_file(*options.target)) return;
    environment.http_contacts = read_riak_contacts(*options.target);
    environment.run_name = generate_run_name();
  }

  // Independent of the seed, so that a repeated run does not read the values of the first.
  std::string generate_run_name() const override {
    return fmt::format("faultline-{:08x}", std::random_device()());
  }

  void resolve_cluster(TestConfig& config) const override {
    const TestOptions& options = config.effective_options;
    const bool is_existing = !config.environment.http_contacts.empty();
    config.cluster.flavor = &flavor_;
    reject_cassandra_options(config);
    if (is_existing) apply_riak_cluster(config);
    resolve_timestamp_source(config, flavor_);
    resolve_quorums(config, flavor_);
    assign_tokens(config, flavor_);
    options.validate_option("set", [&] { get_store_config(config); });
    options.validate_option("bug", [&] { parse_bug(config.cluster.bug, flavor_); });
    if (is_existing) return;
    options.validate_option("set", [&] {
      get_target_profile({.settings = config.cluster.settings, .flavor = &flavor_});
    });
  }

  void describe_test(const TestConfig& config, TestMetadata& metadata) const override {
    metadata.summary =
        fmt::format("{} on {} as {}, {}, {}", metadata.workload, metadata.target, flavor_.name,
                    format_topology_spec(*config.effective_options.topology),
                    format_store_config(get_store_config(config)));
    // Format 1 of a history stores the contacts as a setting.
    std::vector<std::string> contacts;
    for (const Endpoint& node : config.cluster.http_contacts)
      contacts.push_back(format_endpoint(node));
    if (!contacts.empty()) metadata.settings["contact"] = join_text(contacts, ",");
  }

  std::unique_ptr<WorkloadClient> make_workload_client(
      const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder, Timestamp epoch,
      std::function<void(PendingOperation&)> on_completed) const override {
    return kv::make_workload_client(config, injector, recorder, epoch, std::move(on_completed));
  }

 private:
  const Flavor& flavor_;
};

}  // namespace

const Database& get_database(const Flavor& flavor) {
  static const std::vector<KeyValueDatabase> databases(flavors.begin(), flavors.end());
  return databases.at(&flavor - flavors.data());
}

int resolve_replica_count(ReplicaCount count, int min, int n) {
  if (count == ReplicaCount(ConsistencyLevel::two)) count = 2;
  if (count == ReplicaCount(ConsistencyLevel::three)) count = 3;
  const auto* level = std::get_if<ConsistencyLevel>(&count);
  const std::string text =
      level != nullptr ? std::string(get_name(*level)) : std::to_string(std::get<int>(count));
  return parse_quorum_count(text, min, n);
}

StoreConfig get_store_config(const TestConfig& config) {
  return parse_store_config(get_node_settings(config.cluster));
}

}  // namespace faultline::kv
