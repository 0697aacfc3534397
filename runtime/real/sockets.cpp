#include "runtime/real/sockets.h"

#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

namespace faultline {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;

// How long a destroyed stream keeps trying to send its buffered bytes.
constexpr Duration linger_timeout = 10s;

// Shared with pending asynchronous operations, so it can outlive its Stream.
class TcpConnection : public std::enable_shared_from_this<TcpConnection> {
 public:
  TcpConnection(Socket socket, std::optional<Endpoint> to)
      : socket_(std::move(socket)), remote_endpoint_(std::move(to)) {}

  void start_reading(Stream::StreamHandlers handlers) {
    handlers_ = std::move(handlers);
    if (!remote_endpoint_) return start_io();
    error_code parse_error;
    const auto address = asio::ip::make_address(remote_endpoint_->address, parse_error);
    if (!parse_error)
      return connect_to_endpoints(std::vector{tcp::endpoint(address, remote_endpoint_->port)});
    const auto resolver = std::make_shared<tcp::resolver>(socket_.get_executor());
    resolver->async_resolve(
        remote_endpoint_->address, std::to_string(remote_endpoint_->port),
        [self = shared_from_this(), resolver](const error_code& error, const auto& endpoints) {
          if (error) return self->close_with_error(error);
          if (!self->has_ended_) self->connect_to_endpoints(endpoints);
        });
  }

  void send_bytes(std::string_view bytes) {
    if (has_ended_ || has_write_failed_) return;
    output_.append(bytes);
    if (!is_open_ || is_flush_pending_) return;
    is_flush_pending_ = true;
    asio::post(socket_.get_executor(), [self = shared_from_this()] { self->flush_output(); });
  }

  void close_after_flush() {
    has_ended_ = true;
    if (!is_in_handler_) handlers_ = {};
    if (is_open_) write_some();
    if (!is_open_ || output_.empty()) return close_socket();
    const auto timer = std::make_shared<asio::steady_timer>(socket_.get_executor(), linger_timeout);
    timer->async_wait(
        [self = shared_from_this(), timer](const error_code&) { self->close_socket(); });
  }

 private:
  template <class Endpoints>
  void connect_to_endpoints(const Endpoints& endpoints) {
    asio::async_connect(socket_, endpoints,
                        [self = shared_from_this()](const error_code& error, const tcp::endpoint&) {
                          if (error || self->has_ended_) return self->close_with_error(error);
                          self->start_io();
                          if (self->handlers_.on_connect)
                            self->invoke_handler(self->handlers_.on_connect);
                        });
  }

  void start_io() {
    error_code ignored;  // the first read reports a socket that is already broken
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    std::ignore = socket_.non_blocking(true, ignored);
    is_open_ = true;
    flush_output();
    read_input();
  }

  void read_input() {
    socket_.async_read_some(asio::buffer(input_), [self = shared_from_this()](
                                                      const error_code& error, std::size_t size) {
      if (error || self->has_ended_) return self->close_with_error(error);
      self->invoke_handler(self->handlers_.on_receive, std::string_view(self->input_.data(), size));
      if (!self->has_ended_) self->read_input();
    });
  }

  void write_some() {
    if (output_.empty()) return;
    error_code error;
    sent_byte_count_ += socket_.write_some(asio::buffer(output_) + sent_byte_count_, error);
    // `read` reports a broken connection, after it has delivered the peer's remaining bytes.
    if (error && error != asio::error::would_block) has_write_failed_ = true;
    if (has_write_failed_) sent_byte_count_ = output_.size();
    if (2 * sent_byte_count_ >= output_.size())
      output_.erase(0, std::exchange(sent_byte_count_, 0));
  }

  void flush_output() {
    if (!is_open_) return;
    write_some();
    is_flush_pending_ = !output_.empty();
    if (is_flush_pending_) {
      socket_.async_wait(Socket::wait_write,
                         [self = shared_from_this()](const error_code&) { self->flush_output(); });
    } else if (has_ended_) {
      close_socket();
    }
  }

