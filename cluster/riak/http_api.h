#pragma once

#include <memory>

#include "runtime/host.h"

namespace faultline::riak {

// Serves Riak's HTTP key-value API on `endpoint` until the result is destroyed. Forwards requests
// to the node whose client port is `node`. Throws HarnessError.
std::unique_ptr<Listener> serve_http_api(Host& host, const Endpoint& endpoint,
                                         const Endpoint& node);

}  // namespace faultline::riak
