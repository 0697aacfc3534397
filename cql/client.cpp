#include "cql/client.h"

#include <utility>

#include "base/text.h"
#include "cql/notation.h"
#include "cql/request_table.h"

namespace faultline::cql {
namespace {

using PendingRequestState = PendingRequest::PendingRequestState;

// in the query parameters, after the consistency level
constexpr std::size_t flags_offset = 2;
constexpr int max_reprepare_count = 3;
// Stream IDs reserved for the handshake and for PREPARE requests.
constexpr std::size_t reserved_stream_count = 256;

void write_parameters(ProtocolWriter& writer, const QueryParameters& parameters) {
  std::uint8_t flags = 0;
  if (!parameters.values.empty()) flags |= query_flag::values;
  if (parameters.page_size > 0) flags |= query_flag::page_size;
  if (!parameters.paging_state.empty()) flags |= query_flag::paging_state;
  if (parameters.serial != ConsistencyLevel::serial) flags |= query_flag::serial_level;
  if (parameters.timestamp) flags |= query_flag::timestamp;
  writer.write_level(parameters.level);
  writer.write_fixed(flags);
  if (!parameters.values.empty()) {
    writer.write_fixed(static_cast<std::uint16_t>(parameters.values.size()));
    for (const Value& value : parameters.values) writer.write_value(value);
  }
  if (parameters.page_size > 0) writer.write_fixed<std::int32_t>(parameters.page_size);
  if (!parameters.paging_state.empty()) writer.write_long_string(parameters.paging_state);
  if (parameters.serial != ConsistencyLevel::serial) writer.write_level(parameters.serial);
  if (parameters.timestamp) writer.write_fixed(*parameters.timestamp);
}

std::string format_use_statement(std::string_view keyspace) {
  return "USE " + quote_string(keyspace, '"');
}

// Returns the error to report for an unsent request whose handshake or PREPARE failed with `error`.
Error make_not_sent_error(Error error) {
  if (classify_error(error, StatementKind::unlogged_batch) != Outcome::fail) {
    error.code = ErrorCode::not_sent;
  }
  return error;
}

}  // namespace

// Each event first updates the connection's state and collects the completed requests, and only
// then invokes their handlers. A handler may therefore do anything, even destroy the client or
// throw.
class Client::Connection {
 public:
  Connection(Host& host, Endpoint node, ClientOptions options)
      : host_(host), node_(std::move(node)), options_(std::move(options)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    *alive_ = false;
    host_.cancel_timer(timer_);
  }

  StatementId register_statement(std::string_view text) {
    for (StatementId id = 0; id < statements_.size(); ++id) {
      if (statements_[id].text == text) return id;
    }
    statements_.push_back({.text = std::string(text)});
    return statements_.size() - 1;
  }

  // Queues a QUERY of `text` or an EXECUTE of `statement`, depending on `opcode`.
  void submit_request(Opcode opcode, std::string_view text, StatementId statement,
                      const QueryParameters& parameters, ResponseHandler handler) {
    if (!requests_.has_capacity(reserved_stream_count)) return reject_request(std::move(handler));
    if (!stream_) open_connection();
    const StreamId id = open_request(opcode);
    PendingRequest& request = requests_[id];
    request.statement = statement;
    request.handler = std::move(handler);
    ProtocolWriter writer(request.body);
    if (opcode == Opcode::query) writer.write_long_string(text);
    write_parameters(writer, parameters);
    send_when_ready(id);
  }

  Columns get_bind_markers(StatementId statement) const {
    return statements_.at(statement).prepared.markers;
  }

 private:
  struct RegisteredStatement {
    std::string text;
    PreparedStatement prepared;  // its ID is empty until the node has prepared it
    bool is_preparing = false;
  };
  struct CompletedRequest {
    ResponseHandler handler;
    Response response;
  };

