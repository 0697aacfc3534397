#include <algorithm>

#include "checker/siblings/versions.h"
#include "workloads/workload.h"

namespace faultline::kv {
namespace {

constexpr int max_writes = 100;
// The maximum number of operations for which a worker waits for others, which may be blocked or
// absent.
constexpr int max_waits = 8;

// Workers read a key and write it back, with maximal interleaving: a write waits until another
// worker has read the key, so that every write has a stale context.
class InterleavingGenerator final : public OperationGenerator {
 public:
  InterleavingGenerator(const WorkloadOptions& options, Random random_source)
      : OperationGenerator(options, random_source), slots_(options.active_key_count) {}

  void generate_operation(const WorkerSession& session, PendingOperation& pending) override {
    InterleavedKey& slot = get_slot(session);
    if (slot.remaining_writes == 0) {
      slot = {key_count_++, static_cast<int>(get_random().next_between(4, max_writes))};
    }
    const auto session_reader = slot.readers.find(session.index);
    if (session_reader == slot.readers.end()) {
      fill_read(slot.key, pending);
      return;
    }
    const bool must_wait = !is_ready_to_write(session_reader->second, slot);
    if (must_wait) ++session_reader->second.wait_count;
    if (must_wait && session_reader->second.wait_count < max_waits) {
      // Read another key, because a read of this one would refresh the worker's context.
      fill_read(
          static_cast<Key>((slot.key + 1 + get_random().next_below(key_count_ - 1)) % key_count_),
          pending);
      return;
    }
    slot.readers.erase(session_reader);
    --slot.remaining_writes;
    ++slot.in_flight_count;
    fill_mutation(OperationFunction::write, slot.key, pending);
  }

  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override {
    InterleavedKey& slot = get_slot(session);
    if (pending.op.key != slot.key) return;
    if (pending.op.is_read()) {
      if (pending.op.is_ok()) slot.readers[session.index] = {pending.op.completion_time};
      return;
    }
    --slot.in_flight_count;
    for (auto& [session_index, reader] : slot.readers) {
      reader.is_stale |= pending.op.is_ok() && reader.read_time <= pending.op.invocation_time;
    }
  }

  Key get_key_count() const override { return key_count_; }

 private:
  struct PendingWriter {
    Time read_time{};
    bool is_stale = false;
    int wait_count = 0;
  };

  struct InterleavedKey {
    Key key = 0;
    int remaining_writes = 0;
    int in_flight_count = 0;
    std::map<std::uint32_t, PendingWriter> readers;  // that have yet to write, by session
  };

  InterleavedKey& get_slot(const WorkerSession& session) {
    return slots_[session.index % slots_.size()];
  }

  static bool is_ready_to_write(const PendingWriter& reader, const InterleavedKey& slot) {
    if (slot.readers.size() < 2) return false;
    return reader.is_stale ||
           (slot.in_flight_count == 0 && std::ranges::none_of(slot.readers, [](const auto& entry) {
              return entry.second.is_stale;
            }));
  }

  std::vector<InterleavedKey> slots_;
  Key key_count_ = 1;  // key 0 is never written, so that there is always another to read
};

}  // namespace

Workload make_siblings_workload() {
  return {.name = "siblings",
          .summary = "Interleaved clients read a key and replace the siblings that they saw",
          .defaults = {.key_count = 1},
          .create_generator = make_generator<InterleavingGenerator>,
          .checks = {check_updates, anomaly::list_plain_write_anomalies({&anomaly::lost_update})}};
}

}  // namespace faultline::kv
