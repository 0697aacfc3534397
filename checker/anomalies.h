#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace faultline {

// A kind of consistency violation that a history can contain.
struct AnomalyKind {
  std::string_view name;
  std::string_view symptom;          // what its witness shows
  std::string_view guarantee;        // the guarantee that it breaks
  std::string_view untested_reason;  // reported if the run could not have detected it
  // The more general anomaly, if any. Forbidding it forbids this one too.
  const AnomalyKind* special_case_of = nullptr;
};

namespace anomaly {

inline constexpr AnomalyKind stale_read{
    "stale-read", "A read missed a write that was acknowledged before it began",
    "Reads see every acknowledged write", "no read followed an acknowledged write to its key"};
inline constexpr AnomalyKind own_write_missed{
    "own-write-missed", "A stale read by the client that made the write",
    "A client sees its own writes", "no client read a key after writing it", &stale_read};
inline constexpr AnomalyKind cross_dc_gap{
    "cross-dc-gap", "A stale read in another datacenter than the write's",
    "A write is immediately visible in every datacenter",
    "no read followed a write from another datacenter", &stale_read};
inline constexpr AnomalyKind non_monotonic_read{
    "non-monotonic-read", "A read returned an older version than a read that had already ended",
    "Reads are monotonic", "no key had two sequential reads"};
inline constexpr AnomalyKind lost_write{"lost-write",
                                        "An acknowledged write is missing from the final read, and "
                                        "no later or concurrent write replaced it",
                                        "Acknowledged writes are durable",
                                        "no written key had a final read"};
inline constexpr AnomalyKind resurrection{
    "resurrection",
    "A value reappeared after its delete was acknowledged, beyond what a stale read explains",
    "Deleted data stays deleted",
    "no key was read after its tombstone had outlived gc_grace_seconds"};
inline constexpr AnomalyKind lost_update{
    "lost-update", "Two read-modify-writes were both based on the same version",
    "Each update is based on the previous one", "no key was updated twice"};
inline constexpr AnomalyKind torn_write{
    "torn-write", "Part of one row write or batch is visible without the rest",
    "A write is visible entirely or not at all", "no read covered several cells of one write"};
inline constexpr AnomalyKind non_linearizable{
    "non-linearizable", "No order of a key's LWTs and serial reads explains their results",
    "Conditional operations take effect one at a time, in real-time order",
    "no conditional write was followed by another serial operation"};
inline constexpr AnomalyKind cycle{
    "cycle", "No order of a partition's conditional batches and serial reads explains the reads",
    "Conditional batches are strictly serializable", "no read saw an append"};
inline constexpr AnomalyKind counter_drift{
    "counter-drift", "A count outside what acknowledged and unknown updates permit",
    "A counter counts each update once", "no read followed an acknowledged update"};
inline constexpr AnomalyKind missed_row{
    "missed-row", "A query omitted a row that matched its filter throughout",
    "A filter finds every row that matches", "no filter was certain to match a row"};
inline constexpr AnomalyKind wrong_expiry{
    "wrong-expiry", "A value expired before its TTL had passed, or was read after",
    "A value expires when its TTL has passed", "no value with a TTL was read"};
inline constexpr AnomalyKind view_mismatch{
    "view-mismatch", "A view differs from its table at the end",
    "A view converges with its base table", "no key had a final read of both table and view"};
inline constexpr AnomalyKind divergence{
    "divergence", "Replicas differ after healing and a full repair", "Repair makes replicas agree",
    "a key has one replica, or hints and batches did not drain, or a repair failed"};
inline constexpr AnomalyKind sibling_explosion{
    "sibling-explosion", "A read returned a version together with its descendant",
    "Only concurrent writes stay as siblings", "no read followed a write that replaced a version"};
inline constexpr AnomalyKind phantom{
    "phantom", "A value or write time that was never written, or whose write definitely failed",
    "Reads return only what was written", "no read succeeded"};
inline constexpr AnomalyKind low_success_rate{
    "low-success-rate",
    "On an existing cluster, many requests failed that needed no node with a fault",
    "Requests succeed while enough replicas for their consistency level have no fault",
    "too few requests were unaffected by the faults"};

// In the order that results list them.
inline constexpr std::array all{
    &phantom,
    &lost_write,
    &resurrection,
    &non_linearizable,
    &cycle,
    &lost_update,
    &counter_drift,
    &torn_write,
    &missed_row,
    &wrong_expiry,
    &view_mismatch,
    &divergence,
    &stale_read,
    &own_write_missed,
    &cross_dc_gap,
    &non_monotonic_read,
    &sibling_explosion,
    &low_success_rate,
};

// Returns `kinds`, followed by the anomalies that any history of unconditional writes and reads can
// contain.
inline std::vector<const AnomalyKind*> list_plain_write_anomalies(
    std::vector<const AnomalyKind*> kinds = {}) {
  kinds.insert(kinds.end(), {&stale_read, &own_write_missed, &cross_dc_gap, &non_monotonic_read,
                             &lost_write, &phantom});
  return kinds;
}

}  // namespace anomaly
}  // namespace faultline
