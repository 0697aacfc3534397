#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "internode/message.h"
#include "server/context.h"
#include "server/messaging/members.h"
#include "server/messaging/request_callbacks.h"

namespace faultline::server {

using internode::Verb;

// The fields of an incoming request that are needed to respond to it.
struct RequestHeader {
  NodeId from = self;
  Verb verb{};
  MessageId id = 0;  // 0 for a one-way message
  Time expires{};
};

// Internode requests and responses. A message to this node is dispatched in the same way, but
// bypasses the transport. As in Cassandra, a message carries its sender's wall-clock time, so a
// receiver whose clock is ahead by more than the message's timeout drops it.
class MessagingService {
 public:
  // If a handler throws, a failure response is sent.
  using VerbHandler = std::function<void(const RequestHeader&, std::string_view payload)>;
  // nullopt after a failure or a timeout.
  using Response = std::optional<std::string_view>;

  MessagingService(ServerContext& context, MemberTable& members, internode::Transport& transport);

  void register_handler(Verb verb, VerbHandler handler);
  void send_response(const RequestHeader& request, std::string payload = {});
  void send_failure(const RequestHeader& request);
  // Returns a callback that sends an empty response or a failure, according to its status.
  StatusCallback make_ack_callback(const RequestHeader& request);

  RequestCallbacks& get_callbacks() { return callbacks_; }
  void send_message(NodeId to, Verb verb, std::string payload, MessageId id, Time expires);
  // Sends a message that has no response.
  void send_one_way(NodeId to, Verb verb, std::string payload);
  // Sends a request to one node. `on_response` is called once, no later than `deadline`.
  void send_request(NodeId to, Verb verb, const std::string& payload, Time deadline,
                    const std::function<void(Response)>& on_response);

  // Sends a request to each node in `to`. Calls `on_node_response` for each response, with nullopt
  // for a failure, until it returns true. Calls `on_timeout` if that has not happened by
  // `deadline`.
  void send_request_to_all(std::span<const NodeId> to, Verb verb, const std::string& payload,
                           Time deadline, std::function<bool(NodeId, Response)> on_node_response,
                           Task on_timeout);

  // Stops sending and receiving. Registered callbacks still time out.
  void shut_down() { is_running_ = false; }

 private:
  void receive_message(NodeId from, const internode::Message& message);
  void dispatch_message(const RequestHeader& request, std::string_view payload);
  std::uint32_t get_wall_clock_ms(Time now);

  ServerContext& context_;
  MemberTable& members_;
  internode::Transport& transport_;
  RequestCallbacks callbacks_;
  std::array<VerbHandler, 256> handlers_;
  bool is_running_ = true;
  Duration wall_offset_{};
  Time next_clock_sample_ = Time::min();
};

// Calls `write` with a ByteWriter, and returns the bytes that it wrote.
template <class Write>
std::string write_to_bytes(const Write& write) {
  std::string bytes;
  ByteWriter out(bytes);
  write(out);
  return bytes;
}

}  // namespace faultline::server
