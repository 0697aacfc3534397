#include "checker/paxos/cas.h"

#include <algorithm>

#include "workloads/generators/per_key_state.h"
#include "workloads/generators/serial.h"
#include "workloads/tables/values.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

// A non-LWT write would void the Paxos guarantee, so `write` has a condition that is always true.
class CasTable final : public WorkloadTable {
 public:
  std::vector<std::string> get_schema(const std::string& options) const override {
    return {append_table_options("CREATE TABLE cas (k text PRIMARY KEY, v bigint, never int)",
                                 options)};
  }

  std::vector<WorkloadStatement> get_statements() const override {
    constexpr auto conditional = cql::StatementKind::conditional;
    return {{"SELECT v FROM cas WHERE k = ?", cql::StatementKind::read},
            {"UPDATE cas SET v = ? WHERE k = ? IF never = null", conditional},
            {"INSERT INTO cas (v, k) VALUES (?, ?) IF NOT EXISTS", conditional},
            {"UPDATE cas SET v = ? WHERE k = ? IF v = ?", conditional},
            {"SELECT v, WRITETIME(v) FROM cas WHERE k = ?", cql::StatementKind::read}};
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    const Operation& op = pending.op;
    const bool is_cas = op.function == OperationFunction::cas;
    if (!op.is_read()) values.push_back(encode_bigint(is_cas ? pending.arguments.at(1) : op.value));
    values.emplace_back(format_key(op.key));
    // WRITETIME distinguishes a re-proposed old value from a lost write.
    if (op.is_final && !op.is_replica_read()) return 4;
    if (!is_cas) return op.is_read() ? 0 : 1;
    if (pending.arguments[0] == no_value) return 2;
    values.push_back(encode_bigint(pending.arguments[0]));
    return 3;
  }

  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    if (!pending.op.is_read() && decode_applied_flag(response, pending)) return;
    if (pending.op.function == OperationFunction::write || response.get_row_count() == 0) return;
    // An unapplied LWT returns only [applied] if the row is absent, and all columns for IF NOT
    // EXISTS.
    const auto column = std::ranges::find(*response.columns, "v", &cql::Column::name);
    if (column == response.columns->end()) return;
    pending.op.value = decode_bigint(response.get_cell(0, column - response.columns->begin()));
    if (pending.op.is_read() && response.columns->size() == 2) {
      pending.op.timestamp = decode_bigint(response.get_cell(0, 1));
    }
  }
};

class CasGenerator final : public SerialGenerator {
 public:
  CasGenerator(const WorkloadOptions& options, Random random_source)
      : SerialGenerator(options, random_source), last_observed_(options) {}

  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override {
    SerialGenerator::on_operation_completed(session, pending);
    const Operation& op = pending.op;
    if (!op.is_ok() && pending.error != not_applied) return;
    last_observed_.get_state(op.key).value =
        op.is_ok() && op.function == OperationFunction::cas ? pending.arguments[1] : op.value;
  }

 private:
  struct LastObservedValue {
    std::int64_t value = no_value;
  };

  void customize_write(PendingOperation& pending) override {
    if (get_random().next_bool(1, 6)) {
      fill_mutation(OperationFunction::write, pending.op.key, pending);
      return;
    }
    pending.op.function = OperationFunction::cas;
    pending.arguments = {last_observed_.get_state(pending.op.key).value, allocate_value()};
  }

  PerKeyState<LastObservedValue> last_observed_;  // the latest value that any worker observed
};

}  // namespace

Workload make_cas_workload() {
  return {
      .name = "cas",
      .summary = "Compare-and-set and serial reads on a few cells",
      .create_table = make_table<CasTable>,
      .create_generator = make_generator<CasGenerator>,
      .checks = {check_cas, {&anomaly::non_linearizable, &anomaly::lost_update, &anomaly::phantom}},
      .is_conditional = true,
      .messages = {internode::MessageKind::paxos_prepare, internode::MessageKind::paxos_propose,
                   internode::MessageKind::paxos_commit}};
}

}  // namespace faultline
