#pragma once

#include <cstdint>
#include <memory>

#include "server/context.h"
#include "server/statements/coordinator.h"
#include "server/storage/catalog.h"

namespace faultline::server {

enum class NodeEvent : std::uint8_t { up, down, joined, removed };

// Serves clients over native protocol v4.
class NativeTransport {
 public:
  NativeTransport(ServerContext& context, SchemaCatalog& catalog, Coordinator& coordinator);
  ~NativeTransport();

  // Throws HarnessError if the endpoint cannot be bound.
  void start_listening(const Endpoint& endpoint);
  // Closes the listener and all connections. In-flight requests get no response.
  void stop_listening();

  // Sends `event` to the clients that registered for it. `node` is the affected node's CQL
  // endpoint.
  void broadcast_node_event(NodeEvent event, const Endpoint& node);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faultline::server
