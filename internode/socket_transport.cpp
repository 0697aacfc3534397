#include "internode/socket_transport.h"

#include <list>
#include <map>

#include <fmt/core.h>

#include "base/bytes.h"
#include "internode/framing.h"

namespace faultline::internode {
namespace {

// After a connection closes, messages to that peer are dropped for this long instead of each
// causing a reconnect.
constexpr Duration reconnect_delay = 10ms;

class SocketTransport final : public Transport {
 public:
  SocketTransport(Host& host, std::string listen_address, Address broadcast)
      : host_(host), listen_address_(std::move(listen_address)), broadcast_(broadcast) {}

  void start_receiving(ReceiveCallback receiver) override {
    receiver_ = std::move(receiver);
    listener_ = host_.open_listener(
        {listen_address_, storage_port},
        [this](std::unique_ptr<Stream> stream) { accept_connection(std::move(stream)); });
  }

  void send_message(Address to, Message message) override {
    OutboundConnection& peer = outbound_[to];
    if (!peer.stream) {
      if (host_.get_time() < peer.next_connect_time) return;
      connect_to_peer(to, peer);
    }
    encoded_.clear();
    frames_.clear();
    encode_message(message, encoded_);
    write_frames(encoded_, frames_);
    peer.stream->send_bytes(frames_);
  }

 private:
  struct OutboundConnection {
    std::unique_ptr<Stream> stream;
    Time next_connect_time = 0s;
  };
  struct InboundConnection {
    std::unique_ptr<Stream> stream;
    std::string handshake_bytes;  // buffered until the handshake is complete
    std::optional<Address> from;
    MessageSplitter splitter;
  };

  void connect_to_peer(Address to, OutboundConnection& peer) {
    peer.stream = host_.open_connection({format_address(to), storage_port});
    peer.stream->start_reading({.on_receive = [](std::string_view) {},
                                .on_close =
                                    [this, &peer](const CloseReason&) {
                                      peer.next_connect_time = host_.get_time() + reconnect_delay;
                                      peer.stream.reset();
                                    }});
    peer.stream->send_bytes(encode_handshake(broadcast_));
  }

  void accept_connection(std::unique_ptr<Stream> stream) {
    const auto connection = inbound_.insert(inbound_.end(), InboundConnection{std::move(stream)});
    const auto on_receive = [this, connection](std::string_view bytes) {
      try {
        receive_bytes(*connection, bytes);
      } catch (const MalformedBytesError& error) {
        host_.write_log(fmt::format("closing a connection from a peer: {}", error.what()));
        inbound_.erase(connection);
      }
    };
    connection->stream->start_reading(
        {.on_receive = on_receive,
         .on_close = [this, connection](const CloseReason&) { inbound_.erase(connection); }});
  }

  void receive_bytes(InboundConnection& connection, std::string_view bytes) {
    if (!connection.from) {
      const std::optional<Handshake> handshake =
          read_handshake(connection.handshake_bytes.append(bytes));
      if (!handshake) return;
      connection.from = handshake->from;
      connection.stream->send_bytes(encode_handshake_response());
      // A peer that connects is up, so cancel the reconnect delay.
      outbound_[handshake->from].next_connect_time = 0s;
      bytes = std::string_view(connection.handshake_bytes).substr(handshake->size);
    }
    connection.splitter.feed_bytes(bytes, [&](const MessageView& view) {
      received_.id = view.id;
      received_.verb = view.verb;
      received_.created_ms = view.created_ms;
      received_.expires_after_ms = view.expires_after_ms;
      received_.payload = view.payload;
      receiver_(*connection.from, received_);
    });
  }

  Host& host_;
  std::string listen_address_;
  Address broadcast_;
  ReceiveCallback receiver_;
  std::unique_ptr<Listener> listener_;
  std::map<Address, OutboundConnection> outbound_;
  std::list<InboundConnection> inbound_;
  // Buffers that are reused between messages.
  std::string encoded_;
  std::string frames_;
  Message received_;
};

}  // namespace

std::unique_ptr<Transport> make_socket_transport(Host& host, std::string listen_address,
                                                 Address broadcast) {
  return std::make_unique<SocketTransport>(host, std::move(listen_address), broadcast);
}

}  // namespace faultline::internode