  void reject_request(ResponseHandler handler) {
    host_.schedule_task(0s, [alive = alive_, handler = std::move(handler)] {
      if (*alive) handler({.error = Error{ErrorCode::not_sent, "too many requests in flight"}});
    });
  }

  StreamId open_request(Opcode opcode) {
    if (timer_ == 0) timer_ = host_.schedule_task(options_.timeout, [this] { on_timer(); });
    return requests_.allocate_stream(opcode, host_.get_time() + options_.timeout);
  }

  void open_connection() {
    const StreamId startup = open_request(Opcode::startup);
    ProtocolWriter writer(requests_[startup].body);
    writer.write_fixed<std::uint16_t>(1);
    writer.write_string("CQL_VERSION");
    writer.write_string("3.0.0");
    stream_ = options_.open_stream ? options_.open_stream() : host_.open_connection(node_);
    stream_->start_reading({.on_connect = [this, startup] { send_request(startup); },
                            .on_receive = [this](std::string_view bytes) { on_bytes(bytes); },
                            .on_close =
                                [this](const CloseReason& reason) {
                                  close_connection({.code = ErrorCode::not_sent,
                                                    .message = reason.message,
                                                    .close_cause = reason.cause});
                                  invoke_handlers();
                                }});
  }

  void send_request(StreamId id) {
    PendingRequest& request = requests_[id];
    request.state = PendingRequestState::sent;
    frame_.clear();
    begin_frame(frame_, FrameDirection::request, id, request.opcode);
    if (request.opcode == Opcode::execute) {
      const PreparedStatement& prepared = statements_[request.statement].prepared;
      ProtocolWriter(frame_).write_string(prepared.id);
      if (prepared.columns) request.body[flags_offset] |= query_flag::skip_metadata;
    }
    frame_ += request.body;
    end_frame(frame_, 0);
    stream_->send_bytes(frame_);
  }

  // Sends a request on the client's behalf. The body is `text`, plus default parameters for a
  // QUERY.
  void send_internal_request(Opcode opcode, std::string_view text, StatementId statement = 0) {
    const StreamId id = open_request(opcode);
    requests_[id].statement = statement;
    ProtocolWriter writer(requests_[id].body);
    writer.write_long_string(text);
    if (opcode == Opcode::query) write_parameters(writer, {});
    send_request(id);
  }

  void send_when_ready(StreamId id) {
    if (!is_ready_) return;
    if (requests_[id].opcode != Opcode::execute) return send_request(id);
    const StatementId statement_id = requests_[id].statement;
    RegisteredStatement& statement = statements_.at(statement_id);
    if (!statement.prepared.id.empty()) return send_request(id);
    if (statement.is_preparing || !requests_.has_capacity(1)) return;
    statement.is_preparing = true;
    send_internal_request(Opcode::prepare, statement.text, statement_id);
  }

  // Returns the stream IDs in submission order.
  std::vector<StreamId> get_requests_in_state(PendingRequestState state) {
    std::vector<StreamId> ids;
    for (int id = 1; id < requests_.get_stream_id_limit(); ++id) {
      if (requests_[id].state == state) ids.push_back(static_cast<StreamId>(id));
    }
    std::ranges::sort(ids, {}, [this](StreamId id) { return requests_[id].sequence_number; });
    return ids;
  }

  void send_waiting_requests() {
    for (const StreamId id : get_requests_in_state(PendingRequestState::waiting))
      send_when_ready(id);
  }

  void complete_request(StreamId id, Response&& response) {
    if (ResponseHandler& handler = requests_[id].handler) {
      completed_requests_.push_back({std::move(handler), std::move(response)});
    }
    requests_.release_stream(id);
  }

