#include "checker/cells/counter.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/errors.h"
#include "checker/cells/miss_collector.h"
#include "checker/evidence/witness_format.h"

namespace faultline {
namespace {

// One decimal digit of a counter, which belongs to a single update.
struct CounterDigit {
  const Operation* update = nullptr;
  std::vector<const Operation*> observers;  // reads that counted it, in invocation order
};

using DigitValues = std::array<int, max_counter_updates>;

struct MissedUpdate {
  const Operation* proof;  // the update, or an earlier read that counted it
  const Operation* update;
  const Operation* propagating_read =
      nullptr;                            // for the update: an earlier read that may not be missed
  const NodeLoss* leader_loss = nullptr;  // if that is the cause
};

class CounterChecker {
 public:
  CounterChecker(CheckContext& context, KeyOperations operations)
      : context_(context), history_(context.history), misses_(context.collector) {
    for (const Operation* op : operations) {
      if (!op->is_read()) get_update_digit(*op).update = op;
    }
  }

  void check_read(const Operation& read) {
    context_.collector.mark_tested(anomaly::phantom);
    DigitValues digits{};
    if (!split_into_digits(read, digits) || !check_excess(read, digits)) return;
    misses_.clear();
    for (std::size_t remaining = counter_digits_.size(); remaining > 0; --remaining) {
      const std::size_t index = remaining - 1;
      if (counter_digits_[index].update != nullptr)
        check_update(counter_digits_[index], digits, digits[index] > 0, read);
    }
    for (const auto& miss : misses_.get_misses())
      report_miss(*miss.kind, miss.cause, miss.missed, read);
  }

 private:
  CounterDigit& get_update_digit(const Operation& update) {
    std::int64_t magnitude = 1;
    for (CounterDigit& digit : counter_digits_) {
      if ((update.value == magnitude || update.value == -magnitude) && digit.update == nullptr)
        return digit;
      magnitude *= 10;
    }
    throw InputError(
        fmt::format("operation {} must add a power of ten that no other update of {} adds",
                    update.index, format_key(update.key)));
  }

  // Returns false, and reports a phantom, if no combination of updates adds up to `read.value`.
  bool split_into_digits(const Operation& read, DigitValues& digits) {
    std::int64_t remainder = read.value == no_value ? 0 : read.value;
    for (std::size_t index = 0; index < counter_digits_.size(); ++index) {
      const Operation* update = counter_digits_[index].update;
      const int sign = update != nullptr && update->value < 0 ? -1 : 1;
      digits[index] = static_cast<int>((sign * (remainder % 10) + 10) % 10);
      if (digits[index] != 0 && update == nullptr) {
        remainder = 1;
        break;
      }
      remainder =
          remainder / 10 + (remainder % 10 - static_cast<std::int64_t>(sign) * digits[index]) / 10;
    }
    if (remainder == 0) return true;
    context_.collector.add_anomaly({anomaly::phantom, nullptr, read.key}, [&] {
      return Witness{
          {read.index},
          fmt::format("On {}, {} returned {}, which its updates cannot add up to.",
                      format_key(read.key), format_operation(history_, read), read.value)};
    });
    return false;
  }

  // Reports overcounting, which has no allowed cause: no client or node retries an update.
  bool check_excess(const Operation& read, const DigitValues& digits) {
    for (std::size_t index = 0; index < counter_digits_.size(); ++index) {
      if (digits[index] == 0) continue;
      const Operation& update = *counter_digits_[index].update;
      const bool has_failed = update.outcome == Outcome::fail;
      if (digits[index] == 1 && !has_failed && update.index < read.end_index) continue;
      context_.collector.add_anomaly({anomaly::counter_drift, nullptr, read.key}, [&] {
        std::string qualifier =
            has_failed ? "although that definitely failed" : "although that began only later";
        if (digits[index] > 1) qualifier = fmt::format("{} times", digits[index]);
        return Witness{{update.index, read.index},
                       fmt::format("On {}, {} returned {}, which counts {} {}.",
                                   format_key(read.key), format_operation(history_, read),
                                   read.value, format_operation(history_, update), qualifier),
                       "Each update of a key has its own decimal digit, and was sent once."};
      });
      return false;
    }
    return true;
  }

