#include "checker/cells/register.h"

#include <algorithm>

#include "checker/cells/miss_collector.h"
#include "checker/cells/register_witness.h"

namespace faultline {
namespace {

// An operation that has ended and proves a version: an acknowledged write, or a read of it.
struct VersionProof {
  const Operation* op;
  const CellVersion* version;
  // Maximums over this proof and all earlier ones, which bound a backward scan.
  VersionRank highest_min_rank{};
  Index latest_start = 0;
};

Index get_end_index(const VersionProof& proof) { return proof.op->end_index; }

void push_proof(std::vector<VersionProof>& proofs, const Operation& op,
                const CellVersion& version) {
  const VersionProof before = proofs.empty() ? VersionProof{} : proofs.back();
  proofs.push_back({&op, &version, std::max(before.highest_min_rank, version.get_min_rank()),
                    std::max(before.latest_start, op.index)});
}

class RegisterChecker {
 public:
  explicit RegisterChecker(CheckContext& context)
      : context_(context),
        versions_(context),
        misses_(context.collector),
        read_misses_(context.collector) {}

  void check_key(KeyOperations operations) {
    versions_.load_operations(operations);
    acknowledged_.clear();
    completed_reads_.clear();
    pending_.clear();
    for (const auto* list : {&versions_.get_writes(), &versions_.get_deletes()}) {
      for (const CellVersion& version : *list) {
        if (version.op->is_ok()) pending_.push_back({version.op, &version});
      }
    }
    std::ranges::make_heap(pending_, std::greater(), get_end_index);
    for (const ObservedRead& observed_read : versions_.get_observed_reads()) {
      admit_completed_proofs(*observed_read.op);
      check_read(observed_read);
    }
  }

 private:
  void admit_completed_proofs(const Operation& read) {
    while (!pending_.empty() && get_end_index(pending_.front()) < read.index) {
      std::ranges::pop_heap(pending_, std::greater(), get_end_index);
      const VersionProof& proof = pending_.back();
      push_proof(proof.op->is_read() ? completed_reads_ : acknowledged_, *proof.op, *proof.version);
      pending_.pop_back();
    }
  }

  void check_read(const ObservedRead& observed_read) {
    misses_.clear();
    mark_tested_anomalies(*observed_read.op);
    const VersionRank observed_rank = observed_read.get_max_rank();
    highest_unmissable_read_ = nullptr;
    read_misses_.clear();
    for (auto read = completed_reads_.rbegin();
         read != completed_reads_.rend() && read->highest_min_rank > observed_rank; ++read) {
      compare_with_read(*read, observed_read);
    }
    for (auto write = acknowledged_.rbegin();
         write != acknowledged_.rend() && (write->highest_min_rank > observed_rank ||
                                           write->latest_start > observed_read.effective_by);
         ++write) {
      compare_with_write(*write->version, observed_read);
    }
    const bool is_fresh = misses_.get_misses().empty();
    for (const auto& miss : read_misses_.get_misses())
      misses_.add_miss(*miss.kind, miss.cause, miss.missed);
    for (const auto& miss : misses_.get_misses())
      report_miss(*miss.kind, miss.cause, miss.missed, observed_read);

    const CellVersion* proven = observed_read.is_empty()
                                    ? (is_fresh ? find_observed_delete(observed_read) : nullptr)
                                    : observed_read.version;
    if (proven == nullptr) return;
    pending_.push_back({observed_read.op, proven});
    std::ranges::push_heap(pending_, std::greater(), get_end_index);
  }

