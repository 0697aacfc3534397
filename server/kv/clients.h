#pragma once

#include <memory>

#include "runtime/host.h"
#include "server/kv/bug.h"
#include "server/kv/protocol.h"

namespace faultline::kv {

// Returns a client with one connection to `node`, opened on first use and reopened after a
// disconnect. It never retries a request.
std::unique_ptr<StoreClient> make_socket_client(Host& host, Endpoint node);

// Returns a Voldemort-style client, which versions each write and performs the fan-out and read
// repair. It fetches the ring from `node`, which also relays its messages.
std::unique_ptr<StoreClient> make_coordinating_client(Host& host, std::unique_ptr<StoreClient> node,
                                                      const StoreConfig& config, Bug bug);

}  // namespace faultline::kv
