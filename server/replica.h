#pragma once

#include <algorithm>

#include "server/context.h"
#include "server/coordinator/counter_cache.h"
#include "server/hints/hints_service.h"
#include "server/messaging/messaging_service.h"
#include "server/ring/token_metadata.h"
#include "server/storage/catalog.h"
#include "server/storage/store.h"

namespace faultline::server {

// The node components that reads, writes, repair and range movements depend on.
struct ReplicaContext {
  ServerContext& context;
  MemberTable& members;
  MessagingService& messenger;
  TokenMetadata& ring;
  HintsService& hints;
  Store& store;
  SchemaCatalog& catalog;
  CounterCache& counter_cache;

  Time get_time() const { return context.host.get_time(); }
  const NodeSettings& get_settings() const { return context.settings; }

  // For a client's read or write: `native_transport_timeout` caps every other `timeout`.
  Time compute_deadline(Time start_time, Duration timeout) const {
    return start_time + std::min(timeout, get_settings().native_transport_timeout);
  }

  // Returns a replication with no replicas if the keyspace of `table` has been dropped.
  const Replication& get_replication(const Table& table) const {
    static const Replication none;
    const Keyspace* keyspace = catalog.get_schema().find_keyspace(table.keyspace);
    return keyspace != nullptr ? keyspace->replication : none;
  }
  // Throws if the table `id` is unknown on this node, which fails the current request.
  const TablePtr& require_table(TableId id) const {
    const TablePtr& table = catalog.find_table(id);
    if (!table) throw std::runtime_error("the table is unknown here");
    return table;
  }
  NodeIds filter_live_nodes(std::span<const NodeId> nodes) const {
    NodeIds live;
    live.reserve(nodes.size());
    for (const NodeId node : nodes) {
      if (members[node].is_alive) live.push_back(node);
    }
    return live;
  }
};

}  // namespace faultline::server
