#pragma once

#include <cstdint>
#include <string_view>

namespace faultline::internode {

// A message type. The values are Cassandra's verb IDs; a real node also sends verbs that are not
// listed.
enum class Verb : std::uint16_t {
  write = 0,
  hint = 1,
  read_repair = 2,
  read = 3,
  batch_store = 5,
  batch_remove = 6,
  range_read = 9,
  gossip_syn = 14,
  gossip_ack = 15,
  gossip_ack2 = 16,
  schema_push = 18,
  truncate = 19,
  replication_done = 22,
  counter = 24,
  schema_pull = 28,
  gossip_shutdown = 29,
  echo = 31,
  paxos_prepare = 33,
  paxos_propose = 34,
  paxos_commit = 35,
  paxos2_commit_remote = 38,
  paxos2_prepare = 40,
  paxos2_prepare_refresh = 41,
  paxos2_propose = 42,
  paxos2_commit_and_prepare = 43,
  write_ack = 60,
  hint_ack = 61,
  read_repair_ack = 62,
  read_reply = 63,
  batch_store_ack = 65,
  range_read_reply = 69,
  truncate_ack = 79,
  replication_done_ack = 82,
  counter_ack = 84,
  schema_pull_reply = 88,
  echo_reply = 91,
  paxos_prepare_reply = 93,
  paxos_propose_reply = 94,
  paxos_commit_ack = 95,
  failure = 99,  // a reply to any request
  validation = 101,
  validation_reply = 102,
  sync = 103,
  sync_reply = 104,
  // Cassandra streams over separate connections. The bundled server uses these verbs instead.
  stream_fetch = 200,
  stream_fetch_reply = 201,
  stream_push = 202,
  stream_push_ack = 203,
};

// The groups of verbs that faults and scenarios can target.
enum class MessageKind : std::uint8_t {
  write,
  write_ack,
  hint,
  read_repair,
  read,
  read_reply,
  gossip,
  batchlog,
  counter,
  paxos_prepare,
  paxos_propose,
  paxos_commit,
  other,
};

MessageKind get_message_kind(Verb verb);
// Returns a name such as `write-ack`.
std::string_view get_name(MessageKind kind);
// Throws InputError.
MessageKind parse_message_kind(std::string_view name);

// Returns a name such as `paxos-propose-reply`, or `other` for a verb that is not listed above.
std::string_view get_name(Verb verb);
// Whether `verb` is a reply, whose message ID is that of its request.
bool is_reply(Verb verb);
// Returns the reply verb of `request`, or `request` itself if it has none.
Verb get_reply_verb(Verb request);

}  // namespace faultline::internode