  void check_update(CounterDigit& digit, const DigitValues& digits, bool is_counted,
                    const Operation& read) {
    const Operation& update = *digit.update;
    const bool must_be_visible = update.is_ok() && update.end_index < read.index;
    if (must_be_visible) context_.collector.mark_tested(anomaly::counter_drift);
    if (!digit.observers.empty()) context_.collector.mark_tested(anomaly::non_monotonic_read);
    if (is_counted) {
      digit.observers.push_back(&read);
      return;
    }
    if (!must_be_visible && digit.observers.empty()) return;

    const NodeLoss* leader_loss = find_leader_loss(digit, digits, read);
    const auto find_allowed_cause = [&](MissedUpdate& missed) {
      const Cause* cause =
          context_.replicas.find_allowed_cause(*missed.proof, read, ReplicatedStateKind::counter);
      if (cause != nullptr || leader_loss == nullptr) return cause;
      missed.leader_loss = leader_loss;
      return leader_loss->get_cause();
    };
    MissedUpdate missed_update{&update, &update};
    const Cause* update_cause = must_be_visible ? find_allowed_cause(missed_update) : nullptr;
    for (const Operation* earlier : digit.observers) {
      if (earlier->end_index > read.index) continue;
      MissedUpdate missed{earlier, &update};
      const Cause* cause = find_allowed_cause(missed);
      misses_.add_miss(anomaly::non_monotonic_read, cause, missed);
      if (cause == nullptr && update_cause != nullptr) {
        update_cause = nullptr;
        missed_update.propagating_read = earlier;
      }
    }
    if (must_be_visible) misses_.add_miss(anomaly::counter_drift, update_cause, missed_update);
  }

  // An upper bound for when the leader applied `digit.update`, if it did before `read` completed.
  static Time compute_applied_by(const CounterDigit& digit, const Operation& read) {
    Time applied_by = digit.update->is_ok() ? digit.update->completion_time : read.completion_time;
    for (const Operation* earlier : digit.observers) {
      applied_by = std::min(applied_by, earlier->completion_time);
    }
    return applied_by;
  }

  // The losses that can have removed `digit.update` from its leader's shard. A wiped node is
  // excluded: it has a new counter ID, and so starts a new shard.
  std::vector<const NodeLoss*> find_shard_losses(const CounterDigit& digit, const Operation& read) {
    const Operation& update = *digit.update;
    std::vector<const NodeLoss*> losses = context_.replicas.find_replica_losses(
        read.key, {update.invocation_time, compute_applied_by(digit, read), read.completion_time});
    std::erase_if(losses, [](const NodeLoss* loss) { return loss->action->name == action::wipe; });
    return losses;
  }

  // A leader that lost part of its shard continues from a lower count. Of the two versions of the
  // shard, the one with the higher clock replaces the other on every replica. That is the new one,
  // unless a clock moved backwards.
  const NodeLoss* find_leader_loss(const CounterDigit& missed, const DigitValues& digits,
                                   const Operation& read) {
    const auto may_follow = [&](const CounterDigit& digit, const NodeLoss& loss) {
      return compute_applied_by(digit, read) >= loss.action->start_time;
    };
    for (const NodeLoss* loss : find_shard_losses(missed, read)) {
      for (std::size_t index = 0; index < counter_digits_.size(); ++index) {
        if (digits[index] > 0 && may_follow(counter_digits_[index], *loss)) return loss;
      }
    }
    const ClockModel& clocks = context_.clocks;
    if (clocks.get_max_disagreement() == 0s) return nullptr;
    for (const CounterDigit& other : counter_digits_) {
      if (&other == &missed || other.update == nullptr) continue;
      for (const NodeLoss* loss : find_shard_losses(other, read)) {
        const Time led_from = std::max(loss->action->end_time, missed.update->invocation_time);
        if (may_follow(missed, *loss) && led_from <= read.completion_time &&
            clocks.get_lowest_reading(led_from, read.completion_time) <
                clocks.get_highest_reading(loss->action->start_time)) {
          return loss;
        }
      }
    }
    return nullptr;
  }

  void report_miss(const AnomalyKind& kind, const Cause* cause, const MissedUpdate& missed,
                   const Operation& read) {
    context_.collector.add_anomaly({kind, cause, read.key}, [&] {
      const Operation& proof = *missed.proof;
      Witness witness{
          {missed.update->index, read.index},
          fmt::format("On {}, {} {}; {} later {} returned {}, which does not count it.",
                      format_key(read.key), format_operation(history_, proof),
                      proof.is_read() ? fmt::format("returned {}, which counts the add of {}",
                                                    proof.value, missed.update->value)
                                      : "was acknowledged",
                      format_duration(read.invocation_time - proof.completion_time),
                      format_operation(history_, read), format_value(read.value))};
      if (missed.leader_loss == nullptr) {
        explain_miss(context_, proof, missed.propagating_read, read, witness,
                     ReplicatedStateKind::counter);
      } else {
        witness.explanation = fmt::format(
            "{}. If it led updates of this key before and after that, one of its two shards "
            "replaces the other on every replica.",
            format_loss(*missed.leader_loss));
      }
      if (proof.is_read()) witness.ops.insert(witness.ops.begin() + 1, proof.index);
      return witness;
    });
  }

  CheckContext& context_;
  const History& history_;
  std::array<CounterDigit, max_counter_updates> counter_digits_;
  MissCollector<MissedUpdate> misses_;
};

}  // namespace

void check_counters(CheckContext& context) {
  context.for_each_key([&](KeyOperations operations) {
    CounterChecker checker(context, operations);
    for (const Operation* op : operations) {
      if (op->is_read() && op->is_ok()) checker.check_read(*op);
    }
  });
}

}  // namespace faultline
