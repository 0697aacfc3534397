#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/names.h"

namespace faultline::server {

// A bug planted in one mechanism, to verify that the checkers detect it.
enum class Bug : std::uint8_t {
  none,
  quorum_off_by_one,
  async_read_repair,
  hint_gets_new_timestamp,
  early_tombstone_purge,
  local_quorum_counts_remote,
  hint_counts_as_ack,
  digest_ignores_tombstones,
  ack_before_sync,
  replay_skips_tail,
  purge_ignores_memtable,
  paxos_forgets_promise,
  paxos_skips_empty_proposal,
  counter_applied_twice,
  batchlog_removed_early,
  write_skips_pending_replica,
  repair_skips_range,
};

struct BugDescriptor {
  Bug bug;
  std::string_view name;
  std::string_view description;
};

inline constexpr auto planted_bugs = std::to_array<BugDescriptor>({
    {Bug::quorum_off_by_one, "quorum-off-by-one", "A quorum is one replica too small"},
    {Bug::async_read_repair, "async-read-repair", "A read does not wait for its repair writes"},
    {Bug::hint_gets_new_timestamp, "hint-gets-new-timestamp",
     "A hint is replayed with the time of its replay"},
    {Bug::early_tombstone_purge, "early-tombstone-purge",
     "Compaction drops tombstones before gc_grace has passed"},
    {Bug::local_quorum_counts_remote, "local-quorum-counts-remote",
     "A write at a local level counts acknowledgements from other datacenters"},
    {Bug::hint_counts_as_ack, "hint-counts-as-ack", "A stored hint counts toward every level"},
    {Bug::digest_ignores_tombstones, "digest-ignores-tombstones",
     "Replicas that differ only in tombstones give the same digest"},
    {Bug::ack_before_sync, "ack-before-sync",
     "A write is acknowledged before the commit log is synced"},
    {Bug::replay_skips_tail, "replay-skips-tail", "Commit log replay misses the last entries"},
    {Bug::purge_ignores_memtable, "purge-ignores-memtable",
     "Compaction purges a tombstone that still hides data in the memtable"},
    {Bug::paxos_forgets_promise, "paxos-forgets-promise",
     "A replica accepts a proposal older than the ballot it has promised"},
    {Bug::paxos_skips_empty_proposal, "paxos-skips-empty-proposal",
     "Serial reads and failed conditions propose nothing"},
    {Bug::counter_applied_twice, "counter-applied-twice",
     "A counter update that timed out is sent to a leader again"},
    {Bug::batchlog_removed_early, "batchlog-removed-early",
     "A batch leaves the batchlog before its writes are acknowledged"},
    {Bug::write_skips_pending_replica, "write-skips-pending-replica",
     "Writes ignore a node that is taking over their range"},
    {Bug::repair_skips_range, "repair-skips-range", "Repair leaves out one of the node's ranges"},
});

// Returns `Bug::none` for an empty `name`. Throws InputError.
inline Bug parse_bug(std::string_view name) {
  return name.empty() ? Bug::none : find_by_name(planted_bugs, "bug", name).bug;
}

}  // namespace faultline::server
