#pragma once

#include <string>
#include <string_view>

#include "server/coordinator/errors.h"
#include "server/replica.h"

// Every request about one partition's data (write, hint, read repair, counter, Paxos) has a payload
// that begins with the sized encoding of a mutation, so its key can be found without a schema.
namespace faultline::server {

// When to store a hint for a replica that is down or does not respond.
enum class HintPolicy : std::uint8_t {
  by_settings,
  unresponsive_only,  // as `by_settings`, but never for a replica that is marked down
  always,             // regardless of the settings
};

// One mutation, to be sent to all replicas of its partition.
struct ReplicaWrite {
  std::string mutation;  // encoded
  Seconds gc_grace = 0;
  ReplicaPlanPtr plan;
  Timestamp created_at = 0;  // the creation time of its hints
  Time deadline{};
  std::string_view type = "SIMPLE";  // for errors
  Verb verb = Verb::write;
  std::string suffix;  // follows the mutation in messages of another verb
  HintPolicy hint_policy = HintPolicy::by_settings;
  bool is_applied_locally = false;  // this node has already applied it
};

// Returns a simple write at `level`, whose timeout starts now. Throws if the table is unknown.
ReplicaWrite make_write(const ReplicaContext& replica, const Mutation& mutation,
                        ConsistencyLevel level);

// Sends `write` to every live replica, and stores hints for the others. Calls `done` once the
// plan's requirement is met or cannot be met, and keeps waiting for the remaining replicas
// afterward. Does not check availability.
void send_write(const ReplicaContext& replica, ReplicaWrite write, WriteHandler done);

// Registers the handlers for writes, read repairs and hints.
void register_write_handlers(const ReplicaContext& replica);

// Returns the length-prefixed `mutation`, followed by `suffix`.
std::string encode_mutation_payload(std::string_view mutation, std::string_view suffix = {});

}  // namespace faultline::server
