#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "runtime/host.h"

namespace faultline::sim {

// The TCP connections of a simulation. Bytes arrive in order, after a short seeded delay.
class SocketNetwork {
 public:
  using AcceptCallback = std::function<void(std::unique_ptr<Stream>)>;

  explicit SocketNetwork(Random random) : random_(random) {}

  std::unique_ptr<Stream> open_connection(Host& host, const Endpoint& to);
  std::unique_ptr<Listener> open_listener(Host& host, const Endpoint& endpoint,
                                          AcceptCallback on_accept);
  // Closes the listeners and connections of `host`, as the kernel does when a process exits.
  void close_all(const Host& host);

 private:
  class SocketEndpoint;
  class SimulatedStream;
  struct PortBinding;

  std::shared_ptr<PortBinding> find_binding(const Endpoint& endpoint) const;
  std::shared_ptr<SocketEndpoint> open_socket_end(Host& host);

  Random random_;
  std::map<Endpoint, std::weak_ptr<PortBinding>> bindings_;
  std::vector<std::weak_ptr<SocketEndpoint>> ends_;
};

}  // namespace faultline::sim
