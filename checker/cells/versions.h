#pragma once

#include <compare>
#include <vector>

#include "checker/check_context.h"

namespace faultline {

// The last-write-wins order of a cell's versions: by timestamp, then a tombstone over a value, then
// the greater value.
struct VersionRank {
  Timestamp timestamp = no_value;
  std::int64_t tie_break = no_value;

  auto operator<=>(const VersionRank&) const = default;
};

// What a write or delete leaves in its cell.
struct CellVersion {
  const Operation* op;
  TimestampBounds timestamp;
  // The event index by which it had certainly taken effect: its acknowledgement, or the completion
  // of the first read that returned it.
  Index effective_by;

  bool is_delete() const { return op->function == OperationFunction::remove; }
  // The bounds of its rank.
  VersionRank get_min_rank() const { return {timestamp.min, get_tie_break()}; }
  VersionRank get_max_rank() const { return {timestamp.max, get_tie_break()}; }

 private:
  std::int64_t get_tie_break() const { return is_delete() ? INT64_MAX : op->value; }
};

// A successful read, and the version that it returned.
struct ObservedRead {
  const Operation* op;
  // For an empty read: the highest-ranked delete that it can have observed, or null.
  const CellVersion* version;
  // The event index by which the observed version had taken effect.
  Index effective_by = 0;

  bool is_empty() const { return op->value == no_value; }
  VersionRank get_max_rank() const {
    return version == nullptr ? VersionRank() : version->get_max_rank();
  }
};

// The versions of one cell and the reads of them. Written values are unique.
class CellVersions {
 public:
  explicit CellVersions(CheckContext& context) : context_(context) {}

  // Replaces the contents with one key's `operations`. A read that no version explains is reported
  // as a phantom and omitted.
  void load_operations(KeyOperations operations);

  const std::vector<CellVersion>& get_writes() const { return writes_; }
  const std::vector<CellVersion>& get_deletes() const { return deletes_; }
  // In invocation order.
  const std::vector<ObservedRead>& get_observed_reads() const { return observed_reads_; }

 private:
  const CellVersion* find_source(const Operation& read);
  bool accept_write_time(CellVersion& version, const Operation& read);
  void resolve_observed_version(ObservedRead& observed_read) const;

  CheckContext& context_;
  std::vector<CellVersion> writes_;   // sorted by value, including failed writes
  std::vector<CellVersion> deletes_;  // in invocation order, excluding failed deletes
  std::vector<ObservedRead> observed_reads_;
};

}  // namespace faultline
