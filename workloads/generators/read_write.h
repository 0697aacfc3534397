#pragma once

#include "workloads/generator.h"
#include "workloads/generators/indeterminate_writes.h"
#include "workloads/generators/key_pool.h"

namespace faultline {

// Mixes reads with one type of mutation, on the keys of a `KeyPool`.
class ReadWriteGenerator : public OperationGenerator {
 public:
  ReadWriteGenerator(const WorkloadOptions& options, Random random_source,
                     OperationFunction mutation)
      : OperationGenerator(options, random_source),
        mutation_(mutation),
        keys_(options, get_random().fork_generator()) {}

  void generate_operation(const WorkerSession& session, PendingOperation& pending) override {
    const bool has_reads = get_options().reads_per_million > 0;
    if (const auto key = has_reads ? indeterminate_.take_read(session) : std::nullopt) {
      fill_read(*key, pending);
    } else if (should_read() || !may_write(session)) {
      fill_read(choose_key_to_read(), pending);
    } else if (indeterminate_.has_timed_out(session) && get_random().next_bool(2, 3)) {
      // On a shared key, the other side of a partition would overwrite it before any read saw it.
      fill_mutation(mutation_, keys_.add_single_write_key(), pending);
    } else {
      fill_mutation(mutation_, keys_.pick_write_key(), pending);
    }
  }

  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override {
    indeterminate_.observe_operation(session, pending);
    if (pending.op.outcome == Outcome::info) keys_.mark_indeterminate(pending.op.key);
  }

  Key get_key_count() const override { return keys_.get_key_count(); }

 private:
  virtual bool may_write(const WorkerSession& /*session*/) const { return true; }

  // Avoids keys with a pending read-back, because any read may repair them.
  Key choose_key_to_read() {
    Key key = keys_.pick_read_key();
    for (int draw_count = 1; draw_count < 4 && indeterminate_.is_read_back_pending(key);
         ++draw_count) {
      key = keys_.pick_read_key();
    }
    return key;
  }

  OperationFunction mutation_;
  KeyPool keys_;
  IndeterminateWriteTracker indeterminate_;
};

}  // namespace faultline
