#include "workloads/generators/serial.h"

#include <algorithm>

namespace faultline {

SerialGenerator::SerialGenerator(const WorkloadOptions& options, Random random_source)
    : OperationGenerator(options, random_source),
      keys_(options, get_random().fork_generator()),
      keys_per_pool_key_(is_local(options.serial_level) ? 2 : 1) {}

void SerialGenerator::generate_operation(const WorkerSession& session, PendingOperation& pending) {
  if (try_read_indeterminate_key(session, pending)) {
    customize_read(pending);
    return;
  }
  if (should_read()) {
    fill_read(map_pool_key(session, keys_.pick_read_key()), pending);
    customize_read(pending);
    return;
  }
  pending.op.key = map_pool_key(session, keys_.pick_write_key());
  pending.op.level = get_options().write_level;
  pending.op.serial = get_options().serial_level;
  customize_write(pending);
}

void SerialGenerator::on_operation_completed(const WorkerSession& session,
                                             const PendingOperation& pending) {
  constexpr std::size_t max_indeterminate_keys = 4;
  if (pending.op.outcome != Outcome::info) return;
  keys_.mark_indeterminate(pending.op.key / keys_per_pool_key_);
  if (indeterminate_keys_.size() == max_indeterminate_keys || get_random().next_bool(1, 4)) return;
  keys_.retire_key(pending.op.key / keys_per_pool_key_);
  indeterminate_keys_.push_back(
      {pending.op.key, session.node, static_cast<int>(get_random().next_between(2, 5))});
}

Key SerialGenerator::get_key_count() const { return keys_.get_key_count() * keys_per_pool_key_; }

void SerialGenerator::customize_final_read(int /*round*/, PendingOperation& pending) const {
  pending.op.level = get_options().serial_level;
}

bool SerialGenerator::try_read_indeterminate_key(const WorkerSession& session,
                                                 PendingOperation& pending) {
  const auto indeterminate =
      std::ranges::find_if(indeterminate_keys_, [&](const IndeterminateKey& candidate) {
        return candidate.last_node != session.node &&
               map_pool_key(session, candidate.key / keys_per_pool_key_) == candidate.key;
      });
  if (indeterminate == indeterminate_keys_.end() || get_random().next_bool(1, 2)) return false;
  fill_read(indeterminate->key, pending);
  indeterminate->last_node = session.node;
  --indeterminate->remaining_reads;
  if (indeterminate->remaining_reads == 0) indeterminate_keys_.erase(indeterminate);
  return true;
}

// LOCAL_SERIAL guarantees nothing for a key that two datacenters use. Half of the keys are shared,
// to show that; the others are private to a datacenter, to test the guarantee.
Key SerialGenerator::map_pool_key(const WorkerSession& session, Key pool_key) const {
  const bool is_dc_private = keys_per_pool_key_ > 1 && pool_key % 2 == 1 && !session.is_in_first_dc;
  return pool_key * keys_per_pool_key_ + (is_dc_private ? 1 : 0);
}

}  // namespace faultline