  void compare_with_write(const CellVersion& version, const ObservedRead& observed_read) {
    const Operation& write = *version.op;
    const bool has_higher_rank = version.get_min_rank() > observed_read.get_max_rank();
    const bool follows = write.index > observed_read.effective_by && !write.is_backdated();
    if (!(has_higher_rank || follows) || (observed_read.is_empty() && version.is_delete())) return;

    MissedVersion missed{.proof = &write, .version = &version, .timestamp = version.timestamp};
    const Cause* cause = nullptr;
    if (has_higher_rank || may_have_higher_rank(missed, *observed_read.version)) {
      cause = find_allowed_cause(missed, observed_read);
    }
    if (!has_higher_rank && cause == nullptr)
      cause = find_timestamp_cause(missed, *observed_read.version);
    if (has_higher_rank && cause != nullptr && highest_unmissable_read_ != nullptr &&
        highest_unmissable_read_->version->get_min_rank() >= version.get_min_rank()) {
      cause = nullptr;
      missed.purge = {};
      missed.propagating_read = highest_unmissable_read_->op;
    }

    const bool by_timestamps = is_timestamp_cause(cause);
    const Operation* purged = missed.purge.purged;
    if (version.is_delete() && !ReplicaModel::is_weak_level(cause)) {
      misses_.add_miss(anomaly::resurrection, cause, missed);
    } else if (purged != nullptr && purged->is_ok() &&
               purged->end_index < observed_read.op->index) {
      return;  // part of that delete's resurrection
    } else if (observed_read.op->is_final && (follows || observed_read.version == nullptr ||
                                              observed_read.version->op->end_index < write.index)) {
      report_miss(anomaly::lost_write, cause, missed, observed_read);
    } else {
      const AnomalyKind& kind = context_.classify_stale_read(write, *observed_read.op);
      misses_.add_miss(
          by_timestamps && &kind == &anomaly::cross_dc_gap ? anomaly::stale_read : kind, cause,
          missed);
    }
  }

  void compare_with_read(const VersionProof& earlier, const ObservedRead& observed_read) {
    if (earlier.version->get_min_rank() <= observed_read.get_max_rank()) return;
    if (observed_read.is_empty() && earlier.version->is_delete()) return;
    MissedVersion missed{earlier.op, earlier.version};
    const Cause* cause = find_allowed_cause(missed, observed_read);
    read_misses_.add_miss(anomaly::non_monotonic_read, cause, missed);
    if (cause == nullptr &&
        (highest_unmissable_read_ == nullptr ||
         highest_unmissable_read_->version->get_min_rank() < earlier.version->get_min_rank())) {
      highest_unmissable_read_ = &earlier;
    }
  }

  // Whether the missed write can have the higher timestamp. Narrows `missed.timestamp`.
  bool may_have_higher_rank(MissedVersion& missed, const CellVersion& returned) {
    if (missed.version->get_max_rank() <= returned.get_min_rank()) return false;
    if (missed.timestamp.is_exact()) return true;
    const Timestamp bound = context_.coordinator_timestamps.find_upper_bound(*missed.proof);
    if (bound >= returned.timestamp.min || bound < missed.timestamp.min) return true;
    missed.timestamp.max = bound;
    return false;
  }

  // Returns the cause that allows the read to miss a version with a higher rank, or nullptr.
  const Cause* find_allowed_cause(MissedVersion& missed, const ObservedRead& observed_read) {
    if (const Cause* cause =
            context_.replicas.find_allowed_cause(*missed.proof, *observed_read.op)) {
      return cause;
    }
    if (observed_read.is_empty()) return nullptr;
    missed.purge = find_purge_evidence(*missed.version, observed_read);
    return missed.purge.gap == ResurrectionReason::none ? nullptr : &cause::gc_grace_passed;
  }

  // The missed version is gone only if it is a purged tombstone, or was purged under one.
  PurgeEvidence find_purge_evidence(const CellVersion& missed, const ObservedRead& observed_read) {
    const Operation& read = *observed_read.op;
    const Operation* purged = nullptr;
    std::vector<const Operation*> deletes;
    for (const CellVersion& remove : versions_.get_deletes()) {
      if (remove.op->index > read.end_index ||
          remove.get_max_rank() < observed_read.version->get_min_rank())
        continue;
      deletes.push_back(remove.op);
      if (purged == nullptr && remove.get_max_rank() >= missed.get_min_rank() &&
          context_.tombstones.may_be_purged(*remove.op, read.completion_time)) {
        purged = remove.op;
      }
    }
    if (purged == nullptr) return {};
    std::vector<const Operation*> newer_proofs;
    for (const auto* proofs : {&acknowledged_, &completed_reads_}) {
      for (const VersionProof& proof : *proofs) {
        if (proof.version->get_min_rank() > observed_read.get_max_rank())
          newer_proofs.push_back(proof.op);
      }
    }
    const ResurrectionReason gap = context_.purges
                                       .find_evidence({*observed_read.version->op, deletes,
                                                       newer_proofs, read.completion_time})
                                       .gap;
    return {gap, gap == ResurrectionReason::none ? nullptr : purged};
  }

