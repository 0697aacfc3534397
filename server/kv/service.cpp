#include "server/kv/service.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "server/data/encoding.h"
#include "server/kv/anti_entropy.h"
#include "server/kv/membership.h"
#include "server/kv/replica.h"
#include "server/kv/transfer.h"

namespace faultline::kv {
namespace {

using server::Member;

// The Cassandra settings that apply to the components that the key-value flavors share with it.
constexpr std::string_view shared_settings =
    "commitlog_sync commitlog_sync_period commitlog_sync_group_window memtable_heap_space "
    "phi_convict_threshold read_request_timeout write_request_timeout";

server::NodeSettings parse_node_settings(const Settings& settings) {
  std::vector<std::string> valid_names = split_text(shared_settings, ' ');
  Settings shared{{"read_request_timeout", "1s"},
                  {"write_request_timeout", "1s"},
                  {"internode_timeout", "false"}};
  for (const auto& [name, value] : settings) {
    if (contains(valid_names, name)) {
      shared[name] = value;
    } else if (!contains(get_store_setting_names(), name)) {
      valid_names.insert(valid_names.end(), get_store_setting_names().begin(),
                         get_store_setting_names().end());
      throw InputError(
          format_unknown_name_error("setting of " + settings.at("flavor"), name, valid_names));
    }
  }
  return server::parse_settings(shared);
}

class KeyValueService final : public server::NodeService {
 public:
  KeyValueService(server::NodeConfig config, Host& host, Disk& disk,
                  internode::Transport& transport)
      : config_(std::move(config)),
        buckets_(config_.settings),
        bug_(parse_bug(config_.bug, *buckets_.get_default_config().flavor)),
        context_{host, disk, parse_node_settings(config_.settings),
                 bug_ == Bug::ack_before_sync ? server::Bug::ack_before_sync : server::Bug::none},
        members_(config_.address),
        messaging_(context_, members_, transport),
        store_(context_, [this](const std::string& reason) { membership_.stop_serving(reason); }),
        peers_(context_, members_, messaging_, buckets_.get_default_config()),
        replica_store_(context_, store_, buckets_, peers_, bug_),
        node_context_{context_, messaging_, store_, buckets_, peers_, replica_store_, bug_},
        handoff_(node_context_),
        membership_(node_context_, members_, handoff_, config_) {
    register_replica_handlers(node_context_);
    register_transfer_handlers(node_context_);
    start_anti_entropy(node_context_);
    membership_.start_node();
  }

  void execute_admin_request(const server::AdminRequest& request,
                             const StatusCallback& done) override {
    switch (request.operation) {
      case AdminOperation::flush:
      case AdminOperation::compact:
        return store_.flush_memtables(done);
      case AdminOperation::cleanup:
        return membership_.make_handoff_wait_job()(done);
      case AdminOperation::repair:
      case AdminOperation::rebuild:
        return repair_with_all_peers(node_context_, done);
      case AdminOperation::drain:
        membership_.stop_serving("drained");
        return store_.flush_memtables(done);
      case AdminOperation::decommission:
        return membership_.leave_ring(done);
      case AdminOperation::remove_node:
        return membership_.remove_dead_node(request.peer, done);
      case AdminOperation::replay_batchlog:
        return done(Status::make_failure("this flavor has no batches"));
    }
  }

  server::NodeStatus get_status() override {
    const server::ApplicationState& local_state = members_[server::self].state;
    return {
        .is_serving = local_state.is_serving,
        .live = members_.select_addresses(&Member::is_alive),
        .ring = members_.select_addresses(&Member::has_tokens),
        .moving = members_.select_addresses(&Member::is_leaving),
        .schema_version = fmt::format("{:016x}", server::hash_bytes(local_state.schema_version)),
        .has_pending_hints = handoff_.is_pending()};
  }

  std::map<std::string, std::uint64_t> get_coverage_counts() const override {
    std::vector<std::string> applicable_points =
        split_text("read-repair repair-stream range-stream commitlog-replay torn-commitlog", ' ');
    if (buckets_.get_default_config().flavor->fallback != FallbackPolicy::none) {
      applicable_points.insert(applicable_points.end(), {"hint-stored", "hint-replay"});
    }
    auto counts = context_.coverage.get_counts_by_name();
    std::erase_if(counts, [&](const auto& entry) {
      return entry.second == 0 && !contains(applicable_points, entry.first);
    });
    return counts;
  }

 private:
  server::NodeConfig config_;
  BucketRegistry buckets_;
  Bug bug_;
  server::ServerContext context_;
  server::MemberTable members_;
  server::MessagingService messaging_;
  server::Store store_;
  PeerDirectory peers_;
  ReplicaStore replica_store_;
  NodeContext node_context_;
  HandoffManager handoff_;
  MembershipManager membership_;
};

}  // namespace

void validate_settings(const Settings& settings, const std::string& bug) {
  parse_bug(bug, *parse_store_config(settings).flavor);
  parse_node_settings(settings);
}

std::unique_ptr<server::NodeService> make_service(server::NodeConfig config, Host& host, Disk& disk,
                                                  internode::Transport& transport) {
  return std::make_unique<KeyValueService>(std::move(config), host, disk, transport);
}

}  // namespace faultline::kv
