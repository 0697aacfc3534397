#include "server/node.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "server/coordinator/storage_proxy.h"
#include "server/kv/service.h"
#include "server/membership/lifecycle.h"
#include "server/repair/repair.h"
#include "topology/kv/config.h"

namespace faultline::server {

void validate_settings(const Settings& settings, const std::string& bug) {
  if (kv::has_flavor(settings)) {
    kv::validate_settings(settings, bug);
    return;
  }
  parse_settings(settings);
  parse_bug(bug);
}

namespace {

struct CassandraService final : NodeService {
  CassandraService(NodeConfig node_config, Host& host, Disk& disk, internode::Transport& transport)
      : config(std::move(node_config)),
        context{host, disk, parse_settings(config.settings), parse_bug(config.bug)},
        members(config.address),
        messenger(context, members, transport),
        ring(context, members),
        hints(context, members, messenger),
        store(context, [this](const std::string& reason) { lifecycle.stop_serving(reason); }),
        catalog(store),
        replica{context, members, messenger, ring, hints, store, catalog, counter_cache},
        proxy(replica, config.cluster_name),
        front_end(context, catalog, proxy),
        streamer(replica),
        lifecycle(replica, config, streamer, proxy.get_batchlog(), front_end) {
    register_validation_handler(replica);
    lifecycle.start_node();
  }

  void execute_admin_request(const AdminRequest& request, const StatusCallback& done) override {
    if (!request.keyspace.empty() &&
        catalog.get_schema().find_keyspace(request.keyspace) == nullptr) {
      done(Status::make_failure("keyspace " + request.keyspace + " does not exist"));
      return;
    }
    switch (request.operation) {
      case AdminOperation::flush:
        return store.flush_memtables(done);
      case AdminOperation::compact:
        return store.compact_keyspace(request.keyspace, done);
      case AdminOperation::cleanup:
        return run_cleanup(request.keyspace, done);
      case AdminOperation::repair:
        return run_repair(replica, streamer, request.keyspace, done);
      case AdminOperation::drain:
        return lifecycle.drain_node(done);
      case AdminOperation::rebuild:
        return lifecycle.get_range_streamer().fetch_local_ranges(request.source_dc, done);
      case AdminOperation::decommission:
        return lifecycle.decommission_node(done);
      case AdminOperation::remove_node:
        return lifecycle.get_range_streamer().remove_node(members.get_or_add_id(request.peer),
                                                          done);
      case AdminOperation::replay_batchlog:
        return proxy.get_batchlog().replay_batches(done);
    }
  }

  NodeStatus get_status() override {
    NodeStatus status{.is_serving = members[self].state.is_serving,
                      .live = members.select_addresses(&Member::is_alive),
                      .ring = members.select_addresses(&Member::has_tokens),
                      .moving = members.select_addresses([](const Member& member) {
                        return member.is_joining() || member.is_leaving() ||
                               member.state.member_status == MemberStatus::replacing;
                      }),
                      .has_pending_hints = hints.has_pending_hints(),
                      .has_pending_batches = proxy.get_batchlog().has_pending_batches()};
    for (const char byte : catalog.get_version()) {
      status.schema_version += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
    }
    return status;
  }

  std::map<std::string, std::uint64_t> get_coverage_counts() const override {
    return context.coverage.get_counts_by_name();
  }

  // An empty `keyspace_name` means all keyspaces. As in Cassandra, memtables are not flushed.
  void run_cleanup(const std::string& keyspace_name, const StatusCallback& done) {
    for (const auto& [name, keyspace] : catalog.get_schema().keyspaces) {
      if (!keyspace_name.empty() && name != keyspace_name) continue;
      if (!ring.has_pending_ranges(keyspace.replication)) continue;
      done(Status::make_failure(
          "cleanup is unsafe while this node has pending ranges in keyspace " + name));
      return;
    }
    store.run_cleanup(
        keyspace_name,
        [this](const Table& table, Token token) { return is_replica_of(table, token); }, done);
  }

  bool is_replica_of(const Table& table, Token token) {
    return contains(
        ring.get_write_plan(replica.get_replication(table), token, ConsistencyLevel::one)->replicas,
        self);
  }

  NodeConfig config;
  ServerContext context;
  MemberTable members;
  MessagingService messenger;
  TokenMetadata ring;
  HintsService hints;
  Store store;
  SchemaCatalog catalog;
  CounterCache counter_cache;
  ReplicaContext replica;
  StorageProxy proxy;
  NativeTransport front_end;
  Streamer streamer;
  NodeLifecycle lifecycle;
};

std::unique_ptr<NodeService> make_service(NodeConfig config, Host& host, Disk& disk,
                                          internode::Transport& transport) {
  if (kv::has_flavor(config.settings))
    return kv::make_service(std::move(config), host, disk, transport);
  return std::make_unique<CassandraService>(std::move(config), host, disk, transport);
}

}  // namespace

Node::Node(NodeConfig config, Host& host, Disk& disk, internode::Transport& transport) try
    : host_(host), service_(server::make_service(std::move(config), host, disk, transport)) {
} catch (const DiskError& error) {
  throw HarnessError(std::string("the node cannot use its disk: ") + error.what());
} catch (const MalformedBytesError& error) {
  throw HarnessError(std::string("the node's data is corrupt: ") + error.what());
}

Node::~Node() = default;

void Node::execute_admin_request(const AdminRequest& request, StatusCallback done) {
  run_sequentially(host_, {[this, request](const StatusCallback& next) {
                     service_->execute_admin_request(request, next);
                   }},
                   std::move(done));
}

NodeStatus Node::get_status() const { return service_->get_status(); }

std::map<std::string, std::uint64_t> Node::get_coverage_counts() const {
  return service_->get_coverage_counts();
}

}  // namespace faultline::server