  // Fails every pending request. Unsent requests get the code of `cause`.
  void close_connection(const Error& cause) {
    const std::string message =
        node_.address + ":" + std::to_string(node_.port) + ": " + cause.message;
    const auto make_response = [&](ErrorCode code) {
      return Response{
          .error = Error{.code = code, .message = message, .close_cause = cause.close_cause}};
    };
    for (const StreamId id : get_requests_in_state(PendingRequestState::abandoned))
      requests_.release_stream(id);
    for (const StreamId id : get_requests_in_state(PendingRequestState::sent)) {
      complete_request(id, make_response(ErrorCode::connection_lost));
    }
    for (const StreamId id : get_requests_in_state(PendingRequestState::waiting)) {
      complete_request(id, make_response(cause.code));
    }
    for (RegisteredStatement& statement : statements_) statement.is_preparing = false;
    stream_.reset();
    splitter_ = FrameSplitter();
    is_ready_ = false;
  }

  void on_bytes(std::string_view bytes) {
    try {
      splitter_.feed_bytes(bytes);
      while (const std::optional<Frame> frame = splitter_.read_next_frame()) on_frame(*frame);
    } catch (const MalformedBytesError& error) {
      close_connection({.code = ErrorCode::not_sent,
                        .message = std::string("the response is not valid CQL: ") + error.what(),
                        .close_cause = CloseCause::malformed_response});
    }
    invoke_handlers();
  }

  void on_frame(const Frame& frame) {
    if (frame.direction != FrameDirection::response)
      throw MalformedBytesError("frame direction is not response");
    if (!is_ready_ && frame.opcode == Opcode::error) {
      return close_connection(make_not_sent_error(*read_response(frame, nullptr).error));
    }
    if (frame.version != protocol_version) throw MalformedBytesError("unexpected protocol version");
    if (frame.stream <= 0) return;  // an event, or an error that belongs to no request
    const StreamId id = frame.stream;
    const PendingRequestState state =
        id < requests_.get_stream_id_limit() ? requests_[id].state : PendingRequestState::free;
    if (state == PendingRequestState::abandoned) return requests_.release_stream(id);
    if (state != PendingRequestState::sent)
      throw MalformedBytesError("response on a stream with no pending request");
    if (!is_ready_) return on_handshake(frame);
    if (requests_[id].opcode == Opcode::prepare) return on_prepared(frame);
    on_result(frame);
  }

  void on_handshake(const Frame& frame) {
    const Opcode request_opcode = requests_[frame.stream].opcode;
    requests_.release_stream(frame.stream);
    if (request_opcode == Opcode::startup && frame.opcode == Opcode::authenticate) {
      // Other authenticators, such as MutualTlsAuthenticator, use the client certificate.
      if (options_.username.empty() &&
          ProtocolReader(frame.body).read_string().ends_with("PasswordAuthenticator")) {
        return close_connection(
            {ErrorCode::authentication, "the node requires a username and password"});
      }
      return send_internal_request(Opcode::auth_response,
                                   '\0' + options_.username + '\0' + options_.password);
    }
    Opcode expected = Opcode::auth_success;
    if (request_opcode == Opcode::startup) expected = Opcode::ready;
    if (request_opcode == Opcode::query) expected = Opcode::result;
    if (frame.opcode != expected)
      throw MalformedBytesError("unexpected opcode during the handshake");
    if (request_opcode != Opcode::query && !options_.keyspace.empty()) {
      return send_internal_request(Opcode::query, format_use_statement(options_.keyspace));
    }
    is_ready_ = true;
    send_waiting_requests();
  }

  void on_prepared(const Frame& frame) {
    const StatementId statement = requests_[frame.stream].statement;
    if (frame.opcode == Opcode::error) {
      fail_preparation(statement, make_not_sent_error(*read_response(frame, nullptr).error));
    } else {
      statements_[statement].prepared = read_prepared(frame);
      statements_[statement].is_preparing = false;
    }
    requests_.release_stream(frame.stream);
    send_waiting_requests();
  }

