#include "server/frontend/request_handler.h"

#include "server/frontend/messages.h"
#include "server/statements/write/write_plan.h"
#include "server/system/tables.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::ErrorCode;
using cql::Opcode;

void check_header(const cql::Frame& frame, const ConnectionState& session) {
  // Drivers match this message text to negotiate the protocol version.
  if (frame.version != cql::protocol_version) {
    throw_request_error(
        ErrorCode::protocol,
        "Invalid or unsupported protocol version ({}); the lowest supported version is 4 and "
        "the greatest is 4",
        frame.version);
  }
  if (frame.direction != cql::FrameDirection::request)
    throw MalformedBytesError("Expected a request");
  if ((frame.flags & cql::frame_flag::compressed) != 0) {
    throw MalformedBytesError("The bundled server does not support compression");
  }
  if (frame.opcode != Opcode::options && session.started == (frame.opcode == Opcode::startup)) {
    throw MalformedBytesError(session.started ? "Unexpected STARTUP, the connection is initialized"
                                              : "Unexpected message, expecting STARTUP or OPTIONS");
  }
  if ((frame.flags & cql::frame_flag::tracing) != 0) throw_unsupported("tracing");
}

std::string encode_supported_options() {
  std::string body;
  cql::ProtocolWriter out(body);
  out.write_fixed<std::uint16_t>(3);
  out.write_string("CQL_VERSION");
  out.write_string_list({std::string(cql_version)});
  out.write_string("COMPRESSION");
  out.write_string_list({});
  out.write_string("PROTOCOL_VERSIONS");
  out.write_string_list({"4/v4"});
  return body;
}

void handle_startup(cql::ProtocolReader& in, ConnectionState& session) {
  bool has_version = false;
  for (auto remaining = in.read_fixed<std::uint16_t>(); remaining > 0; --remaining) {
    const std::string_view key = in.read_string();
    in.read_string();
    if (key == "COMPRESSION")
      throw MalformedBytesError("The bundled server does not support compression");
    has_version |= key == "CQL_VERSION";
  }
  if (!has_version) throw MalformedBytesError("Missing value CQL_VERSION in STARTUP message");
  session.started = true;
}

void register_events(cql::ProtocolReader& in, ConnectionState& session) {
  for (std::string& event : in.read_string_list()) {
    if (event != "TOPOLOGY_CHANGE" && event != "STATUS_CHANGE" && event != "SCHEMA_CHANGE") {
      throw MalformedBytesError("Unknown kind of event");
    }
    session.events.insert(std::move(event));
  }
}

std::string_view read_statement(cql::ProtocolReader& in) {
  const std::string_view text = in.read_long_string();
  try {
    canonicalize_value({cql::TypeId::text}, text);
  } catch (const RequestError&) {
    throw MalformedBytesError("Cannot decode the statement as UTF-8");
  }
  return text;
}

}  // namespace

std::optional<NativeRequestHandler::ResponseFrame> NativeRequestHandler::handle_frame(
    const cql::Frame& frame, ConnectionState& session, ReplyChannel reply) {
  check_header(frame, session);
  cql::ProtocolReader in(frame.body);
  if ((frame.flags & cql::frame_flag::custom_payload) != 0) in.skip_bytes_map();
  switch (frame.opcode) {
    case Opcode::options:
      return ResponseFrame{Opcode::supported, encode_supported_options()};
    case Opcode::startup:
      handle_startup(in, session);
      return ResponseFrame{Opcode::ready};
    case Opcode::register_events:
      register_events(in, session);
      return ResponseFrame{Opcode::ready};
    case Opcode::prepare: {
      const std::string id = prepared_.add_statement(read_statement(in), session.keyspace);
      ResponseFrame response{Opcode::result};
      cql::ProtocolWriter out(response.body);
      write_prepared(out, id, *prepared_.find(id));
      return response;
    }
    case Opcode::query:
      execute_statement(*plan_statement(read_statement(in), session), in, reply);
      return std::nullopt;
    case Opcode::execute:
      execute_statement(*prepared_.find(in.read_string()), in, reply);
      return std::nullopt;
    case Opcode::batch:
      execute_batch(in, session, reply);
      return std::nullopt;
    default:
      throw_request_error(ErrorCode::protocol, "Unexpected opcode {}",
                          static_cast<int>(frame.opcode));
  }
}

StatementPtr NativeRequestHandler::plan_statement(std::string_view text,
                                                  const ConnectionState& session) const {
  return prepare_statement(text, {services_.catalog.get_schema(), session.keyspace});
}

void NativeRequestHandler::execute_statement(const StatementPlan& statement,
                                             cql::ProtocolReader& in, ReplyChannel reply) {
  QueryOptions request = read_request(in, statement.variables, reply);
  statement.execute_statement(services_, std::move(request), reply);
}

void NativeRequestHandler::execute_batch(cql::ProtocolReader& in, const ConnectionState& session,
                                         ReplyChannel reply) {
  WriteJob job{.batch = static_cast<syntax::BatchKind>(in.read_fixed<std::uint8_t>())};
  if (job.batch > syntax::BatchKind::counter)
    throw MalformedBytesError("Invalid BATCH message type");
  for (auto remaining = in.read_fixed<std::uint16_t>(); remaining > 0; --remaining) {
    const auto kind = in.read_fixed<std::uint8_t>();
    if (kind > 1) throw MalformedBytesError("Invalid query kind in BATCH message");
    const StatementPtr statement =
        kind == 0 ? plan_statement(read_statement(in), session) : prepared_.find(in.read_string());
    const auto* write = dynamic_cast<const WritePlan*>(statement.get());
    if (write == nullptr || write->batch) {
      throw_invalid_request(
          "Invalid statement in batch: only UPDATE, INSERT and DELETE statements are allowed.");
    }
    job.parts.emplace_back(
        write->parts[0], std::make_shared<BoundValues>(read_bindings(in, write->variables, false)),
        services_.context.host);
  }
  const QueryOptions request = read_request(in, {}, reply);
  job.level = request.level;
  job.serial = request.serial;
  job.timestamp = request.timestamp;
  run_write(services_, std::move(job), reply);
}

}  // namespace faultline::server
