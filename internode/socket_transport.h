#pragma once

#include <memory>
#include <string>

#include "internode/message.h"

namespace faultline::internode {

// Returns a transport that uses Cassandra's framing over one TCP connection per peer. Peers address
// this node as `broadcast`, which a relay may forward to `listen_address`. `start` throws
// HarnessError if `listen_address` cannot be bound.
std::unique_ptr<Transport> make_socket_transport(Host& host, std::string listen_address,
                                                 Address broadcast);

}  // namespace faultline::internode
