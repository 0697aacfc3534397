#pragma once

#include <vector>

#include "workloads/generator.h"
#include "workloads/generators/key_pool.h"

namespace faultline {

// Generates LWTs and serial reads on the keys of a `KeyPool`.
//
// A timed-out write may be accepted by only a minority, and any later write would hide that. So its
// key is often retired immediately, and then read through several coordinators.
class SerialGenerator : public OperationGenerator {
 public:
  SerialGenerator(const WorkloadOptions& options, Random random_source);

  void generate_operation(const WorkerSession& session, PendingOperation& pending) final;
  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override;
  Key get_key_count() const final;
  void customize_final_read(int round, PendingOperation& pending) const final;

 private:
  struct IndeterminateKey {
    Key key;
    NodeId last_node;
    int remaining_reads;
  };

  // These receive an operation whose key and consistency levels are set.
  virtual void customize_write(PendingOperation& pending) = 0;
  virtual void customize_read(PendingOperation& /*pending*/) {}

  bool try_read_indeterminate_key(const WorkerSession& session, PendingOperation& pending);
  Key map_pool_key(const WorkerSession& session, Key pool_key) const;

  KeyPool keys_;
  // 2 at LOCAL_SERIAL, otherwise 1.
  Key keys_per_pool_key_;
  std::vector<IndeterminateKey> indeterminate_keys_;
};

}  // namespace faultline
