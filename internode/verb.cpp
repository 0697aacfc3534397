#include "internode/verb.h"

#include <algorithm>
#include <array>

#include "base/names.h"

namespace faultline::internode {
namespace {

struct NamedMessageKind {
  std::string_view name;
  MessageKind kind;
};

constexpr auto kinds = std::to_array<NamedMessageKind>({
    {"write", MessageKind::write},
    {"write-ack", MessageKind::write_ack},
    {"hint", MessageKind::hint},
    {"read-repair", MessageKind::read_repair},
    {"read", MessageKind::read},
    {"read-reply", MessageKind::read_reply},
    {"gossip", MessageKind::gossip},
    {"batchlog", MessageKind::batchlog},
    {"counter", MessageKind::counter},
    {"paxos-prepare", MessageKind::paxos_prepare},
    {"paxos-propose", MessageKind::paxos_propose},
    {"paxos-commit", MessageKind::paxos_commit},
    {"other", MessageKind::other},
});

struct VerbDescriptor {
  Verb verb{};
  std::string_view name = "other";
  MessageKind kind = MessageKind::other;
  Verb request_verb = verb;  // for a reply; otherwise `verb`
};

constexpr auto verbs = std::to_array<VerbDescriptor>({
    {Verb::write, "write", MessageKind::write},
    {Verb::write_ack, "write-ack", MessageKind::write_ack, Verb::write},
    {Verb::hint, "hint", MessageKind::hint},
    {Verb::hint_ack, "hint-ack", MessageKind::other, Verb::hint},
    {Verb::read_repair, "read-repair", MessageKind::read_repair},
    {Verb::read_repair_ack, "read-repair-ack", MessageKind::other, Verb::read_repair},
    {Verb::read, "read", MessageKind::read},
    {Verb::read_reply, "read-reply", MessageKind::read_reply, Verb::read},
    {Verb::range_read, "range-read", MessageKind::read},
    {Verb::range_read_reply, "range-read-reply", MessageKind::read_reply, Verb::range_read},
    {Verb::batch_store, "batch-store", MessageKind::batchlog},
    {Verb::batch_store_ack, "batch-store-ack", MessageKind::other, Verb::batch_store},
    {Verb::batch_remove, "batch-remove"},
    {Verb::gossip_syn, "gossip-syn", MessageKind::gossip},
    {Verb::gossip_ack, "gossip-ack", MessageKind::gossip},
    {Verb::gossip_ack2, "gossip-ack2", MessageKind::gossip},
    {Verb::gossip_shutdown, "gossip-shutdown", MessageKind::gossip},
    {Verb::echo, "echo", MessageKind::gossip},
    {Verb::echo_reply, "echo-reply", MessageKind::gossip, Verb::echo},
    {Verb::schema_push, "schema-push"},
    {Verb::schema_pull, "schema-pull"},
    {Verb::schema_pull_reply, "schema-pull-reply", MessageKind::other, Verb::schema_pull},
    {Verb::truncate, "truncate"},
    {Verb::truncate_ack, "truncate-ack", MessageKind::other, Verb::truncate},
    {Verb::replication_done, "replication-done"},
    {Verb::replication_done_ack, "replication-done-ack", MessageKind::other,
     Verb::replication_done},
    {Verb::counter, "counter", MessageKind::counter},
    {Verb::counter_ack, "counter-ack", MessageKind::other, Verb::counter},
    {Verb::paxos_prepare, "paxos-prepare", MessageKind::paxos_prepare},
    {Verb::paxos_prepare_reply, "paxos-prepare-reply", MessageKind::other, Verb::paxos_prepare},
    {Verb::paxos_propose, "paxos-propose", MessageKind::paxos_propose},
    {Verb::paxos_propose_reply, "paxos-propose-reply", MessageKind::other, Verb::paxos_propose},
    {Verb::paxos_commit, "paxos-commit", MessageKind::paxos_commit},
    {Verb::paxos_commit_ack, "paxos-commit-ack", MessageKind::other, Verb::paxos_commit},
    {Verb::paxos2_prepare, "paxos2-prepare", MessageKind::paxos_prepare},
    {Verb::paxos2_prepare_refresh, "paxos2-prepare-refresh", MessageKind::paxos_prepare},
    {Verb::paxos2_propose, "paxos2-propose", MessageKind::paxos_propose},
    {Verb::paxos2_commit_remote, "paxos2-commit-remote", MessageKind::paxos_commit},
    {Verb::paxos2_commit_and_prepare, "paxos2-commit-and-prepare", MessageKind::paxos_commit},
    {Verb::failure, "failure"},
    {Verb::validation, "validation"},
    {Verb::validation_reply, "validation-reply", MessageKind::other, Verb::validation},
    {Verb::sync, "sync"},
    {Verb::sync_reply, "sync-reply", MessageKind::other, Verb::sync},
    {Verb::stream_fetch, "stream-fetch"},
    {Verb::stream_fetch_reply, "stream-fetch-reply", MessageKind::other, Verb::stream_fetch},
    {Verb::stream_push, "stream-push"},
    {Verb::stream_push_ack, "stream-push-ack", MessageKind::other, Verb::stream_push},
});

// The tables are indexed by verb code, since every message is looked up. All higher codes map to
// the last slot.
constexpr std::size_t slot_count = 256;

constexpr std::size_t get_slot_index(Verb verb) {
  return std::min(static_cast<std::size_t>(verb), slot_count - 1);
}

constexpr auto verb_descriptors = [] {
  std::array<VerbDescriptor, slot_count> table{};
  for (const VerbDescriptor& entry : verbs) table[get_slot_index(entry.verb)] = entry;
  return table;
}();

// Verb 0 is a request, so here it can mean "no reply".
constexpr auto replies = [] {
  std::array<Verb, slot_count> table{};
  for (const VerbDescriptor& entry : verbs) {
    if (entry.request_verb != entry.verb) table[get_slot_index(entry.request_verb)] = entry.verb;
  }
  return table;
}();

}  // namespace

MessageKind get_message_kind(Verb verb) { return verb_descriptors[get_slot_index(verb)].kind; }

std::string_view get_name(MessageKind kind) {
  return kinds.at(static_cast<std::size_t>(kind)).name;
}

MessageKind parse_message_kind(std::string_view name) {
  return find_by_name(kinds, "message kind", name).kind;
}

std::string_view get_name(Verb verb) { return verb_descriptors[get_slot_index(verb)].name; }

bool is_reply(Verb verb) {
  const VerbDescriptor& entry = verb_descriptors[get_slot_index(verb)];
  return verb == Verb::failure || entry.request_verb != entry.verb;
}

Verb get_reply_verb(Verb request) {
  const Verb reply = replies[get_slot_index(request)];
  return reply == Verb{} ? request : reply;
}

}  // namespace faultline::internode
