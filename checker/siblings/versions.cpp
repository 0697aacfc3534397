#include "checker/siblings/versions.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "checker/cells/miss_collector.h"
#include "checker/siblings/cart.h"
#include "checker/siblings/measures.h"
#include "checker/siblings/quorums.h"

namespace faultline::kv {
namespace {

// Timestamps this close may be in either order though the clocks agree.
constexpr Timestamp resolution = 3000;

// Returns the anomaly kind of `write` losing to a concurrent write by timestamp, or null.
using OverwriteClassifier = const AnomalyKind* (*)(const VersionedWrite& write);

class VersionChecker {
 public:
  VersionChecker(CheckContext& context, const QuorumOverlapModel& quorums,
                 const CausalHistory& causal_history, OverwriteClassifier classify_overwrite)
      : context_(context),
        quorums_(quorums),
        causal_history_(causal_history),
        writes_(causal_history.writes),
        classify_overwrite_(classify_overwrite),
        misses_(context.collector) {}

  void check_read(const SiblingRead& observed_read) {
    misses_.clear();
    const Timestamp max_timestamp = compute_max_timestamp(observed_read);
    for (std::size_t index = 0; index < writes_.size(); ++index) {
      const VersionedWrite& write = writes_[index];
      if (write.op->index > observed_read.op->index) break;
      const bool is_acknowledged =
          write.op->is_ok() && write.op->end_index < observed_read.op->index;
      const bool was_read =
          write.first_reader != nullptr && write.first_reader->end_index < observed_read.op->index;
      if (is_acknowledged) mark_tested_anomalies(write, observed_read);
      if (was_read) context_.collector.mark_tested(anomaly::non_monotonic_read);
      if (observed_read.observed.contains(index) || !(is_acknowledged || was_read)) continue;
      if (max_timestamp != no_value &&
          get_timestamp_bounds(write, observed_read).min <= max_timestamp) {
        if (is_acknowledged) check_overwritten_write(write, observed_read, max_timestamp);
      } else if (is_acknowledged) {
        record_miss(
            write, observed_read,
            quorums_.justify_miss(*write.op, *observed_read.op, observed_read.siblings.empty()));
      } else {
        misses_.add_miss(anomaly::non_monotonic_read, &cause::background_read_repair,
                         {&write,
                          "That write was not acknowledged, so it need be on only one replica; "
                          "and the first read did not wait for its repair."});
      }
    }
    for (const auto& record : misses_.get_misses())
      report_miss(*record.kind, record.cause, record.missed, observed_read);
  }

 private:
  struct MissedWrite {
    const VersionedWrite* write;
    std::string explanation;
  };

  void mark_tested_anomalies(const VersionedWrite& write, const SiblingRead& observed_read) {
    context_.record_read_after_write(*write.op, *observed_read.op);
    if (write.parents.empty()) return;
    context_.collector.mark_tested(anomaly::sibling_explosion);
    if (observed_read.op->is_final) context_.collector.mark_tested(anomaly::lost_update);
  }

  // A node assigns the timestamp when it receives the request, so before any acknowledgement or
  // read of the write.
  TimestampBounds get_timestamp_bounds(const VersionedWrite& write,
                                       const SiblingRead& observed_read) const {
    const Operation& op = *write.op;
    if (op.timestamp != no_value) return {op.timestamp, op.timestamp};
    Time until = op.is_ok() ? op.completion_time : observed_read.op->completion_time;
    if (write.first_reader != nullptr) until = std::min(until, write.first_reader->completion_time);
    return context_.clocks.get_readings(op.node, op.invocation_time,
                                        std::max(op.invocation_time, until));
  }

