#pragma once

#include <vector>

#include "checker/rows/partition.h"

namespace faultline {

// Checks the writes with a TTL to one cell. Such a write is a value until it expires, and then a
// tombstone with the same timestamp.
class ExpiryChecker {
 public:
  ExpiryChecker(CheckContext& context, const std::vector<RowOperation>& operations, CellId cell);

  // Reports a value that `read` returns after its expiry, or misses before it. Returns whether
  // `read` must also go to the register check, which does not model expiry.
  bool check_read(const RowOperation& read);
  // Whether two writes may share a timestamp, of which one has a TTL. Expiry times, which we cannot
  // read, then decide between them.
  bool may_tie() const;

 private:
  TimestampBounds get_timestamp_bounds(const RowOperation& change) const;
  bool may_have_expired(const RowOperation& write, Time time) const;
  void check_visible_value(const RowOperation& write, const Operation& read);
  bool check_missing_value(const RowOperation& write, const Operation& read);
  void report_wrong_expiry(const RowOperation& write, const Operation& read, const Cause* cause,
                           std::string_view description);

  CheckContext& context_;
  CellId cell_;
  std::vector<const RowOperation*> changes_;   // that did not fail
  std::vector<const RowOperation*> expiring_;  // those of them with a TTL
  Duration tolerance_;  // for expiry in true time, since TTLs count integer seconds
};

}  // namespace faultline
