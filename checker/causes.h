#pragma once

#include <array>
#include <string_view>

namespace faultline {

// A reason why a store that works as designed shows an anomaly.
struct Cause {
  std::string_view name;
  std::string_view evidence;  // what a witness must show to be allowed by it
  std::string_view remedy;    // what to change, and its cost
};

namespace cause {

inline constexpr Cause levels_do_not_overlap{
    "levels-do-not-overlap",
    "The two operations' consistency levels need not overlap, and no repair or hint drain came in "
    "between",
    "Choose consistency levels whose replica counts add up to more than the replication factor, "
    "such as QUORUM "
    "for both. Each request then waits for more replicas, and fails when too few are up."};
inline constexpr Cause local_levels{
    "local-levels",
    "The consistency levels need not overlap, one is local, and the operations ran in different "
    "datacenters",
    "Keep each key's readers and writers in one datacenter, or write at EACH_QUORUM and read at "
    "LOCAL_QUORUM. Writes then pay a round trip between datacenters, and fail when one is "
    "partitioned."};
inline constexpr Cause read_repair_off{
    "read-repair-off",
    "The table has read_repair = 'NONE', so a read leaves the version it saw on one replica",
    "Set read_repair = 'BLOCKING'. A read that finds replicas in disagreement then waits for the "
    "repair, and may propagate part of a row without the rest."};
inline constexpr Cause clock_skew{
    "clock-skew", "The version that won was written earlier and has the higher timestamp",
    "Keep clocks closer together than the time between two writes to a key, or use conditional "
    "writes, which cost four round trips. No consistency level helps."};
// The one cause that allows nothing.
inline constexpr Cause clock_drift{
    "clock-drift",
    "On an existing cluster, the version that won was written earlier, and no injected skew "
    "accounts for its timestamp",
    "Fix time synchronization on the nodes. `faultline cluster status` shows each clock's offset."};
inline constexpr Cause timestamp_tie{
    "timestamp-tie",
    "The two writes share a timestamp, or the millisecond from which coordinators generate theirs",
    "Send timestamps in microseconds from the client, or use conditional writes, which cost four "
    "round trips."};
inline constexpr Cause hint_only{
    "hint-only",
    "The write was at ANY, and its hint was not yet drained, or may not have been stored, have "
    "expired or been lost with its coordinator",
    "Write at ONE or above. Writes then fail when no replica of their key is up."};
inline constexpr Cause unsynced_commit_log{
    "unsynced-commit-log",
    "With periodic sync, enough replicas to break the overlap stopped before they were required to "
    "sync the write",
    "Set commitlog_sync to batch or group. Each write then waits for the disk."};
inline constexpr Cause replica_lost{
    "replica-lost",
    "Enough replicas to break the overlap lost their data, and no repair restored it",
    "Repair a wiped or replaced node before it serves reads and before replacing the next one, or "
    "write at a level that tolerates the loss of a replica."};
inline constexpr Cause range_movement{
    "range-movement",
    "One of the key's replicas was moving, and the version can have reached only one side of the "
    "move",
    "Change the ring when the application can tolerate a stale read, and repair afterwards. A "
    "longer "
    "ring delay gives every coordinator time to learn of a move."};
inline constexpr Cause gc_grace_passed{
    "gc-grace-passed",
    "The tombstone was older than gc_grace_seconds, and a replica may have missed or lost it, or "
    "got the value after purging it",
    "Repair every node within gc_grace_seconds, and rebuild one that was down for longer; or raise "
    "gc_grace_seconds, which keeps tombstones on disk and in reads for longer."};
inline constexpr Cause last_write_wins{
    "last-write-wins", "The updates were not conditional",
    "Write with a condition on the value that was read (UPDATE ... IF v = ?), which costs four "
    "round trips, or give each update a cell of its own. No consistency level helps."};
inline constexpr Cause not_isolated{"not-isolated",
                                    "The write was still in flight, or its outcome was unknown",
                                    "Keep what must be seen together in one row. A logged batch is "
                                    "eventually applied in full, but its parts "
                                    "appear one by one."};
inline constexpr Cause partial_read_repair{
    "partial-read-repair",
    "A read of only part of the write could repair that part, and the rest need not have arrived",
    "Always read all the cells that are written together, or set read_repair = 'NONE', which "
    "allows non-monotonic reads."};
inline constexpr Cause filter_split_row{
    "filter-split-row",
    "The filtered columns came from different writes, and each queried replica can have lacked one "
    "(CASSANDRA-19007)",
    "Write the filtered columns together, or filter on one column and check the others in the "
    "client, which transfers more rows."};

inline constexpr Cause sloppy_quorum{
    "sloppy-quorum",
    "Fallback nodes responded to the write or the read, so the two need not share a replica",
    "Count only the key's primary replicas, as Riak does with --pr and --pw that add up to more "
    "than "
    "--n. Requests are then rejected if too few of those can be reached."};
inline constexpr Cause sibling_merge{
    "sibling-merge", "A version whose writer had not seen the removal was merged in by union",
    "Record removals in the value, as an observed-remove set does. The value then keeps a "
    "tombstone for each."};
inline constexpr Cause undotted_versions{
    "undotted-versions", "One version vector covers all of a key's siblings",
    "Use --versioning dvv, which stores a counter with each sibling."};
inline constexpr Cause background_read_repair{
    "background-read-repair",
    "The newer write was not yet acknowledged, and a read responds before it repairs",
    "Have each reader write back what it read, which costs a second round trip."};

inline constexpr std::array all{
    &levels_do_not_overlap, &local_levels,
    &read_repair_off,       &clock_skew,
    &timestamp_tie,         &hint_only,
    &replica_lost,          &unsynced_commit_log,
    &range_movement,        &gc_grace_passed,
    &last_write_wins,       &not_isolated,
    &partial_read_repair,   &filter_split_row,
    &sloppy_quorum,         &sibling_merge,
    &undotted_versions,     &background_read_repair,
    &clock_drift,
};

}  // namespace cause
}  // namespace faultline