  // If conflicts are resolved by timestamp: the highest timestamp that can have hidden a write from
  // `observed_read`. With version vectors, a writer that read only the winner also replaces the
  // hidden versions, so the bound is a fixed point over ancestors.
  Timestamp compute_max_timestamp(const SiblingRead& observed_read) const {
    if (quorums_.get_rules().should_keep_siblings() || observed_read.siblings.empty())
      return no_value;
    Timestamp max_timestamp =
        get_timestamp_bounds(writes_[observed_read.siblings.front()], observed_read).max;
    if (quorums_.get_rules().versioning == VersioningScheme::lww) return max_timestamp;
    for (Timestamp before = no_value; before != max_timestamp;) {
      before = max_timestamp;
      WriteBitset reached = observed_read.replaced;
      for (const VersionedWrite& write : writes_) {
        if (write.op->outcome != Outcome::fail && write.op->index < observed_read.op->end_index &&
            get_timestamp_bounds(write, observed_read).min <= max_timestamp) {
          reached.add_writes(write.ancestors);
        }
      }
      for (std::size_t index = 0; index < writes_.size(); ++index) {
        if (reached.contains(index))
          max_timestamp =
              std::max(max_timestamp, get_timestamp_bounds(writes_[index], observed_read).max);
      }
    }
    return max_timestamp;
  }

  void check_overwritten_write(const VersionedWrite& write, const SiblingRead& observed_read,
                               Timestamp max_timestamp) {
    const VersionedWrite& winner = writes_[observed_read.siblings.front()];
    if (winner.op->is_ok() && winner.op->end_index < write.op->index) {
      const Timestamp lead = max_timestamp - get_timestamp_bounds(write, observed_read).min;
      record_miss(write, observed_read,
                  {lead <= resolution ? &cause::timestamp_tie : &cause::clock_skew,
                   fmt::format("Op {} took effect before op {} began, but by the clocks it can be "
                               "the later one by up to {}, and the higher timestamp wins.",
                               winner.op->index, write.op->index,
                               format_duration(std::chrono::microseconds(lead)))});
      return;
    }
    const AnomalyKind* kind = observed_read.op->is_final ? classify_overwrite_(write) : nullptr;
    if (kind == nullptr) return;
    report_miss(
        *kind, &cause::last_write_wins,
        {&write,
         fmt::format(
             "Only the highest timestamp is kept, so {} overwrote it without having read it.",
             format_kv_operation(winner))},
        observed_read);
  }

  void record_miss(const VersionedWrite& write, const SiblingRead& observed_read,
                   QuorumOverlapModel::MissJustification justification) {
    if (observed_read.op->is_final) {
      report_miss(anomaly::lost_write, justification.cause, {&write, justification.explanation},
                  observed_read);
      return;
    }
    misses_.add_miss(context_.classify_stale_read(*write.op, *observed_read.op),
                     justification.cause, {&write, std::move(justification.explanation)});
  }

  void report_miss(const AnomalyKind& kind, const Cause* cause, const MissedWrite& missed,
                   const SiblingRead& observed_read) {
    const VersionedWrite& write = *missed.write;
    const Operation& read = *observed_read.op;
    const bool is_non_monotonic = &kind == &anomaly::non_monotonic_read;
    const Operation& proof = is_non_monotonic ? *write.first_reader : *write.op;
    AnomalyOccurrence occurrence{
        .kind = kind, .cause = cause, .key = read.key, .time = read.invocation_time};
    if (!read.is_final && !is_non_monotonic)
      occurrence.duration = read.invocation_time - proof.completion_time;
    context_.collector.add_anomaly(occurrence, [&] {
      Witness witness{
          {write.op->index, read.index},
          fmt::format("On {}, {} was {}; {} later {}{}.", format_key(read.key),
                      format_kv_operation(write),
                      is_non_monotonic ? fmt::format("read by op {}", proof.index) : "acknowledged",
                      format_duration(read.invocation_time - proof.completion_time),
                      format_kv_operation(causal_history_, observed_read),
                      observed_read.siblings.empty() ? "" : ", whose writers had not seen it"),
          missed.explanation};
      if (is_non_monotonic) witness.ops.push_back(proof.index);
      if (observed_read.siblings.size() == 1)
        witness.ops.push_back(writes_[observed_read.siblings[0]].op->index);
      std::ranges::sort(witness.ops);
      return witness;
    });
  }

