#pragma once

#include <functional>
#include <memory>

#include "runtime/host.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace faultline {

// Implementations of Host::connect and Host::listen on Boost.Asio. `to.address` may be a host name.
std::unique_ptr<Stream> connect_socket(boost::asio::io_context& io, const Endpoint& to);
std::unique_ptr<Listener> listen_on_socket(boost::asio::io_context& io, const Endpoint& endpoint,
                                           std::function<void(std::unique_ptr<Stream>)> on_accept);

}  // namespace faultline
