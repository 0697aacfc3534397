#pragma once

#include <vector>

#include "workloads/generator.h"
#include "workloads/generators/recent_keys.h"

namespace faultline {

// The active keys. Overwrites erase evidence, so each key is retired after a few writes, and later
// reads and final reads check its last state.
class KeyPool {
 public:
  KeyPool(const WorkloadOptions& options, Random random, int max_writes = 32);

  // Returns a new key that is already retired.
  Key add_single_write_key() {
    retired_.add_key(next_key_, random_);
    return next_key_++;
  }
  Key pick_write_key();
  // The number of earlier writes to the key that `pick_write_key` last returned.
  int get_previous_write_count() const { return slots_[last_slot_].write_count - 1; }
  // Excludes `key` from further writes.
  void retire_key(Key key);
  // Usually returns an active key; sometimes a retired key, or one with an indeterminate write.
  Key pick_read_key();
  // Records that `key` has an indeterminate write, which may be on only some replicas.
  void mark_indeterminate(Key key) { indeterminate_.add_key(key, random_); }

  Key get_key_count() const { return next_key_; }

 private:
  static constexpr Key no_key = UINT32_MAX;
  struct KeySlot {
    Key key = no_key;
    int write_count = 0;
    int remaining_writes = 0;
    int remaining_reads = 0;
  };

  KeySlot& pick_slot();
  void assign_new_key(KeySlot& slot);

  Random random_;
  KeyDistribution distribution_;
  int max_writes_;
  Key next_key_ = 0;
  std::vector<KeySlot> slots_;
  std::size_t last_slot_ = 0;
  RecentKeys retired_{64};
  RecentKeys indeterminate_{16};
};

}  // namespace faultline