  CheckContext& context_;
  const QuorumOverlapModel& quorums_;
  const CausalHistory& causal_history_;
  const std::vector<VersionedWrite>& writes_;
  OverwriteClassifier classify_overwrite_;
  MissCollector<MissedWrite> misses_;
};

// A key's read with the most siblings, of those that return a version beside its descendant.
struct SiblingExplosion {
  std::size_t sibling_count;
  Key key;
  Witness witness;
};

std::optional<SiblingExplosion> find_worst_explosion(const CausalHistory& causal_history) {
  std::optional<SiblingExplosion> worst;
  for (const SiblingRead& observed_read : causal_history.reads) {
    const auto is_replaced = [&](std::size_t index) {
      return observed_read.replaced.contains(index);
    };
    const auto old = std::ranges::find_if(observed_read.siblings, is_replaced);
    if (old == observed_read.siblings.end() ||
        (worst && worst->sibling_count >= observed_read.siblings.size()))
      continue;
    const VersionedWrite& descendant =
        causal_history.writes[*std::ranges::find_if(observed_read.siblings, [&](std::size_t index) {
          return causal_history.writes[index].ancestors.contains(*old);
        })];
    worst = {
        observed_read.siblings.size(),
        observed_read.op->key,
        {{causal_history.writes[*old].op->index, descendant.op->index, observed_read.op->index},
         fmt::format(
             "On {}, {}, of which {} had been replaced: {} builds on {}.",
             format_key(observed_read.op->key), format_kv_operation(causal_history, observed_read),
             std::ranges::count_if(observed_read.siblings, is_replaced),
             format_kv_operation(descendant), format_kv_operation(causal_history.writes[*old]))}};
  }
  return worst;
}

void report_explosions(std::vector<SiblingExplosion>& explosions, const StoreConfig& rules,
                       AnomalyCollector& collector) {
  std::ranges::stable_sort(explosions, std::greater(), &SiblingExplosion::sibling_count);
  const bool is_undotted = rules.should_keep_siblings() && rules.versioning == VersioningScheme::vv;
  for (SiblingExplosion& explosion : explosions) {
    explosion.witness.explanation =
        is_undotted
            ? "One version vector covers all the siblings. Unless a writer has seen them "
              "all, it cannot tell which to drop, and keeps every one."
            : "A write replaces exactly the versions that its writer saw, so nothing allows "
              "this.";
    collector.add_anomaly({anomaly::sibling_explosion,
                           is_undotted ? &cause::undotted_versions : nullptr, explosion.key},
                          [&] { return explosion.witness; });
  }
}

void check_versions(CheckContext& context, OverwriteClassifier classify_overwrite,
                    void (*extra_check)(CheckContext&, const CausalHistory&) = nullptr) {
  const QuorumOverlapModel quorums(context.history);
  std::vector<SiblingExplosion> explosions;
  std::size_t max_sibling_count = 0;
  context.for_each_key([&](KeyOperations operations) {
    const CausalHistory causal_history(context, operations);
    VersionChecker checker(context, quorums, causal_history, classify_overwrite);
    for (const SiblingRead& observed_read : causal_history.reads) {
      checker.check_read(observed_read);
      max_sibling_count = std::max(max_sibling_count, observed_read.siblings.size());
    }
    if (auto explosion = find_worst_explosion(causal_history))
      explosions.push_back(std::move(*explosion));
    if (extra_check != nullptr) extra_check(context, causal_history);
  });
  report_explosions(explosions, quorums.get_rules(), context.collector);
  context.collector.set_measure("most-siblings", static_cast<double>(max_sibling_count));
  measure_availability(context.history, context.collector);
}

}  // namespace

void check_overwrites(CheckContext& context) {
  check_versions(context, [](const VersionedWrite&) -> const AnomalyKind* { return nullptr; });
}

void check_updates(CheckContext& context) {
  check_versions(context, [](const VersionedWrite&) { return &anomaly::lost_update; });
}

void check_carts(CheckContext& context) {
  const OverwriteClassifier classify_overwrite = [](const VersionedWrite& write) {
    return write.op->function == OperationFunction::add ? &anomaly::lost_write
                                                        : &anomaly::lost_update;
  };
  check_versions(context, classify_overwrite, check_cart_items);
}

}  // namespace faultline::kv
