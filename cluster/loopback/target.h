#pragma once

#include <functional>
#include <memory>

#include "cluster/loopback/node_backend.h"
#include "cluster/target.h"
#include "platform/http_client.h"

namespace faultline {

using NodeBackendFactory =
    std::function<std::unique_ptr<NodeBackend>(Host& host, HttpClient& http)>;

// Returns the capabilities of every loopback target. Throws InputError for too many nodes.
std::set<Capability> get_loopback_capabilities(const ClusterConfig& config);

// Creates a target whose nodes are local processes on loopback addresses, connected by the relay.
std::unique_ptr<Target> make_loopback_target(const ClusterConfig& config,
                                             const NodeBackendFactory& make_backend);

}  // namespace faultline
