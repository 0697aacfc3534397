#include "server/frontend/native_transport.h"

#include <map>

#include "cql/value_text.h"
#include "server/frontend/messages.h"
#include "server/frontend/request_handler.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

// Cassandra's native_transport_max_frame_size.
constexpr std::size_t max_request_bytes = 16 << 20;
constexpr std::int16_t event_stream = -1;
// The time allowed for sending a final error response before its connection is closed.
constexpr Duration close_delay = 200ms;

}  // namespace

class NativeTransport::Impl : public ReplyChannel::ResponseSink {
 public:
  explicit Impl(StatementServices services) : host_(services.context.host), requests_(services) {
    services.catalog.add_listener([this, &catalog = services.catalog](const Schema& before, bool) {
      for (const SchemaChange& change : diff_schemas(before, catalog.get_schema())) {
        broadcast_event("SCHEMA_CHANGE",
                        [&](cql::ProtocolWriter& out) { write_schema_change(out, change); });
      }
    });
  }

  void start_listening(const Endpoint& endpoint) {
    listener_ = host_.open_listener(
        endpoint, [this](std::unique_ptr<Stream> stream) { accept_connection(std::move(stream)); });
  }
  void stop_listening() {
    listener_.reset();
    connections_.clear();
  }

  template <class WriteBody>
  void broadcast_event(std::string_view event, const WriteBody& write_body) {
    for (auto& [id, connection] : connections_) {
      if (!connection.session.events.contains(event)) continue;
      send_frame({.connection = id, .stream = event_stream}, cql::Opcode::event,
                 [&](cql::ProtocolWriter& out) {
                   out.write_string(event);
                   write_body(out);
                 });
    }
  }

  void send_response(const ReplyChannel& reply, const StatementResult& result) override {
    if (result.kind == cql::ResultKind::set_keyspace) {
      connections_.at(reply.connection).session.keyspace = result.keyspace;
    }
    send_frame(reply, cql::Opcode::result,
               [&](cql::ProtocolWriter& out) { write_result(out, result, reply.skip_metadata); });
  }
  void send_response(const ReplyChannel& reply, const cql::Error& error) override {
    send_frame(reply, cql::Opcode::error,
               [&](cql::ProtocolWriter& out) { out.write_error(error); });
  }

 private:
  struct Connection {
    std::unique_ptr<Stream> stream;
    cql::FrameSplitter frames{max_request_bytes};
    ConnectionState session;
    bool closing = false;
  };

  void accept_connection(std::unique_ptr<Stream> stream) {
    const std::uint32_t id = next_connection_id_++;
    Connection& connection = connections_[id];
    connection.stream = std::move(stream);
    connection.stream->start_reading(
        {.on_receive = [this, id, &connection](
                           std::string_view bytes) { on_bytes_received(id, connection, bytes); },
         .on_close = [this, id](const CloseReason&) { connections_.erase(id); }});
  }

  void on_bytes_received(std::uint32_t id, Connection& connection, std::string_view bytes) {
    if (connection.closing) return;
    try {
      connection.frames.feed_bytes(bytes);
      while (const std::optional<cql::Frame> frame = connection.frames.read_next_frame()) {
        handle_frame(*frame, connection.session, {this, id, frame->stream});
      }
    } catch (const MalformedBytesError& error) {
      // The start of the next frame is unknown, so the connection must be closed.
      send_response({this, id}, {.code = cql::ErrorCode::protocol, .message = error.what()});
      connection.closing = true;
      host_.schedule_task(close_delay, [this, id] { connections_.erase(id); });
    }
  }

  void handle_frame(const cql::Frame& frame, ConnectionState& session, const ReplyChannel& reply) {
    try {
      if (const auto response = requests_.handle_frame(frame, session, reply)) {
        send_frame(reply, response->opcode,
                   [&](cql::ProtocolWriter& out) { out.write_raw(response->body); });
      }
    } catch (const RequestError& rejection) {
      send_response(reply, rejection.error);
    } catch (const MalformedBytesError& error) {
      send_response(reply, {.code = cql::ErrorCode::protocol, .message = error.what()});
    }
  }

  template <class WriteBody>
  void send_frame(const ReplyChannel& reply, cql::Opcode opcode, const WriteBody& write_body) {
    const auto connection = connections_.find(reply.connection);
    if (connection == connections_.end()) return;
    frame_.clear();
    const std::size_t begin =
        cql::begin_frame(frame_, cql::FrameDirection::response, reply.stream, opcode);
    cql::ProtocolWriter out(frame_);
    write_body(out);
    cql::end_frame(frame_, begin);
    connection->second.stream->send_bytes(frame_);
  }

  Host& host_;
  NativeRequestHandler requests_;
  std::unique_ptr<Listener> listener_;
  std::map<std::uint32_t, Connection> connections_;
  std::uint32_t next_connection_id_ = 0;
  std::string frame_;  // reused to avoid allocations
};

NativeTransport::NativeTransport(ServerContext& context, SchemaCatalog& catalog,
                                 Coordinator& coordinator)
    : impl_(std::make_unique<Impl>(StatementServices{context, catalog, coordinator})) {}

NativeTransport::~NativeTransport() = default;

void NativeTransport::start_listening(const Endpoint& endpoint) {
  impl_->start_listening(endpoint);
}

void NativeTransport::stop_listening() { impl_->stop_listening(); }

void NativeTransport::broadcast_node_event(NodeEvent event, const Endpoint& node) {
  const bool is_status_event = event == NodeEvent::up || event == NodeEvent::down;
  impl_->broadcast_event(
      is_status_event ? "STATUS_CHANGE" : "TOPOLOGY_CHANGE", [&](cql::ProtocolWriter& out) {
        if (is_status_event) {
          out.write_string(event == NodeEvent::up ? "UP" : "DOWN");
        } else {
          out.write_string(event == NodeEvent::joined ? "NEW_NODE" : "REMOVED_NODE");
        }
        const std::string address = cql::parse_scalar(cql::TypeId::inet, node.address);
        out.write_fixed(static_cast<std::uint8_t>(address.size()));
        out.write_raw(address);
        out.write_fixed<std::int32_t>(node.port);
      });
}

}  // namespace faultline::server