  // A handler may destroy its stream, so the handlers are released only once it has returned.
  template <class Handler, class... Arguments>
  void invoke_handler(const Handler& handler, const Arguments&... arguments) {
    is_in_handler_ = true;
    handler(arguments...);
    is_in_handler_ = false;
    if (has_ended_) handlers_ = {};
  }

  void close_with_error(const error_code& error) {
    if (has_ended_) return;
    has_ended_ = true;
    if (is_open_) write_some();
    close_socket();
    CloseReason reason{.message =
                           error == asio::error::eof ? "closed by the peer" : error.message()};
    if (error == asio::error::eof || error == asio::error::connection_reset) {
      reason.cause = CloseCause::closed_by_peer;
    }
    invoke_handler(handlers_.on_close, reason);
  }

  void close_socket() {
    is_open_ = false;
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

  Socket socket_;
  std::optional<Endpoint> remote_endpoint_;  // nullopt for an accepted connection
  Stream::StreamHandlers handlers_;
  std::string output_;
  std::size_t sent_byte_count_ = 0;  // bytes of `output_` already written
  bool is_open_ = false;
  bool has_write_failed_ = false;
  bool has_ended_ = false;  // no more handlers run
  bool is_in_handler_ = false;
  bool is_flush_pending_ = false;
  std::array<char, 64 * 1024> input_;
};

class SocketStream final : public Stream {
 public:
  SocketStream(Socket socket, std::optional<Endpoint> to)
      : connection_(std::make_shared<TcpConnection>(std::move(socket), std::move(to))) {}
  ~SocketStream() override { connection_->close_after_flush(); }

  void start_reading(StreamHandlers handlers) override {
    connection_->start_reading(std::move(handlers));
  }
  void send_bytes(std::string_view bytes) override { connection_->send_bytes(bytes); }

 private:
  std::shared_ptr<TcpConnection> connection_;
};

class SocketListener final : public Listener {
 public:
  using AcceptCallback = std::function<void(std::unique_ptr<Stream>)>;

  SocketListener(asio::io_context& io, const tcp::endpoint& endpoint, AcceptCallback on_accept)
      : state_(std::make_shared<AcceptorState>(
            AcceptorState{{io.get_executor(), endpoint}, std::move(on_accept)})) {
    accept_connection(state_);
  }
  ~SocketListener() override {
    error_code ignored;
    std::ignore = state_->acceptor.close(ignored);
  }

 private:
  struct AcceptorState {
    asio::basic_socket_acceptor<tcp, Executor> acceptor;
    AcceptCallback on_accept;
  };

  static void accept_connection(const std::shared_ptr<AcceptorState>& state) {
    state->acceptor.async_accept([state](const error_code& error, Socket socket) {
      if (!state->acceptor.is_open()) return;
      if (error) return schedule_accept_retry(state);
      accept_connection(state);
      state->on_accept(std::make_unique<SocketStream>(std::move(socket), std::nullopt));
    });
  }

  // Retrying immediately would busy-loop when the process is out of file descriptors.
  static void schedule_accept_retry(const std::shared_ptr<AcceptorState>& state) {
    const auto timer = std::make_shared<asio::steady_timer>(state->acceptor.get_executor(), 100ms);
    timer->async_wait([state, timer](const error_code&) { accept_connection(state); });
  }

  std::shared_ptr<AcceptorState> state_;
};

}  // namespace

std::unique_ptr<Stream> connect_socket(asio::io_context& io, const Endpoint& to) {
  return std::make_unique<SocketStream>(Socket(io.get_executor()), to);
}

std::unique_ptr<Listener> listen_on_socket(asio::io_context& io, const Endpoint& endpoint,
                                           std::function<void(std::unique_ptr<Stream>)> on_accept) {
  try {
    return std::make_unique<SocketListener>(
        io, tcp::endpoint(asio::ip::make_address(endpoint.address), endpoint.port),
        std::move(on_accept));
  } catch (const boost::system::system_error& error) {
    throw HarnessError(fmt::format("cannot listen on {}:{}: {}", endpoint.address, endpoint.port,
                                   error.code().message()));
  }
}

}  // namespace faultline
