#include "checker/cells/counter.h"

#include "workloads/generators/key_pool.h"
#include "workloads/tables/values.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

class CounterTable final : public WorkloadTable {
 public:
  std::vector<std::string> get_schema(const std::string& options) const override {
    return {append_table_options("CREATE TABLE counters (k text PRIMARY KEY, n counter)", options)};
  }

  std::vector<WorkloadStatement> get_statements() const override {
    return {{"SELECT n FROM counters WHERE k = ?", cql::StatementKind::read},
            {.cql = "UPDATE counters SET n = n + ? WHERE k = ?",
             .kind = cql::StatementKind::write,
             .is_counter_update = true}};
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    if (!pending.op.is_read()) values.push_back(encode_bigint(pending.op.value));
    values.emplace_back(format_key(pending.op.key));
    return pending.op.is_read() ? 0 : 1;
  }

  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    if (response.get_row_count() > 0) pending.op.value = decode_bigint(response.get_cell(0, 0));
  }
};

class CounterGenerator final : public OperationGenerator {
 public:
  CounterGenerator(const WorkloadOptions& options, Random random_source)
      : OperationGenerator(options, random_source),
        keys_(options, get_random().fork_generator(), max_counter_updates) {}

  void generate_operation(const WorkerSession& /*session*/, PendingOperation& pending) override {
    if (should_read()) {
      fill_read(keys_.pick_read_key(), pending);
      return;
    }
    fill_mutation(OperationFunction::add, keys_.pick_write_key(), pending);
    // Three keys in four are only incremented, so that each decimal digit counts one update.
    pending.op.value = pending.op.key % 4 == 3 && get_random().next_bool(1, 2) ? -1 : 1;
    for (int exponent = 0; exponent < keys_.get_previous_write_count(); ++exponent)
      pending.op.value *= 10;
  }

  void on_operation_completed(const WorkerSession& /*session*/,
                              const PendingOperation& pending) override {
    if (pending.op.outcome == Outcome::info) keys_.mark_indeterminate(pending.op.key);
  }

  Key get_key_count() const override { return keys_.get_key_count(); }

 private:
  KeyPool keys_;
};

}  // namespace

Workload make_counter_workload() {
  return {.name = "counter",
          .summary = "Clients add to a few counters, each update in its own decimal digit",
          .create_table = make_table<CounterTable>,
          .create_generator = make_generator<CounterGenerator>,
          .checks = {check_counters,
                     {&anomaly::counter_drift, &anomaly::non_monotonic_read, &anomaly::phantom}},
          .rejects_level_any = true,
          .messages = {internode::MessageKind::counter}};
}

}  // namespace faultline
