#include <map>

#include "checker/cells/updates.h"
#include "workloads/generators/key_pool.h"
#include "workloads/tables/registers.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

// A worker reads a key and, if the read succeeds, writes the key in its next operation.
class ReadModifyWriteGenerator final : public OperationGenerator {
 public:
  ReadModifyWriteGenerator(const WorkloadOptions& options, Random random_source)
      : OperationGenerator(options, random_source), keys_(options, get_random().fork_generator()) {}

  void generate_operation(const WorkerSession& session, PendingOperation& pending) override {
    if (const auto update = updates_.extract(session.index)) {
      fill_mutation(OperationFunction::write, update.mapped(), pending);
      return;
    }
    if (should_read_without_update()) {
      fill_read(keys_.pick_read_key(), pending);
      return;
    }
    const Key key = keys_.pick_write_key();
    updates_[session.index] = key;
    fill_read(key, pending);
  }

  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override {
    if (!pending.op.is_ok()) updates_.erase(session.index);
    if (pending.op.outcome == Outcome::info) keys_.mark_indeterminate(pending.op.key);
  }

  Key get_key_count() const override { return keys_.get_key_count(); }

 private:
  // Updates already make half of the operations reads; extra reads reach a higher read fraction.
  bool should_read_without_update() {
    const std::uint32_t reads_per_million = get_options().reads_per_million;
    return reads_per_million > 500'000 &&
           get_random().next_bool(2 * reads_per_million - 1'000'000, reads_per_million);
  }

  KeyPool keys_;
  std::map<std::uint32_t, Key> updates_;  // in progress, by session index
};

}  // namespace

Workload make_rmw_workload() {
  return {.name = "rmw",
          .summary = "Clients read a cell and write it back, with no condition",
          .create_table = make_register_table,
          .create_generator = make_generator<ReadModifyWriteGenerator>,
          .checks = {check_read_modify_writes,
                     anomaly::list_plain_write_anomalies({&anomaly::lost_update})}};
}

}  // namespace faultline
