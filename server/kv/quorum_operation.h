#pragma once

#include <optional>

#include "server/kv/bug.h"
#include "server/kv/routing_table.h"

// The fan-out of a read or write to its replicas, whether a node or a client coordinates.
namespace faultline::kv {

// A coordinator's transport to the replicas.
class ReplicaTransport {
 public:
  // Called for each response until it returns true, or once with nullopt for a failure.
  using ResponseHandler = std::function<bool(std::optional<std::string_view>)>;

  virtual ~ReplicaTransport() = default;
  virtual void send_request(Address node, internode::Verb verb, std::string payload,
                            ResponseHandler on_response) = 0;
};

struct QuorumOperation {
  ReplicaTransport& transport;
  StoreConfig config;
  Bug bug;
  ObjectKey name;
  Quorum quorum;
  PreferenceList replicas;

  // Returns the error reply if `quorum` is invalid or too few `replicas` are available.
  std::optional<ClientReply> find_rejection(bool is_write) const;
};

// Calls `on_reply` once the quorum is met. After all replicas have responded, repairs the
// primaries.
void start_quorum_read(QuorumOperation operation, bool notfound_ok, ReplyHandler on_reply);

// Sends `object` to each replica except the first `stored_count`, which have stored it durably.
void start_quorum_write(QuorumOperation operation, const VersionedObject& object,
                        std::size_t stored_count, ReplyHandler on_reply);

// Returns the client-visible form of `object`.
ClientReply make_reply(VersionedObject object, const StoreConfig& config);

}  // namespace faultline::kv
