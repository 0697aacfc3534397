#include "server/kv/protocol.h"

#include "history/error_names.h"
#include "server/data/lists.h"
#include "topology/kv/ring.h"

namespace faultline::kv {
namespace {

using server::read_flag;
using server::read_text;
using server::write_flag;

constexpr std::uint8_t frame_format = 0xF1;
constexpr std::size_t frame_header_size = 13;
constexpr std::uint32_t max_frame_size = 256 << 20;

template <class Enum>
Enum read_enum(ByteReader& in, Enum last) {
  const std::uint64_t number = in.read_vint();
  if (number > static_cast<std::uint64_t>(last)) {
    throw MalformedBytesError("unknown enum value " + std::to_string(number));
  }
  return static_cast<Enum>(number);
}

int read_uint8(ByteReader& in) { return in.read_fixed<std::uint8_t>(); }

}  // namespace

ObjectKey get_name(std::string bucket, std::string key) {
  return {compute_md5_position(key), std::move(bucket), std::move(key)};
}

std::string_view get_name(ErrorKind failure) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"", "not-sent", "invalid", error_name::unavailable, "obsolete-version",
       error_name::quorum_unmet, "timeout", "connection-lost"});
  return names.at(static_cast<std::size_t>(failure));
}

void encode_object_key(const ObjectKey& name, ByteWriter& out) {
  out.write_fixed(name.position);
  out.write_length_prefixed(name.bucket);
  out.write_length_prefixed(name.key);
}

ObjectKey decode_object_key(ByteReader& in) {
  return {in.read_fixed<Token>(), read_text(in), read_text(in)};
}

std::string encode_to_bytes(const ClientRequest& request) {
  std::string bytes;
  ByteWriter out(bytes);
  out.write_vint(static_cast<std::uint8_t>(request.type));
  encode_object_key(request.name, out);
  const Quorum& quorum = request.quorum;
  for (const int count : {quorum.response_count, quorum.primary_count, quorum.durable_count}) {
    out.write_fixed(static_cast<std::uint8_t>(count));
  }
  write_flag(out, request.notfound_ok);
  write_flag(out, request.returns_body);
  out.write_length_prefixed(request.context);
  encode_to_writer(request.version, out);
  out.write_fixed(request.peer);
  out.write_fixed(static_cast<std::uint16_t>(request.verb));
  out.write_length_prefixed(request.payload);
  return bytes;
}

ClientRequest decode_request(std::string_view bytes) {
  ByteReader in(bytes);
  return {read_enum(in, RequestType::relay),
          decode_object_key(in),
          {read_uint8(in), read_uint8(in), read_uint8(in)},
          read_flag(in),
          read_flag(in),
          read_text(in),
          decode_version(in),
          in.read_fixed<Address>(),
          static_cast<internode::Verb>(in.read_fixed<std::uint16_t>()),
          read_text(in)};
}

std::string encode_to_bytes(const ClientReply& reply) {
  std::string bytes;
  ByteWriter out(bytes);
  out.write_vint(static_cast<std::uint8_t>(reply.failure));
  out.write_length_prefixed(reply.payload);
  out.write_length_prefixed(reply.context);
  server::write_list(out, reply.siblings,
                     [&](const ObjectVersion& version) { encode_to_writer(version, out); });
  out.write_fixed(static_cast<std::uint8_t>(reply.fallback_count));
  return bytes;
}

ClientReply decode_reply(std::string_view bytes) {
  ByteReader in(bytes);
  return {read_enum(in, ErrorKind::connection_lost), read_text(in), read_text(in),
          server::read_list(in, [&] { return decode_version(in); }), read_uint8(in)};
}

std::string encode_to_bytes(const Settings& settings) {
  std::string bytes;
  ByteWriter out(bytes);
  for (const auto& [name, value] : settings) {
    out.write_length_prefixed(name);
    out.write_length_prefixed(value);
  }
  return bytes;
}

Settings decode_settings(std::string_view bytes) {
  Settings settings;
  for (ByteReader in(bytes); !in.empty();) {
    const std::string name = read_text(in);
    settings[name] = in.read_length_prefixed();
  }
  return settings;
}

std::string encode_frame(std::uint64_t id, std::string_view body) {
  std::string bytes;
  ByteWriter out(bytes);
  out.write_fixed(frame_format);
  out.write_fixed(id);
  out.write_fixed(static_cast<std::uint32_t>(body.size()));
  out.write_raw(body);
  return bytes;
}

void consume_frames(std::string& buffer,
                    const std::function<void(std::uint64_t id, std::string_view body)>& on_frame) {
  std::string_view rest = buffer;
  while (!rest.empty()) {
    ByteReader in(rest);
    if (in.read_fixed<std::uint8_t>() != frame_format)
      throw MalformedBytesError("unknown frame format");
    if (rest.size() < frame_header_size) break;
    const auto id = in.read_fixed<std::uint64_t>();
    const auto size = in.read_fixed<std::uint32_t>();
    if (size > max_frame_size)
      throw MalformedBytesError("frame size " + std::to_string(size) +
                                " exceeds the maximum of 256 MiB");
    if (in.get_remaining().size() < size) break;
    on_frame(id, in.read_raw(size));
    rest = in.get_remaining();
  }
  buffer.erase(0, buffer.size() - rest.size());
}

std::string encode_to_bytes(const ReplicaCommand& command) {
  std::string bytes;
  ByteWriter out(bytes);
  out.write_vint(static_cast<std::uint8_t>(command.kind));
  encode_object_key(command.name, out);
  out.write_fixed(command.primary);
  out.write_raw(command.body);
  return bytes;
}

ReplicaCommand decode_replica_command(std::string_view bytes) {
  ByteReader in(bytes);
  return {read_enum(in, ReplicaCommand::CommandKind::coordinate), decode_object_key(in),
          in.read_fixed<Address>(), in.get_remaining()};
}

}  // namespace faultline::kv
