#pragma once

#include <functional>
#include <string>

#include "server/replica.h"

namespace faultline::server {

// How long a stream may be blocked. Cassandra's TCP timeout for streams is 5 min; this is below
// `admin_timeout`, so that a stream never completes after its operation was reported as failed.
constexpr Duration stream_timeout = 90s;

// What a stream does when the failure detector marks its peer as down.
enum class PeerDownPolicy : std::uint8_t {
  wait,  // range movements
  fail,  // repair
};

// Sends an idempotent request of a stream, and retransmits it as TCP would. `on_response` is called
// once. It gets nothing if the peer reports a failure or restarts, or after `stream_timeout`.
void send_stream_request(const ReplicaContext& replica, NodeId peer, Verb verb, std::string payload,
                         PeerDownPolicy policy,
                         std::function<void(MessagingService::Response)> on_response);

}  // namespace faultline::server
