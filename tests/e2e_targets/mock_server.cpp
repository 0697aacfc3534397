#include "tests/e2e_targets/mock_server.h"

#include <fmt/core.h>

#include "cql/notation.h"

namespace faultline::testing {
namespace {

void send_frame(Stream& stream, const cql::Frame& frame, cql::Opcode opcode,
                std::string_view body) {
  std::string bytes;
  cql::begin_frame(bytes, frame.direction, frame.stream, opcode);
  bytes += body;
  cql::end_frame(bytes, 0);
  stream.send_bytes(bytes);
}

std::string serialize_rows(const cql::Response& response) {
  std::string body;
  cql::ProtocolWriter writer(body);
  writer.write_fixed(static_cast<std::int32_t>(cql::ResultKind::rows));
  writer.write_fixed(cql::rows_flag::global_table_spec);
  writer.write_fixed(static_cast<std::int32_t>(response.columns->size()));
  writer.write_string("keyspace");
  writer.write_string("table");
  for (const cql::Column& column : *response.columns) {
    writer.write_string(column.name);
    writer.write_type(column.type);
  }
  writer.write_fixed(static_cast<std::int32_t>(response.get_row_count()));
  for (const cql::Value& cell : response.cells) writer.write_value(cell);
  return body;
}

}  // namespace

cql::Response make_error(cql::ErrorCode code, const std::string& message) {
  return {.error = cql::Error{code, message}};
}

cql::Response make_text_rows(const std::vector<std::string>& columns,
                             const std::vector<std::string>& cells) {
  auto typed_columns = std::make_shared<std::vector<cql::Column>>();
  for (const std::string& name : columns) typed_columns->push_back({name, {cql::TypeId::text}});
  return {.columns = typed_columns, .cells = {cells.begin(), cells.end()}};
}

void set_column(cql::Response& response, std::string_view column, const cql::Value& value) {
  for (std::size_t index = 0; index < response.cells.size(); ++index) {
    if (response.columns->at(index % response.columns->size()).name == column) {
      response.cells[index] = value;
    }
  }
}

MockServer::MockServer(const std::string& address, MockHooks hooks) : hooks_(std::move(hooks)) {
  proxy_ = loop_->open_listener({address, 19042}, [this, address](auto client) {
    accept_connection(std::move(client), address);
  });
  http_server_ = serve_http(*loop_, {address, http_port}, [this](const IncomingHttpRequest& call) {
    append_to_log(fmt::format("{} {} {}", call.method, call.path, call.body));
    hooks_.on_http(call);
  });
  thread_ = std::jthread([this](const std::stop_token& stop) {
    loop_->run_until([&] { return stop.stop_requested(); });
  });
}

std::string MockServer::get_log() {
  const std::lock_guard lock(mutex_);
  return log_;
}

void MockServer::append_to_log(const std::string& line) {
  const std::lock_guard lock(mutex_);
  log_ += line + '\n';
}

void MockServer::accept_connection(std::unique_ptr<Stream> client, const std::string& address) {
  ProxyConnection& connection = connections_.emplace_back();
  connection.client = std::move(client);
  connection.node = loop_->open_connection({address, 9042});
  const auto on_requests = [this, &connection](std::string_view bytes) {
    connection.requests.feed_bytes(bytes);
    while (const auto frame = connection.requests.read_next_frame())
      forward_request(connection, *frame);
  };
  const auto on_responses = [this, &connection](std::string_view bytes) {
    connection.responses.feed_bytes(bytes);
    while (const auto frame = connection.responses.read_next_frame())
      forward_response(connection, *frame);
  };
  const auto ignore_close = [](const CloseReason&) {};
  connection.client->start_reading({.on_receive = on_requests, .on_close = ignore_close});
  connection.node->start_reading({.on_receive = on_responses, .on_close = ignore_close});
}

void MockServer::forward_request(ProxyConnection& connection, const cql::Frame& frame) {
  std::string body(frame.body);
  if (frame.opcode == cql::Opcode::execute) connection.queries[frame.stream] = "";
  if (frame.opcode == cql::Opcode::query) {
    cql::ProtocolReader reader(frame.body);
    std::string query(reader.read_long_string());
    connection.queries[frame.stream] = query;
    append_to_log(query);
    if (hooks_.on_query) hooks_.on_query(query);
    body.clear();
    cql::ProtocolWriter(body).write_long_string(query);
    body += reader.get_remaining();
  }
  send_frame(*connection.node, frame, frame.opcode, body);
}

void MockServer::forward_response(ProxyConnection& connection, const cql::Frame& frame) const {
  const auto query = connection.queries.extract(frame.stream);
  // The rows of an EXECUTE come without the metadata that is needed to parse them.
  const bool has_rows = frame.opcode == cql::Opcode::result && frame.body.at(3) == 2;
  if (!query || !hooks_.on_response || (query.mapped().empty() && has_rows)) {
    return send_frame(*connection.client, frame, frame.opcode, frame.body);
  }
  cql::Response response = cql::read_response(frame, nullptr);
  hooks_.on_response(query.mapped(), response);
  if (response.error) {
    std::string body;
    cql::ProtocolWriter(body).write_error(*response.error);
    return send_frame(*connection.client, frame, cql::Opcode::error, body);
  }
  send_frame(*connection.client, frame, cql::Opcode::result,
             response.columns ? serialize_rows(response) : std::string(frame.body));
}

}  // namespace faultline::testing
