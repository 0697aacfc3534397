#pragma once

#include <cstdint>

#include "base/random.h"
#include "history/operation.h"
#include "workloads/generators/key_distribution.h"

namespace faultline {

// The options that configure an `OperationGenerator`.
struct WorkloadOptions {
  ConsistencyLevel read_level = ConsistencyLevel::quorum;
  ConsistencyLevel write_level = ConsistencyLevel::quorum;
  ConsistencyLevel serial_level = ConsistencyLevel::serial;
  std::uint32_t active_key_count = 1;  // in use at once
  KeyDistribution key_distribution = KeyDistribution::uniform;
  Duration gc_grace = 240h;
  std::uint32_t reads_per_million = 500'000;
};

// The identity and coordinator of a worker, which has at most one operation in flight.
struct WorkerSession {
  std::uint32_t index = 0;
  NodeId node = 0;
  bool is_in_first_dc = true;
};

// Generates the operations of a run, in constant memory.
class OperationGenerator {
 public:
  OperationGenerator(const WorkloadOptions& options, Random random)
      : options_(options), random_(random) {}
  virtual ~OperationGenerator() = default;

  // Fills in the function, key, level and arguments of the session's next operation.
  virtual void generate_operation(const WorkerSession& session, PendingOperation& pending) = 0;
  // Called with the outcome of each workload operation.
  virtual void on_operation_completed(const WorkerSession& /*session*/,
                                      const PendingOperation& /*pending*/) {}
  // All keys used so far are less than this count. Each gets a final read.
  virtual Key get_key_count() const = 0;
  // The number of final reads per key. A round covers all keys before the next begins.
  virtual int get_final_round_count() const { return 1; }
  // These may modify a read of an entire key, at ALL or from a single replica.
  virtual void customize_final_read(int /*round*/, PendingOperation& /*pending*/) const {}
  virtual void customize_replica_read(PendingOperation& /*pending*/) const {}

 protected:
  const WorkloadOptions& get_options() const { return options_; }
  Random& get_random() { return random_; }

  bool should_read() { return random_.next_bool(options_.reads_per_million, 1'000'000); }
  void fill_read(Key key, PendingOperation& pending) const {
    pending.op.function = OperationFunction::read;
    pending.op.key = key;
    pending.op.level = options_.read_level;
  }
  // Fills in a write, add or delete. Every mutation except a delete gets a unique value.
  void fill_mutation(OperationFunction function, Key key, PendingOperation& pending) {
    pending.op.function = function;
    pending.op.key = key;
    pending.op.level = options_.write_level;
    if (function != OperationFunction::remove) pending.op.value = allocate_value();
  }
  std::int64_t allocate_value() { return ++last_value_; }

 private:
  WorkloadOptions options_;
  Random random_;
  std::int64_t last_value_ = 0;
};

}  // namespace faultline
