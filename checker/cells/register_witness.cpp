#include "checker/cells/register_witness.h"

#include <algorithm>

#include <fmt/core.h>

#include "checker/cells/miss_collector.h"
#include "checker/evidence/witness_format.h"

namespace faultline {
namespace {

// "15, from op 100 with timestamp 1799143200000123".
std::string format_read_result(const ObservedRead& observed_read, bool with_timestamp) {
  if (observed_read.is_empty() && !with_timestamp) return "nothing";
  const CellVersion& version = *observed_read.version;
  return fmt::format("{}, from {}op {}{}", format_value(observed_read.op->value),
                     observed_read.is_empty() ? "the delete of " : "", version.op->index,
                     with_timestamp ? " with " + format_timestamp_bounds(version.timestamp) : "");
}

std::string format_observation(const History& history, const AnomalyKind& kind,
                               bool with_timestamps, const MissedVersion& missed,
                               const ObservedRead& observed_read) {
  const Operation& read = *observed_read.op;
  const std::string first = format_operation(history, *missed.proof);
  const std::string second = format_operation(history, read);
  const std::string gap = format_duration(read.invocation_time - missed.proof->completion_time);
  const std::string result = format_read_result(observed_read, with_timestamps);
  if (missed.proof->is_read()) {
    return fmt::format("{} returned {}; {} later {} returned {}, which is older.", first,
                       missed.version->is_delete() ? "nothing, after the delete of op " +
                                                         std::to_string(missed.version->op->index)
                                                   : format_value(missed.proof->value),
                       gap, second, result);
  }
  const std::string acknowledged = fmt::format(
      "{}{} was acknowledged", first,
      with_timestamps ? ", with " + format_timestamp_bounds(missed.timestamp) + "," : "");
  if (&kind == &anomaly::lost_write) {
    return fmt::format("{} and was lost: {} returned {}.", acknowledged, second, result);
  }
  return fmt::format("{}; {} later {}{} returned {}.", acknowledged, gap, second,
                     &kind == &anomaly::own_write_missed ? ", by the same client," : "", result);
}

// " The clock of n2 was at least 1.5 s ahead.", or nothing if `timestamp` fits the true date.
std::string format_clock_offset(const TestMetadata& setup, const Operation& write,
                                const TimestampBounds& timestamp) {
  if (!write.is_ok() || write.is_backdated()) return "";
  const std::chrono::microseconds ahead(timestamp.min - setup.epoch -
                                        to_micros(write.completion_time));
  const std::chrono::microseconds behind(setup.epoch + to_micros(write.invocation_time) -
                                         timestamp.max);
  if (ahead < 2ms && behind < 2ms) return "";
  return fmt::format(" By op {}, the clock of {}{} was at least {} {}.", write.index,
                     format_node_name(write.node), setup.server_timestamps ? "" : "'s clients",
                     format_duration(std::max(ahead, behind)), ahead > behind ? "ahead" : "behind");
}

std::string compare_timestamps(const TestMetadata& setup, const Cause* cause,
                               const MissedVersion& loser, const CellVersion& winner) {
  if (cause == &cause::timestamp_tie) {
    return fmt::format(
        "Op {} took effect first, but the two timestamps are too close to tell that, and it can "
        "win the tie.",
        winner.op->index);
  }
  const bool is_certain = winner.timestamp.min > loser.timestamp.max;
  const Timestamp lead = is_certain ? winner.timestamp.min - loser.timestamp.max
                                    : winner.timestamp.max - loser.timestamp.min;
  const bool is_exact = winner.timestamp.is_exact() && loser.timestamp.is_exact();
  const char* bound_prefix = is_certain ? "at least " : "up to ";
  return fmt::format(
      "Op {} took effect before op {} began, but their clocks disagreed: its timestamp {} higher "
      "by {}{}, and the higher timestamp wins.{}{}",
      winner.op->index, loser.proof->index, is_certain ? "is" : "can be",
      is_exact ? "" : bound_prefix, format_duration(std::chrono::microseconds(lead)),
      format_clock_offset(setup, *winner.op, winner.timestamp),
      format_clock_offset(setup, *loser.proof, loser.timestamp));
}

}  // namespace

Witness make_register_witness(CheckContext& context, const AnomalyKind& kind, const Cause* cause,
                              const MissedVersion& missed, const ObservedRead& observed_read) {
  const bool by_timestamps = is_timestamp_cause(cause);
  Witness witness{.ops = {missed.version->op->index, missed.proof->index, observed_read.op->index},
                  .text = fmt::format("On {}, {}", format_key(observed_read.op->key),
                                      format_observation(context.history, kind, by_timestamps,
                                                         missed, observed_read))};
  if (by_timestamps) {
    witness.explanation =
        compare_timestamps(context.history.setup, cause, missed, *observed_read.version);
    if (cause == &cause::clock_drift) witness.explanation += " No injected skew accounts for that.";
  } else if (missed.purge.purged != nullptr) {
    witness.explanation =
        context.purges.explain_purge(missed.purge, observed_read.op->completion_time);
    witness.ops.push_back(missed.purge.purged->index);
  } else {
    explain_miss(context, *missed.proof, missed.propagating_read, *observed_read.op, witness);
  }
  if (observed_read.version != nullptr) witness.ops.push_back(observed_read.version->op->index);
  std::ranges::sort(witness.ops);
  witness.ops.erase(std::ranges::unique(witness.ops).begin(), witness.ops.end());
  return witness;
}

}  // namespace faultline
