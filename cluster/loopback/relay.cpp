#include "cluster/loopback/relay.h"

#include <deque>
#include <future>
#include <map>
#include <thread>

#include "base/bytes.h"
#include "internode/framing.h"
#include "runtime/real/loop.h"

namespace faultline {
namespace {

// State shared by all connections. Accessed only on the relay's thread.
struct RelayContext {
  const LoopbackAddresses& addresses;
  std::unique_ptr<RealLoop> loop;
  LinkModel links;
  Target::MessageObserver observer;
  std::size_t node_count = 0;
};

// One direction of a streaming connection. As in TCP, bytes can be delayed, but are never lost or
// reordered.
struct StreamDirection {
  NodeId from = 0;
  NodeId to = 0;
  std::deque<std::string> pending_chunks;
};

// A proxied connection from one node to another. After either end closes, it stays alive until the
// messages in flight have been delivered.
class RelayConnection : public std::enable_shared_from_this<RelayConnection> {
 public:
  RelayConnection(RelayContext& context, NodeId to, std::unique_ptr<Stream> client)
      : context_(context), to_(to), client_(std::move(client)) {}

  void start_forwarding(Task on_closed) {
    on_closed_ = std::move(on_closed);
    server_ = context_.loop->open_connection(
        {context_.addresses.get_listen_address(to_), internode::storage_port});
    server_->start_reading(
        {.on_receive = [this](std::string_view bytes) { on_server_bytes(bytes); },
         .on_close =
             [this](const CloseReason&) {
               is_server_closed_ = true;
               close_connection();
             }});
    client_->start_reading(
        {.on_receive = [this](std::string_view bytes) { on_client_bytes(bytes); },
         .on_close = [this](const CloseReason&) { close_connection(); }});
  }

 private:
  // May destroy this object.
  void close_connection() {
    if (!on_closed_) return;
    const Task callback = std::exchange(on_closed_, {});
    callback();
  }

  void on_client_bytes(std::string_view bytes) {
    if (!on_closed_) return;
    try {
      if (!handshake_) {
        handshake_ = internode::read_handshake(handshake_buffer_.append(bytes));
        if (!handshake_) return;
        forward_handshake();
        bytes = std::string_view(handshake_buffer_).substr(handshake_->size);
      }
      if (handshake_->is_streaming) return forward_stream_bytes(outbound_, bytes);
      const Time now = context_.loop->get_time();
      splitter_.feed_bytes(bytes,
                           [this, now](const auto& message) { forward_message(message, now); });
    } catch (const MalformedBytesError&) {
      close_connection();
    }
  }

  void forward_handshake() {
    const std::optional<NodeId> from = context_.addresses.get_node_id(handshake_->from);
    if (!from || *from >= context_.node_count)
      throw MalformedBytesError("the handshake is from an unknown address");
    outbound_ = {*from, to_};
    inbound_ = {to_, *from};
    server_->send_bytes(std::string_view(handshake_buffer_).substr(0, handshake_->size));
  }

  void on_server_bytes(std::string_view bytes) {
    if (handshake_ && handshake_->is_streaming) return forward_stream_bytes(inbound_, bytes);
    client_->send_bytes(bytes);
  }

  void forward_message(const internode::MessageView& message, Time now) {
    std::optional<Time> arrival_time = context_.links.compute_arrival_time(
        outbound_.from, to_, internode::get_message_kind(message.verb), message.encoded.size(),
        now);
    if (is_server_closed_) arrival_time.reset();
    if (context_.observer) {
      context_.observer(
          {now, arrival_time, outbound_.from, to_, message.verb, message.id, message.payload});
    }
    if (!arrival_time) return;
    frames_.clear();
    internode::write_frames(message.encoded, frames_);
    if (*arrival_time == now) return server_->send_bytes(frames_);
    context_.loop->schedule_task(
        *arrival_time - now,
        [self = shared_from_this(), frames = frames_] { self->server_->send_bytes(frames); });
  }

  void forward_stream_bytes(StreamDirection& direction, std::string_view bytes) {
    if (bytes.empty()) return;
    direction.pending_chunks.emplace_back(bytes);
    if (direction.pending_chunks.size() == 1) flush_pending_chunks(direction);
  }

