#include "runner/cluster_pool.h"

#include <tuple>
#include <utility>

#include "cluster/convergence.h"
#include "runtime/wait.h"

namespace faultline {
namespace {

// Waiting is worthwhile only while it is faster than starting a new cluster.
constexpr Duration reset_gossip_timeout = 5s;
constexpr Duration reset_schema_timeout = 1s;

bool drop_keyspace(Target& target, const std::string& keyspace) {
  const auto client = target.make_client(0, {.timeout = 60s});
  const auto response = wait_for_callback<cql::Response>(target.get_loop(), [&](auto done) {
    client->send_query("DROP KEYSPACE " + keyspace, {}, std::move(done));
  });
  return !response.error;
}

bool reset_cluster(ClusterSession& session, const ClusterResetOptions& options) {
  Target& target = session.get_target();
  const auto run_step = [&](const std::function<void(const StatusCallback&)>& step) {
    return wait_for_callback(session.get_loop(), step).is_ok();
  };
  const auto remove_link_rules = [&](const StatusCallback& done) {
    if (target.get_controls().network == nullptr) return post_completion(session.get_loop(), done);
    session.get_fault_injector().apply_operation(HealOperation(), done);
  };
  const auto wait_for_gossip = [&](const StatusCallback& done) {
    wait_for_gossip_convergence(target, {}, reset_gossip_timeout, done);
  };
  const auto wait_for_schema = [&](const StatusCallback& done) {
    wait_for_schema_agreement(target, reset_schema_timeout, done);
  };
  const auto check_no_hints = [&](const StatusCallback& done) {
    wait_for_pending_replay(target, 0s, done);
  };
  if (!run_step(remove_link_rules) || !run_step(wait_for_gossip) || !run_step(wait_for_schema))
    return false;
  if (!options.allows_pending_hints && !run_step(check_no_hints)) return false;
  return options.keyspace_to_drop.empty() || drop_keyspace(target, options.keyspace_to_drop);
}

}  // namespace

bool is_same_cluster(const ClusterConfig& running, const ClusterConfig& required) {
  const auto get_fields = [](const ClusterConfig& config) {
    return std::tie(config.target, config.layout, config.settings, config.wan_rtt, config.bug,
                    config.flavor);
  };
  return get_fields(running) == get_fields(required);
}

std::unique_ptr<ClusterSession> ClusterPool::acquire_session(const ClusterConfig& config) {
  if (idle_session_ && is_same_cluster(idle_session_->get_config(), config)) {
    ++idle_session_->reuse_count_;
    return std::move(idle_session_);
  }
  clear();
  return std::make_unique<ClusterSession>(config);
}

Status ClusterPool::release_session(std::unique_ptr<ClusterSession> session,
                                    const ClusterResetOptions& options) {
  if (!session->is_reusable() || !reset_cluster(*session, options)) return session->close_session();
  idle_session_ = std::move(session);
  return {};
}

}  // namespace faultline
