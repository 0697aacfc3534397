#pragma once

#include <functional>

#include "internode/message.h"
#include "server/kv/object.h"

// The client and internode messages of the key-value flavors. Decoding throws MalformedBytesError.
namespace faultline::kv {

using internode::Address;

struct ObjectKey {
  Token position = 0;
  std::string bucket;
  std::string key;
};

// The position depends only on `key`, not on `bucket`.
ObjectKey get_name(std::string bucket, std::string key);

enum class RequestType : std::uint8_t {
  get,
  put,
  get_local_replica,
  get_settings,     // of the bucket
  change_settings,  // of the bucket, on every node
  peers,            // for a client that coordinates
  relay,            // forwards a coordinating client's message to `peer`
};

struct ClientRequest {
  RequestType type = RequestType::get;
  ObjectKey name;
  Quorum quorum;
  bool notfound_ok = true;
  bool returns_body = false;
  std::string context;    // from an earlier reply
  ObjectVersion version;  // without its dot; with a timestamp if the client coordinates
  Address peer = 0;
  internode::Verb verb{};
  std::string payload;
};

enum class ErrorKind : std::uint8_t {
  none,
  // Definite failures: a write has had no effect.
  not_sent,
  invalid,
  unavailable,
  obsolete,
  // Indeterminate failures: a write may have taken effect.
  quorum_unmet,
  timeout,
  connection_lost,
};

constexpr bool is_definite(ErrorKind failure) { return failure < ErrorKind::quorum_unmet; }

// Returns a name such as `quorum-unmet`, or an empty string for `none`.
std::string_view get_name(ErrorKind failure);

struct ClientReply {
  ErrorKind failure = ErrorKind::none;
  std::string payload;  // after a failure, the reason
  std::string context;
  std::vector<ObjectVersion> siblings;
  int fallback_count = 0;  // as recorded in a history
};

using ReplyHandler = std::function<void(const ClientReply&)>;

// A client of one node. `on_reply` is called once, from the event loop, unless the client is
// destroyed first.
class StoreClient {
 public:
  virtual ~StoreClient() = default;
  virtual void send_request(const ClientRequest& request, ReplyHandler on_reply) = 0;
};

void encode_object_key(const ObjectKey& name, ByteWriter& out);
std::string encode_to_bytes(const ClientRequest& request);
std::string encode_to_bytes(const ClientReply& reply);
std::string encode_to_bytes(const Settings& settings);
ObjectKey decode_object_key(ByteReader& in);
ClientRequest decode_request(std::string_view bytes);
ClientReply decode_reply(std::string_view bytes);
Settings decode_settings(std::string_view bytes);

// On a client connection, each request and reply is framed with the request's `id`.
std::string encode_frame(std::uint64_t id, std::string_view body);

// Calls `on_frame` for each complete frame at the start of `buffer`, and removes those frames.
void consume_frames(std::string& buffer,
                    const std::function<void(std::uint64_t id, std::string_view body)>& on_frame);

// A coordinator's command to one replica, in a write or a read repair.
struct ReplicaCommand {
  enum class CommandKind : std::uint8_t {
    store,
    store_with_early_ack,  // also acknowledge before the write is durable
    store_if_new,          // a client's new version, sent to the actor of its dot
    reap,
    coordinate,  // `body` is a request
  };

  CommandKind kind = CommandKind::store;
  ObjectKey name;
  Address primary = 0;
  std::string_view body;  // an object
};

std::string encode_to_bytes(const ReplicaCommand& command);
ReplicaCommand decode_replica_command(std::string_view bytes);

// A replica's responses to a store command.
namespace verdict {
inline constexpr std::string_view durable = "d";
inline constexpr std::string_view received = "r";
inline constexpr std::string_view obsolete = "o";
inline constexpr std::string_view wrong_actor = "a";
}  // namespace verdict

}  // namespace faultline::kv