  // Sends all pending chunks as one unit. If the link drops it, retries after a delay, like a TCP
  // retransmission.
  void flush_pending_chunks(StreamDirection& direction) {
    constexpr Duration retransmission_delay = 200ms;
    std::size_t size = 0;
    for (const std::string& chunk : direction.pending_chunks) size += chunk.size();
    const Time now = context_.loop->get_time();
    const auto arrival_time = context_.links.compute_arrival_time(
        direction.from, direction.to, internode::MessageKind::other, size, now);
    const std::size_t count = arrival_time ? direction.pending_chunks.size() : 0;
    context_.loop->schedule_task(
        arrival_time ? *arrival_time - now : retransmission_delay,
        [self = shared_from_this(), &direction, count] {
          Stream& receiver = &direction == &self->outbound_ ? *self->server_ : *self->client_;
          for (std::size_t sent = 0; sent < count; ++sent) {
            receiver.send_bytes(direction.pending_chunks.front());
            direction.pending_chunks.pop_front();
          }
          if (!direction.pending_chunks.empty()) self->flush_pending_chunks(direction);
        });
  }

  RelayContext& context_;
  NodeId to_;
  std::unique_ptr<Stream> client_;
  std::unique_ptr<Stream> server_;
  bool is_server_closed_ = false;
  Task on_closed_;                // empty once called
  std::string handshake_buffer_;  // accumulates bytes until the handshake is complete
  std::optional<internode::Handshake> handshake_;
  internode::MessageSplitter splitter_;
  std::string frames_;
  StreamDirection outbound_;
  StreamDirection inbound_;
};

}  // namespace

class Relay::Impl {
 public:
  explicit Impl(RelayContext context) : context_(std::move(context)) {}
  ~Impl() {
    context_.loop->post_task([this] { is_stopping_ = true; });
  }

  void set_layout(const Layout& layout) {
    run_on_relay_thread([&] {
      context_.links.set_layout(layout);
      context_.node_count = layout.size();
      while (listeners_.size() < layout.size()) add_listener(listeners_.size());
    });
  }

  void set_rules(std::vector<LinkRule> rules) {
    run_on_relay_thread([&] { context_.links.set_rules(std::move(rules)); });
  }

 private:
  // Runs a task on the relay's thread, and waits for it.
  void run_on_relay_thread(Task task) {
    const auto packaged = std::make_shared<std::packaged_task<void()>>(std::move(task));
    std::future<void> completion = packaged->get_future();
    context_.loop->post_task([packaged] { (*packaged)(); });
    completion.get();
  }

  void add_listener(NodeId node) {
    const Endpoint endpoint{
        internode::format_address(context_.addresses.get_broadcast_address(node)),
        internode::storage_port};
    listeners_.push_back(
        context_.loop->open_listener(endpoint, [this, node](std::unique_ptr<Stream> client) {
          const std::uint64_t connection_id = ++last_connection_id_;
          connections_[connection_id] =
              std::make_shared<RelayConnection>(context_, node, std::move(client));
          connections_[connection_id]->start_forwarding(
              [this, connection_id] { connections_.erase(connection_id); });
        }));
  }

  RelayContext context_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::map<std::uint64_t, std::shared_ptr<RelayConnection>> connections_;
  std::uint64_t last_connection_id_ = 0;
  bool is_stopping_ = false;
  std::jthread thread_{[this] { context_.loop->run_until([this] { return is_stopping_; }); }};
};

Relay::Relay(const ClusterConfig& config, const LoopbackAddresses& addresses,
             std::chrono::steady_clock::time_point origin, Target::MessageObserver observer)
    : impl_(std::make_unique<Impl>(RelayContext{
          addresses, make_real_loop({.origin = origin, .is_interruptible = false}),
          LinkModel(config.layout, config.wan_rtt, Random(config.seed)), std::move(observer)})) {
  set_layout(config.layout);
}

Relay::~Relay() = default;

void Relay::set_layout(const Layout& layout) { impl_->set_layout(layout); }

void Relay::set_rules(std::vector<LinkRule> rules) { impl_->set_rules(std::move(rules)); }

}  // namespace faultline
