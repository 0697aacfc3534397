#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "checker/anomaly_collector.h"
#include "checker/txn/graph.h"
#include "checker/txn/witness_formatter.h"

namespace faultline::txn {

// A read of a version that another transaction wrote. Writes and reads are identified by their
// indexes in `TransactionHistory::steps`.
struct ExternalRead {
  std::uint32_t read;
  std::uint32_t write;      // that made the version it saw, or `none` for the initial state
  std::uint32_t next;       // in a list, the append that is known to follow that one, or `none`
  std::uint32_t own_write;  // the reader's last write to the key, or `none`
};

// What the history shows of one key.
struct KeyObservations {
  std::vector<std::uint32_t> writes;  // the last of each transaction that may have committed
  std::vector<std::uint32_t> order;   // the appends in the longest list that was read
  std::vector<std::uint32_t>
      unobserved_appends;  // of each transaction with appends beyond that, the first
  std::vector<ExternalRead> external_reads;
  // Reads of another transaction's write after the reader's own, where the level allows that.
  // They imply only a write-read edge.
  std::vector<ExternalRead> reads_after_own_write;
  std::uint32_t longest_read = none;  // the read that returned `order`
};

// Traces each value that was read to its write, and reports what is wrong with reads by themselves:
// `phantom`, `G1a`, `G1b`, `dirty-update`, `future-read`, `duplicate-elements`,
// `incompatible-order`, `internal` and `lost-update`.
struct HistoryObservations {
  HistoryObservations(const TransactionHistory& history, const IsolationLevel& level,
                      const WitnessFormatter& formatter, AnomalyCollector& collector);

  std::vector<KeyObservations> keys;
  std::vector<bool> committed;  // by transaction: it is `ok`, or `info` and was seen
  absl::flat_hash_map<std::int64_t, std::uint32_t> key_indexes;  // into `keys`, by Step::key
  // For each `info` transaction that was seen, a read that returned one of its writes.
  absl::flat_hash_map<std::uint32_t, std::uint32_t> confirming_reads;
};

}  // namespace faultline::txn
