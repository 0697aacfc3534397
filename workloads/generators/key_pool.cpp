#include "workloads/generators/key_pool.h"

#include <algorithm>

namespace faultline {

KeyPool::KeyPool(const WorkloadOptions& options, Random random, int max_writes)
    : random_(random),
      distribution_(options.key_distribution),
      max_writes_(max_writes),
      slots_(options.active_key_count) {}

Key KeyPool::pick_write_key() {
  KeySlot& slot = pick_slot();
  if (slot.remaining_writes == 0) assign_new_key(slot);
  --slot.remaining_writes;
  ++slot.write_count;
  return slot.key;
}

void KeyPool::retire_key(Key key) {
  const auto slot = std::ranges::find(slots_, key, &KeySlot::key);
  if (slot != slots_.end()) slot->remaining_writes = 0;
}

Key KeyPool::pick_read_key() {
  const std::uint64_t draw = random_.next_below(10);
  if (draw == 0 && !retired_.empty()) return retired_.pick_key(random_);
  if (draw <= 2 && !indeterminate_.empty()) return indeterminate_.pick_key(random_);
  KeySlot& slot = pick_slot();
  if (slot.remaining_reads == 0) assign_new_key(slot);
  --slot.remaining_reads;
  return slot.key;
}

// Reuses the previous slot with probability 1/2, so that operations race at any key count.
KeyPool::KeySlot& KeyPool::pick_slot() {
  if (random_.next_bool(1, 2)) last_slot_ = draw_key_index(distribution_, slots_.size(), random_);
  return slots_[last_slot_];
}

void KeyPool::assign_new_key(KeySlot& slot) {
  if (slot.key != no_key) retired_.add_key(slot.key, random_);
  const int write_limit =
      random_.next_bool(1, 3) ? random_.next_between(1, 3) : random_.next_between(4, max_writes_);
  constexpr int max_reads_per_key = 256;
  slot = {
      .key = next_key_++, .remaining_writes = write_limit, .remaining_reads = max_reads_per_key};
}

}  // namespace faultline
