#include "server/repair/stream_request.h"

#include <memory>
#include <utility>

namespace faultline::server {
namespace {

constexpr Duration retransmission_interval = 5s;

class RetransmittingRequest final : public RequestCallback {
 public:
  RetransmittingRequest(const ReplicaContext& replica, NodeId peer, Verb verb, std::string payload,
                        PeerDownPolicy policy,
                        std::function<void(MessagingService::Response)> on_response)
      : replica_(replica),
        peer_(peer),
        verb_(verb),
        payload_(std::move(payload)),
        policy_(policy),
        on_response_(std::move(on_response)),
        peer_generation_(replica.members[peer].heartbeat_state.generation),
        deadline_(replica.get_time() + stream_timeout) {}

  void start_request(MessageId id) {
    id_ = id;
    transmit_request();
  }

  void on_response(NodeId, std::string_view payload) override { complete_request(payload); }
  void on_failure(NodeId) override { complete_request(std::nullopt); }

  void on_timer() override {
    if (is_connection_lost()) {
      complete_request(std::nullopt);
      return;
    }
    replica_.messenger.get_callbacks().set_timer(id_,
                                                 replica_.get_time() + retransmission_interval);
    transmit_request();
  }

 private:
  bool is_connection_lost() const {
    const Member& member = replica_.members[peer_];
    if (!member.is_alive && policy_ == PeerDownPolicy::fail) return true;
    return replica_.get_time() >= deadline_ || member.state.is_shut_down ||
           member.heartbeat_state.generation != peer_generation_;
  }

  void transmit_request() {
    replica_.messenger.send_message(peer_, verb_, payload_, id_, deadline_);
  }

  void complete_request(MessagingService::Response response) {
    replica_.messenger.get_callbacks().remove_callback(id_);
    on_response_(response);
  }

  const ReplicaContext& replica_;
  NodeId peer_;
  Verb verb_;
  std::string payload_;
  PeerDownPolicy policy_;
  std::function<void(MessagingService::Response)> on_response_;
  std::uint64_t peer_generation_;
  Time deadline_;
  MessageId id_ = 0;
};

}  // namespace

void send_stream_request(const ReplicaContext& replica, NodeId peer, Verb verb, std::string payload,
                         PeerDownPolicy policy,
                         std::function<void(MessagingService::Response)> on_response) {
  const auto request = std::make_shared<RetransmittingRequest>(
      replica, peer, verb, std::move(payload), policy, std::move(on_response));
  request->start_request(replica.messenger.get_callbacks().register_callback(
      request, replica.get_time() + retransmission_interval));
}

}  // namespace faultline::server
