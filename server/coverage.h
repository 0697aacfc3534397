#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace faultline::server {

// A code path that runs only after a fault or an expiry. A `hunt` that reaches none of them is
// inconclusive.
enum class CoveragePoint : std::uint8_t {
  digest_mismatch,
  read_repair,
  speculative_retry,
  short_read,
  replica_filtering,
  hint_stored,
  hint_replay,
  hint_expired,
  message_expired,
  batchlog_replay,
  paxos_contention,
  paxos_foreign_proposal,
  paxos_missed_commit,
  pending_write,
  repair_stream,
  range_stream,
  flush,
  compaction,
  purge,
  commitlog_replay,
  torn_commitlog,
};

// In the order of `CoveragePoint`.
inline constexpr auto coverage_point_names =
    std::to_array<std::string_view>({"digest-mismatch",
                                     "read-repair",
                                     "speculative-retry",
                                     "short-read",
                                     "replica-filtering",
                                     "hint-stored",
                                     "hint-replay",
                                     "hint-expired",
                                     "message-expired",
                                     "batchlog-replay",
                                     "paxos-contention",
                                     "paxos-foreign-proposal",
                                     "paxos-missed-commit",
                                     "pending-write",
                                     "repair-stream",
                                     "range-stream",
                                     "flush",
                                     "compaction",
                                     "purge",
                                     "commitlog-replay",
                                     "torn-commitlog"});

// One node's hit count for each coverage point.
class CoverageCounters {
 public:
  void record_hit(CoveragePoint point) { ++counts_.at(static_cast<std::size_t>(point)); }

  // Includes the points with a count of 0.
  std::map<std::string, std::uint64_t> get_counts_by_name() const {
    std::map<std::string, std::uint64_t> counts;
    for (std::size_t i = 0; i < counts_.size(); ++i)
      counts.emplace(coverage_point_names[i], counts_[i]);
    return counts;
  }

 private:
  std::array<std::uint64_t, coverage_point_names.size()> counts_{};
};

}  // namespace faultline::server