  // Returns the cause that allows `winner` to outrank a write that began after it had taken effect.
  const Cause* find_timestamp_cause(const MissedVersion& loser, const CellVersion& winner) const {
    const TestMetadata& setup = context_.history.setup;
    if (setup.existing_cluster && setup.server_timestamps &&
        needs_drift(*loser.proof, *winner.op)) {
      return &cause::clock_drift;
    }
    const Timestamp resolution =
        setup.server_timestamps ? to_micros(2ms + 2 * setup.clock_uncertainty) : 0;
    return winner.timestamp.max - loser.timestamp.min <= resolution ? &cause::timestamp_tie
                                                                    : &cause::clock_skew;
  }

  // Whether the two writes can be misordered only by a clock offset beyond the injected one.
  bool needs_drift(const Operation& loser, const Operation& winner) const {
    const ClockModel& clocks = context_.clocks;
    const Timestamp highest =
        clocks
            .get_timestamp_bounds(
                winner, winner.is_ok() ? std::min(winner.completion_time, loser.invocation_time)
                                       : loser.invocation_time)
            .max;
    const Timestamp lowest = clocks.get_timestamp_bounds(loser, loser.completion_time).min;
    // Both bounds already include the clock offsets that were measured at discovery.
    return highest - lowest < to_micros(2 * context_.history.setup.clock_uncertainty - 1ms);
  }

  // The delete that an empty read proves, or null. Such a read may have queried replicas that never
  // had a value. It has observed a delete only if it could not miss a value that was acknowledged
  // or read, and then at least the lowest-ranked delete that had been invoked.
  const CellVersion* find_observed_delete(const ObservedRead& observed_read) {
    if (observed_read.version == nullptr || observed_read.op->is_final) return nullptr;
    const auto has_unmissable_value = [&](const std::vector<VersionProof>& proofs) {
      const auto value =
          std::find_if(proofs.rbegin(), proofs.rend(),
                       [](const VersionProof& proof) { return !proof.version->is_delete(); });
      return value != proofs.rend() &&
             value->version->get_min_rank() < observed_read.get_max_rank() &&
             context_.replicas.find_allowed_cause(*value->op, *observed_read.op) == nullptr;
    };
    if (!has_unmissable_value(acknowledged_) && !has_unmissable_value(completed_reads_))
      return nullptr;
    const CellVersion* lowest = observed_read.version;
    for (const CellVersion& remove : versions_.get_deletes()) {
      if (remove.op->index < observed_read.op->end_index &&
          remove.get_min_rank() < lowest->get_min_rank())
        lowest = &remove;
    }
    return lowest;
  }

  void mark_tested_anomalies(const Operation& read) {
    AnomalyCollector& collector = context_.collector;
    if (!completed_reads_.empty()) collector.mark_tested(anomaly::non_monotonic_read);
    if (acknowledged_.empty()) return;
    const Operation& last = *acknowledged_.back().op;
    context_.record_read_after_write(last, read);
    if (last.function == OperationFunction::remove && !collector.is_tested(anomaly::resurrection) &&
        context_.tombstones.is_past_gc_grace(last, read.invocation_time)) {
      collector.mark_tested(anomaly::resurrection);
    }
  }

  void report_miss(const AnomalyKind& kind, const Cause* cause, const MissedVersion& missed,
                   const ObservedRead& observed_read) {
    AnomalyOccurrence occurrence{.kind = kind,
                                 .cause = cause,
                                 .key = observed_read.op->key,
                                 .time = observed_read.op->invocation_time};
    if (&kind == &anomaly::stale_read || kind.special_case_of == &anomaly::stale_read) {
      occurrence.duration = observed_read.op->invocation_time - missed.proof->completion_time;
    }
    context_.collector.add_anomaly(occurrence, [&] {
      return make_register_witness(context_, kind, cause, missed, observed_read);
    });
  }

  CheckContext& context_;
  CellVersions versions_;
  // A heap of proofs that complete after the current read's invocation.
  std::vector<VersionProof> pending_;
  std::vector<VersionProof> acknowledged_;     // writes and deletes, in completion order
  std::vector<VersionProof> completed_reads_;  // in completion order
  // State of the current read.
  MissCollector<MissedVersion> misses_;
  MissCollector<MissedVersion> read_misses_;
  // Of the earlier reads that the current one may not miss.
  const VersionProof* highest_unmissable_read_ = nullptr;
};

}  // namespace

void check_register(CheckContext& context, KeyOperations operations) {
  RegisterChecker(context).check_key(operations);
}

void check_registers(CheckContext& context) {
  RegisterChecker checker(context);
  context.for_each_key([&](KeyOperations operations) { checker.check_key(operations); });
}

}  // namespace faultline