  void fail_preparation(StatementId statement, const Error& error) {
    statements_[statement].is_preparing = false;
    for (const StreamId id : get_requests_in_state(PendingRequestState::waiting)) {
      if (requests_[id].statement == statement) complete_request(id, {.error = error});
    }
  }

  void on_result(const Frame& frame) {
    PendingRequest& request = requests_[frame.stream];
    if (request.opcode == Opcode::query)
      return complete_request(frame.stream, read_response(frame, nullptr));
    PreparedStatement& prepared = statements_[request.statement].prepared;
    Response response = read_response(frame, prepared.columns);
    const bool is_unprepared = response.error && response.error->code == ErrorCode::unprepared;
    if (!is_unprepared || request.reprepare_count >= max_reprepare_count) {
      return complete_request(frame.stream, std::move(response));
    }
    ++request.reprepare_count;
    prepared.id.clear();
    request.state = PendingRequestState::waiting;
    send_when_ready(frame.stream);
  }

  void on_timer() {
    timer_ = 0;
    while (const auto first = requests_.get_first_deadline()) {
      if (first->time > host_.get_time()) {
        timer_ = host_.schedule_task(first->time - host_.get_time(), [this] { on_timer(); });
        break;
      }
      expire_request(first->id);
    }
    invoke_handlers();
  }

  void expire_request(StreamId id) {
    const std::string timeout_message = "no response within " + format_duration(options_.timeout);
    PendingRequest& request = requests_[id];
    if (!is_ready_) return close_connection({ErrorCode::not_sent, timeout_message});
    if (request.state == PendingRequestState::waiting) {
      return complete_request(
          id, {.error = Error{ErrorCode::not_sent, timeout_message + " to PREPARE"}});
    }
    request.state = PendingRequestState::abandoned;
    if (request.opcode == Opcode::prepare) {
      fail_preparation(request.statement, {ErrorCode::not_sent, timeout_message + " to PREPARE"});
    } else {
      completed_requests_.push_back({std::exchange(request.handler, nullptr),
                                     {.error = Error{ErrorCode::client_timeout, timeout_message}}});
    }
    // Only reconnecting frees the stream IDs of responses that never arrive.
    if (!requests_.has_capacity(reserved_stream_count))
      close_connection({ErrorCode::not_sent, timeout_message});
  }

  void invoke_handlers() {
    const std::shared_ptr<bool> alive = alive_;
    std::vector<CompletedRequest> completed_requests = std::exchange(completed_requests_, {});
    for (CompletedRequest& completed : completed_requests) {
      completed.handler(std::move(completed.response));
      if (!*alive) return;
    }
    completed_requests.clear();
    completed_requests_ = std::move(completed_requests);
  }

  Host& host_;
  Endpoint node_;
  ClientOptions options_;
  std::unique_ptr<Stream> stream_;
  bool is_ready_ = false;  // the handshake is complete
  FrameSplitter splitter_;
  RequestTable requests_;
  std::vector<RegisteredStatement> statements_;
  std::vector<CompletedRequest> completed_requests_;
  std::string frame_;
  TimerId timer_ = 0;  // fires at or before the first deadline
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

Client::Client(Host& host, Endpoint node, ClientOptions options)
    : connection_(std::make_unique<Connection>(host, std::move(node), std::move(options))) {}

Client::~Client() = default;

void Client::send_query(std::string_view text, const QueryParameters& parameters,
                        ResponseHandler handler) {
  connection_->submit_request(Opcode::query, text, 0, parameters, std::move(handler));
}

Client::StatementId Client::register_statement(std::string_view text) {
  return connection_->register_statement(text);
}

Columns Client::get_bind_markers(StatementId statement) const {
  return connection_->get_bind_markers(statement);
}

void Client::execute_statement(StatementId statement, const QueryParameters& parameters,
                               ResponseHandler handler) {
  connection_->submit_request(Opcode::execute, {}, statement, parameters, std::move(handler));
}

}  // namespace faultline::cql
