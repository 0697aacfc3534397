#include "cluster/target.h"

#include <array>

#include "base/names.h"
#include "cluster/cassandra/target.h"
#include "cluster/existing/target.h"
#include "cluster/local/target.h"
#include "cluster/riak/target.h"
#include "cluster/sim/target.h"
#include "topology/kv/config.h"

namespace faultline {
namespace {

struct TargetFactory {
  std::string_view name;
  TargetProfile (*get_profile)(const ClusterConfig&);
  std::unique_ptr<Target> (*make)(const ClusterConfig&);
};

constexpr TargetFactory cassandra_factory{"cassandra", get_cassandra_profile,
                                          make_cassandra_target};
constexpr TargetFactory existing_factory{"FILE.toml", get_existing_profile, make_existing_target};
constexpr std::array target_factories{
    TargetFactory{"sim", get_sim_profile, make_sim_target},
    TargetFactory{"local", get_local_profile, make_local_target},
    cassandra_factory,
    existing_factory,
};

const TargetFactory& get_target_factory(const ClusterConfig& config) {
  static constexpr TargetFactory riak_factory{"FILE.toml", riak::get_profile,
                                              riak::make_riak_target};
  const std::string_view target = config.target;
  if (is_cluster_file(target)) {
    return config.http_contacts.empty() ? existing_factory : riak_factory;
  }
  const std::size_t colon = target.find(':');
  if (is_same_name(target.substr(0, colon), cassandra_factory.name)) return cassandra_factory;
  return find_by_name(target_factories, "target", target);
}

}  // namespace

std::unique_ptr<cql::Client> Target::make_client(NodeId node, cql::ClientOptions options) {
  return std::make_unique<cql::Client>(get_loop(), get_endpoint(node), std::move(options));
}

void Target::wait_idle(Duration duration, StatusCallback done) {
  get_loop().schedule_task(duration, [done = std::move(done)] { done({}); });
}

Settings get_node_settings(const ClusterConfig& config) {
  Settings settings = config.settings;
  if (config.flavor != nullptr) settings["flavor"] = config.flavor->name;
  return settings;
}

TargetProfile get_target_profile(const ClusterConfig& config) {
  return get_target_factory(config).get_profile(config);
}

std::unique_ptr<Target> make_target(const ClusterConfig& config) {
  return get_target_factory(config).make(config);
}

}  // namespace faultline
