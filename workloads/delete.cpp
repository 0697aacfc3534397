#include <algorithm>
#include <map>

#include "checker/cells/register.h"
#include "workloads/generators/recent_keys.h"
#include "workloads/tables/registers.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

// A key is written, deleted once after a random time, and read long afterwards. Many keys are live
// at once, so some are written before a fault and deleted during it.
//
// Some keys then get a write with a timestamp before their delete. It goes to a memtable while the
// tombstone may be in an SSTable, and compaction must keep the tombstone to shadow it.
class DeleteGenerator final : public OperationGenerator {
 public:
  using OperationGenerator::OperationGenerator;

  void generate_operation(const WorkerSession& /*session*/, PendingOperation& pending) override {
    if (!backdated_writes_.empty() && backdated_writes_.begin()->first <= now_) {
      fill_mutation(OperationFunction::write,
                    backdated_writes_.extract(backdated_writes_.begin()).mapped(), pending);
      pending.op.timestamp = pending.op.value;
    } else if (should_read() && !(live_keys_.empty() && deleted_keys_.empty())) {
      const bool reads_deleted_key =
          live_keys_.empty() || (!deleted_keys_.empty() && get_random().next_bool(3, 4));
      fill_read(reads_deleted_key ? deleted_keys_.pick_key(get_random()) : pick_live_key(),
                pending);
    } else if (!live_keys_.empty() && get_random().next_bool(1, 8)) {
      fill_mutation(OperationFunction::write, pick_live_key(), pending);
    } else if (get_random().next_bool(live_keys_.size(), 2 * get_options().active_key_count)) {
      fill_mutation(OperationFunction::remove, remove_random_item(live_keys_, get_random()),
                    pending);
      deleted_keys_.add_key(pending.op.key, get_random());
    } else {
      live_keys_.push_back(next_key_++);
      fill_mutation(OperationFunction::write, live_keys_.back(), pending);
    }
  }

  void on_operation_completed(const WorkerSession& /*session*/,
                              const PendingOperation& pending) override {
    const Operation& op = pending.op;
    now_ = op.completion_time;
    // Read the key again, to observe the effect of a later compaction.
    if (op.is_backdated()) deleted_keys_.add_key(op.key, get_random());
    if (op.function != OperationFunction::remove || !op.is_ok() || !get_random().next_bool(1, 4))
      return;
    // Schedule the write before any replica may purge the tombstone.
    const Duration max_delay = std::min<Duration>(get_options().gc_grace / 2, 20s);
    if (max_delay > 0s)
      backdated_writes_.emplace(now_ + get_random().next_between(0s, max_delay), op.key);
  }

  Key get_key_count() const override { return next_key_; }

 private:
  Key pick_live_key() {
    return live_keys_[draw_key_index(get_options().key_distribution, live_keys_.size(),
                                     get_random())];
  }

  Time now_{};
  std::multimap<Time, Key> backdated_writes_;  // keyed by due time
  Key next_key_ = 0;
  std::vector<Key> live_keys_;
  RecentKeys deleted_keys_{256};
};

}  // namespace

Workload make_delete_workload() {
  return {
      .name = "delete",
      .summary = "Each key is written, deleted once, and read long after",
      .defaults = {.key_count = 100},
      .create_table = make_register_table,
      .create_generator = make_generator<DeleteGenerator>,
      .checks = {check_registers, anomaly::list_plain_write_anomalies({&anomaly::resurrection})}};
}

}  // namespace faultline
