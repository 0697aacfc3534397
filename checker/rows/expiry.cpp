#include "checker/rows/expiry.h"

#include <algorithm>

#include <fmt/core.h>

#include "checker/evidence/witness_format.h"

namespace faultline {
namespace {

constexpr Timestamp microseconds_per_second = 1'000'000;

Duration get_ttl(const RowOperation& write) { return std::chrono::seconds(write.request.ttl); }

}  // namespace

ExpiryChecker::ExpiryChecker(CheckContext& context, const std::vector<RowOperation>& operations,
                             CellId cell)
    : context_(context),
      cell_(cell),
      tolerance_(1100ms + 2 * context.history.setup.clock_uncertainty) {
  for (const RowOperation& op : operations) {
    if (!op.modifies_cell(cell) || op.op->outcome == Outcome::fail) continue;
    changes_.push_back(&op);
    if (op.request.ttl != no_value) expiring_.push_back(&op);
  }
}

bool ExpiryChecker::check_read(const RowOperation& read) {
  const Operation& op = *read.op;
  const std::int64_t value = read.get_cell_value(cell_).value;
  bool is_register_read = true;
  for (const RowOperation* write : expiring_) {
    if (write->op->index > op.end_index) break;
    if (value == write->get_cell_value(cell_).value) {
      check_visible_value(*write, op);
    } else if (value == no_value) {
      is_register_read &=
          !check_missing_value(*write, op) && !may_have_expired(*write, op.completion_time);
    } else {
      // Once purged, it no longer hides an older value.
      is_register_read &= !may_have_expired(*write, op.completion_time) ||
                          !context_.tombstones.may_be_purged(*write->op, op.completion_time);
    }
  }
  return is_register_read;
}

bool ExpiryChecker::may_tie() const {
  return std::ranges::any_of(expiring_, [&](const RowOperation* write) {
    const TimestampBounds write_bounds = get_timestamp_bounds(*write);
    return std::ranges::any_of(changes_, [&](const RowOperation* other) {
      const TimestampBounds other_bounds = get_timestamp_bounds(*other);
      return other != write && other->op->function == OperationFunction::write &&
             write_bounds.min <= other_bounds.max && other_bounds.min <= write_bounds.max;
    });
  });
}

TimestampBounds ExpiryChecker::get_timestamp_bounds(const RowOperation& change) const {
  const Operation& op = *change.op;
  return context_.clocks.get_timestamp_bounds(
      op, op.is_ok() ? op.completion_time : context_.history.end_time);
}

// By any node's clock, as a read repair or a compaction makes the expiry final.
bool ExpiryChecker::may_have_expired(const RowOperation& write, Time time) const {
  return context_.tombstones.compute_max_age(*write.op, time) >= write.request.ttl;
}

void ExpiryChecker::check_visible_value(const RowOperation& write, const Operation& read) {
  const Operation& op = *write.op;
  if (!op.is_ok()) return;
  context_.collector.mark_tested(anomaly::wrong_expiry);
  const ClockModel& clocks = context_.clocks;
  const std::int64_t min_age =
      clocks.get_readings(read.node, read.invocation_time, read.completion_time).min /
          microseconds_per_second -
      clocks.get_readings(op.node, op.invocation_time, op.completion_time).max /
          microseconds_per_second;
  if (min_age >= write.request.ttl) {
    report_wrong_expiry(write, read, nullptr, "still returned it");
  } else if (read.invocation_time - op.completion_time > get_ttl(write) + tolerance_) {
    report_wrong_expiry(write, read, &cause::clock_skew, "still returned it");
  }
}

// Returns whether it reported the read, which it does if only this write's expiry can explain it.
bool ExpiryChecker::check_missing_value(const RowOperation& write, const Operation& read) {
  const Operation& op = *write.op;
  if (!op.is_ok() || op.end_index > read.index) return false;
  const bool may_be_overwritten = std::ranges::any_of(changes_, [&](const RowOperation* other) {
    return other != &write && other->op->index < read.end_index &&
           get_timestamp_bounds(*other).max >= get_timestamp_bounds(write).min;
  });
  if (may_be_overwritten || context_.replicas.find_allowed_cause(op, read) != nullptr) return false;
  context_.collector.mark_tested(anomaly::wrong_expiry);
  const bool by_clocks = may_have_expired(write, read.completion_time);
  if (by_clocks && read.completion_time - op.invocation_time > get_ttl(write) - tolerance_)
    return false;
  report_wrong_expiry(write, read, by_clocks ? &cause::clock_skew : nullptr, "returned nothing");
  return true;
}

void ExpiryChecker::report_wrong_expiry(const RowOperation& write, const Operation& read,
                                        const Cause* cause, std::string_view description) {
  context_.collector.add_anomaly({anomaly::wrong_expiry, cause, read.key}, [&] {
    const History& history = context_.history;
    return Witness{
        {write.op->index, read.index},
        fmt::format("On {}, {} gave {} a TTL of {} s; {} later {} {}.", format_key(read.key),
                    format_operation(history, *write.op), format_cell(cell_), write.request.ttl,
                    format_duration(read.invocation_time - write.op->completion_time),
                    format_operation(history, read), description),
        cause != nullptr ? "A TTL runs from the writing coordinator's clock to another node's, and "
                           "these disagreed by enough."
                         : "The nodes' clocks do not account for that, so nothing allows this."};
  });
}

}  // namespace faultline
