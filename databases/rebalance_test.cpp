#include "databases/rebalance_test.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "cluster/convergence.h"
#include "databases/kv_client_pool.h"
#include "databases/kv_database.h"
#include "runner/cluster_session.h"
#include "runtime/wait.h"
#include "topology/kv/ring.h"

namespace faultline::kv {
namespace {

using TopologyChange = RebalanceTest::TopologyChange;
using ReplicaPlacement = std::set<std::pair<NodeId, Key>>;

struct NamedTopologyChange {
  std::string_view name;
  TopologyChange change;
};

constexpr auto change_names =
    std::to_array<NamedTopologyChange>({{"none", TopologyChange::none},
                                        {"join", TopologyChange::join},
                                        {"leave", TopologyChange::leave},
                                        {"restart", TopologyChange::restart}});

constexpr Key request_batch_size = 50;
constexpr Duration convergence_timeout = 90s;

class RebalanceExecutor {
 public:
  RebalanceExecutor(const RebalanceTest& rebalance_test, const TestConfig& test,
                    ClusterSession& session)
      : rebalance_test_(rebalance_test),
        test_(test),
        target_(session.get_target()),
        injector_(session.get_fault_injector()),
        client_pool_(target_, test.cluster) {}

  void write_keys() {
    const int n = get_store_config(test_).n;
    send_for_each_key(client_pool_.get_client(0),
                      {.type = RequestType::put, .quorum = {n, n, n}, .version = {.value = "1"}},
                      [](Key, const ClientReply&) {});
  }

  ReplicaPlacement scan_replicas() {
    wait_or_throw([&](StatusCallback done) {
      wait_for_ring_convergence(target_, convergence_timeout, std::move(done));
    });
    wait_or_throw([&](StatusCallback done) {
      wait_for_pending_replay(target_, convergence_timeout, std::move(done));
    });
    ReplicaPlacement placement;
    for (NodeId node = 0; node < target_.get_layout().size(); ++node) {
      if (!target_.is_running(node)) continue;
      send_for_each_key(client_pool_.get_socket_client(node),
                        {.type = RequestType::get_local_replica},
                        [&](Key key, const ClientReply& reply) {
                          if (!reply.siblings.empty()) placement.emplace(node, key);
                        });
    }
    return placement;
  }

  // Returns the affected node: for a join, a new node configured like the last one; otherwise the
  // last node.
  NodeId apply_change() {
    const auto last = static_cast<NodeId>(target_.get_layout().size() - 1);
    if (rebalance_test_.change == TopologyChange::join) {
      NodeInfo node_info = target_.get_layout().back();
      node_info.tokens = make_virtual_node_tokens(format_node_name(last + 1),
                                                  static_cast<int>(node_info.tokens.size()));
      wait_or_throw([&](StatusCallback done) {
        injector_.apply_operation(JoinOperation{static_cast<NodeId>(last + 1), node_info},
                                  std::move(done));
      });
      return last + 1;
    }
    if (rebalance_test_.change == TopologyChange::leave) {
      wait_or_throw([&](StatusCallback done) {
        injector_.apply_operation(LeaveOperation{last}, std::move(done));
      });
    } else if (rebalance_test_.change == TopologyChange::restart) {
      for (const ProcessAction action : {ProcessAction::kill, ProcessAction::start}) {
        wait_or_throw([&](StatusCallback done) {
          injector_.apply_operation(ProcessOperation{action, {last}}, std::move(done));
        });
        wait_or_throw([&](StatusCallback done) {
          wait_for_gossip_convergence(target_, {}, convergence_timeout, std::move(done));
        });
      }
    }
    return last;
  }

 private:
  void wait_or_throw(const std::function<void(StatusCallback)>& start_operation) {
    const Status status = wait_for_callback(target_.get_loop(), start_operation);
    if (!status.is_ok()) throw HarnessError(status.get_message());
  }

  void send_for_each_key(StoreClient& client, ClientRequest request,
                         const std::function<void(Key, const ClientReply&)>& on_reply) {
    for (Key first = 0; first < rebalance_test_.key_count; first += request_batch_size) {
      const Key end = std::min(rebalance_test_.key_count, first + request_batch_size);
      wait_or_throw([&](StatusCallback done) {
        const StatusCallback on_request_done =
            make_countdown_callback(end - first, std::move(done));
        for (Key key = first; key < end; ++key) {
          request.name = get_name(test_.keyspace, format_key(key));
          client.send_request(request, [=](const ClientReply& reply) {
            on_reply(key, reply);
            on_request_done(reply.failure == ErrorKind::none ? Status()
                                                             : Status::make_failure(reply.payload));
          });
        }
      });
    }
  }

  const RebalanceTest& rebalance_test_;
  const TestConfig& test_;
  Target& target_;
  FaultInjector& injector_;
  KvClientPool client_pool_;
};

}  // namespace

RebalanceTest parse_rebalance_test(const TomlValue& table, const TestConfig& test) {
  if (test.cluster.flavor == nullptr || !get_target_profile(test.cluster).is_bundled) {
    table.reject_value("requires a key-value flavor, on sim or local");
  }
  table.validate_keys({"keys", "change"});
  RebalanceTest rebalance_test;
  if (const TomlValue* keys = table.find("keys"))
    rebalance_test.key_count = keys->get_integer(1, 1'000'000);
  if (const TomlValue* change = table.find("change")) {
    rebalance_test.change = change->parse_with(
        [](auto& name) { return find_by_name(change_names, "change", name).change; });
  }
  if (test.cluster.layout.size() < 2) table.reject_value("requires at least two nodes");
  return rebalance_test;
}

Result run_rebalance_test(const RebalanceTest& rebalance_test, const TestConfig& test,
                          const std::filesystem::path& log_directory) {
  ClusterSession session(test.cluster);
  session.start_cluster(log_directory);
  RebalanceExecutor executor(rebalance_test, test, session);
  executor.write_keys();
  const ReplicaPlacement before = executor.scan_replicas();
  const NodeId changed_node = executor.apply_change();
  const ReplicaPlacement after = executor.scan_replicas();

  double moved_count = 0;
  double unnecessary_move_count = 0;
  for (const auto& [node, key] : after) {
    if (before.contains({node, key})) continue;
    ++moved_count;
    if (node != changed_node && !before.contains({changed_node, key})) ++unnecessary_move_count;
  }
  const auto replica_count = static_cast<double>(before.size());
  const auto first_node_replica_count =
      static_cast<double>(std::ranges::count(before, 0, &ReplicaPlacement::value_type::first));
  const auto other_node_count = static_cast<double>(test.cluster.layout.size() - 1);
  Result result{.seed = test.cluster.seed};
  result.verdict = Verdict::valid;
  result.measures = {{"moved", moved_count / replica_count},
                     {"moved-needlessly", unnecessary_move_count / replica_count},
                     {"missing", replica_count - static_cast<double>(after.size())},
                     {"n1-load", first_node_replica_count * other_node_count /
                                     std::max(1.0, replica_count - first_node_replica_count)}};
  result.notes.push_back(fmt::format(
      "{} had {} copies on {}.", format_count(rebalance_test.key_count, "key"),
      format_thousands(before.size()), format_count(test.cluster.layout.size(), "node")));
  return result;
}

}  // namespace faultline::kv
