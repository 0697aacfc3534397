#include "runtime/sim/sockets.h"

#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace faultline::sim {

// One side of a connection. Shared, so that it outlives a handler that destroys its stream.
class SocketNetwork::SocketEndpoint : public std::enable_shared_from_this<SocketEndpoint> {
 public:
  SocketEndpoint(Host& host, Random random) : host_(&host), random_(random) {}
  ~SocketEndpoint() { close_socket(); }
  SocketEndpoint(const SocketEndpoint&) = delete;
  SocketEndpoint& operator=(const SocketEndpoint&) = delete;

  void connect_to(SocketEndpoint& server) {
    peer_ = &server;
    server.peer_ = this;
    is_connect_event_pending_ = true;
  }

  void start_reading(Stream::StreamHandlers handlers) {
    handlers_ = std::move(handlers);
    if (is_connect_event_pending_ || !inbox_.empty() || close_reason_) schedule_delivery();
  }

  void send_bytes(std::string_view bytes) {
    if (peer_ == nullptr || bytes.empty()) return;
    peer_->inbox_ += bytes;
    peer_->schedule_delivery();
  }

  // `on_close` is called after the bytes in flight have been delivered.
  void close_by_peer(CloseReason reason) {
    peer_ = nullptr;
    close_reason_ = std::move(reason);
    schedule_delivery();
  }

  void close_socket() {
    if (host_ != nullptr) std::exchange(host_, nullptr)->cancel_timer(delivery_timer_);
    if (peer_ != nullptr)
      std::exchange(peer_, nullptr)
          ->close_by_peer({CloseCause::closed_by_peer, "closed by the other side"});
  }

  bool is_owned_by(const Host& host) const { return host_ == &host; }

 private:
  // Bytes that are sent while a delivery is scheduled join that delivery.
  void schedule_delivery() {
    if (delivery_timer_ != 0 || !handlers_ || host_ == nullptr) return;
    delivery_timer_ =
        host_->schedule_task(random_.next_between(40us, 160us), [this] { deliver_events(); });
  }

  void deliver_events() {
    const auto self = shared_from_this();
    delivery_timer_ = 0;
    if (is_connect_event_pending_) {
      is_connect_event_pending_ = false;
      if (handlers_->on_connect) handlers_->on_connect();
    }
    if (host_ != nullptr && !inbox_.empty()) {
      delivered_.clear();
      delivered_.swap(inbox_);
      handlers_->on_receive(delivered_);
    }
    if (host_ != nullptr && close_reason_ && inbox_.empty()) {
      close_socket();
      handlers_->on_close(*close_reason_);
    }
  }

  Host* host_;  // null once closed
  Random random_;
  SocketEndpoint* peer_ = nullptr;
  std::optional<Stream::StreamHandlers> handlers_;
  TimerId delivery_timer_ = 0;
  bool is_connect_event_pending_ = false;
  std::string inbox_;
  std::string delivered_;
  std::optional<CloseReason> close_reason_;
};

class SocketNetwork::SimulatedStream final : public Stream {
 public:
  explicit SimulatedStream(std::shared_ptr<SocketEndpoint> end) : end_(std::move(end)) {}
  ~SimulatedStream() override { end_->close_socket(); }

  void start_reading(StreamHandlers handlers) override { end_->start_reading(std::move(handlers)); }
  void send_bytes(std::string_view bytes) override { end_->send_bytes(bytes); }

 private:
  std::shared_ptr<SocketEndpoint> end_;
};

struct SocketNetwork::PortBinding {
  Host* host;
  AcceptCallback on_accept;
};

std::unique_ptr<Stream> SocketNetwork::open_connection(Host& host, const Endpoint& to) {
  const std::shared_ptr<SocketEndpoint> client = open_socket_end(host);
  if (const auto binding = find_binding(to)) {
    // As with a listen backlog, the connection is established even while the server is paused.
    const std::shared_ptr<SocketEndpoint> server = open_socket_end(*binding->host);
    client->connect_to(*server);
    binding->host->schedule_task(0s, [this, to, server] {
      if (const auto current_binding = find_binding(to))
        current_binding->on_accept(std::make_unique<SimulatedStream>(server));
    });
  } else {
    client->close_by_peer({.message = "connection refused"});
  }
  return std::make_unique<SimulatedStream>(client);
}

std::unique_ptr<Listener> SocketNetwork::open_listener(Host& host, const Endpoint& endpoint,
                                                       AcceptCallback on_accept) {
  if (find_binding(endpoint)) {
    throw HarnessError(fmt::format("cannot listen on {}:{}: address already in use",
                                   endpoint.address, endpoint.port));
  }
  struct SimulatedListener final : Listener {
    std::shared_ptr<PortBinding> binding;
  };
  auto owner = std::make_unique<SimulatedListener>();
  owner->binding = std::make_shared<PortBinding>(PortBinding{&host, std::move(on_accept)});
  bindings_[endpoint] = owner->binding;
  return owner;
}

void SocketNetwork::close_all(const Host& host) {
  std::erase_if(bindings_, [&](const auto& entry) {
    const auto binding = entry.second.lock();
    return !binding || binding->host == &host;
  });
  for (const auto& weak_end : ends_) {
    if (const auto end = weak_end.lock(); end && end->is_owned_by(host)) end->close_socket();
  }
}

std::shared_ptr<SocketNetwork::PortBinding> SocketNetwork::find_binding(
    const Endpoint& endpoint) const {
  const auto entry = bindings_.find(endpoint);
  return entry == bindings_.end() ? nullptr : entry->second.lock();
}

std::shared_ptr<SocketNetwork::SocketEndpoint> SocketNetwork::open_socket_end(Host& host) {
  if (ends_.size() == ends_.capacity()) {
    std::erase_if(ends_, [](const auto& end) { return end.expired(); });
  }
  auto end = std::make_shared<SocketEndpoint>(host, random_.fork_generator());
  ends_.push_back(end);
  return end;
}

}  // namespace faultline::sim
