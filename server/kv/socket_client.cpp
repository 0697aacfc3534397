#include <utility>

#include "server/kv/clients.h"

namespace faultline::kv {
namespace {

constexpr Duration client_timeout = 12s;

class SocketClient final : public StoreClient {
 public:
  SocketClient(Host& host, Endpoint node) : host_(host), node_(std::move(node)) {}

  ~SocketClient() override {
    for (const auto& [id, pending] : pending_) host_.cancel_timer(pending.timer);
  }

  void send_request(const ClientRequest& request, ReplyHandler on_reply) override {
    if (!stream_) open_connection();
    const std::uint64_t id = next_id_++;
    const TimerId timer = host_.schedule_task(client_timeout, [this, id] {
      complete_request(id, {ErrorKind::timeout, "request timed out"});
    });
    pending_[id] = {std::move(on_reply), timer};
    const std::string frame = encode_frame(id, encode_to_bytes(request));
    if (is_connected_) {
      stream_->send_bytes(frame);
      return;
    }
    unsent_ += frame;
  }

 private:
  struct PendingRequest {
    ReplyHandler on_reply;
    TimerId timer = 0;
  };

  void open_connection() {
    stream_ = host_.open_connection(node_);
    stream_->start_reading(
        {.on_connect =
             [this] {
               is_connected_ = true;
               stream_->send_bytes(std::exchange(unsent_, {}));
             },
         .on_receive = [this](std::string_view bytes) { receive_bytes(bytes); },
         .on_close = [this](const CloseReason& reason) { close_connection(reason.message); }});
  }

  void receive_bytes(std::string_view bytes) {
    std::vector<std::pair<std::uint64_t, ClientReply>> replies;
    try {
      consume_frames(unread_.append(bytes), [&](std::uint64_t id, std::string_view body) {
        replies.emplace_back(id, decode_reply(body));
      });
    } catch (const MalformedBytesError& error) {
      close_connection(error.what());
      return;
    }
    for (const auto& [id, reply] : replies) complete_request(id, reply);
  }

  void close_connection(const std::string& reason) {
    const ClientReply reply{is_connected_ ? ErrorKind::connection_lost : ErrorKind::not_sent,
                            reason};
    is_connected_ = false;
    unsent_.clear();
    unread_.clear();
    stream_.reset();
    for (const auto& [id, pending] : std::exchange(pending_, {})) {
      host_.cancel_timer(pending.timer);
      pending.on_reply(reply);
    }
  }

  void complete_request(std::uint64_t id, const ClientReply& reply) {
    const auto pending = pending_.extract(id);
    if (!pending) return;
    host_.cancel_timer(pending.mapped().timer);
    pending.mapped().on_reply(reply);
  }

  Host& host_;
  Endpoint node_;
  std::unique_ptr<Stream> stream_;
  bool is_connected_ = false;
  std::string unsent_;
  std::string unread_;
  std::map<std::uint64_t, PendingRequest> pending_;
  std::uint64_t next_id_ = 0;
};

}  // namespace

std::unique_ptr<StoreClient> make_socket_client(Host& host, Endpoint node) {
  return std::make_unique<SocketClient>(host, std::move(node));
}

}  // namespace faultline::kv
