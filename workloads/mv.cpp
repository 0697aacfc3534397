#include "checker/replicas/view.h"
#include "history/items.h"
#include "workloads/generators/key_pool.h"
#include "workloads/tables/registers.h"
#include "workloads/tables/values.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

// The view is partitioned by value, so its rows are on other replicas than the base table's. Each
// key has its own range of values, so that one read can select all of its possible view rows.
constexpr int values_per_key = 10;

std::int64_t get_view_value(Key key, int index) {
  return std::int64_t{key} * values_per_key + index;
}

class ViewTable final : public WorkloadTable {
 public:
  std::vector<std::string> get_schema(const std::string& options) const override {
    std::vector<std::string> result = table_->get_schema(options);
    result.push_back(
        append_table_options("CREATE MATERIALIZED VIEW by_value AS SELECT v, k FROM registers "
                             "WHERE v IS NOT NULL AND k IS NOT NULL PRIMARY KEY (v, k)",
                             options));
    return result;
  }

  // The view's read, and then the table's statements.
  std::vector<WorkloadStatement> get_statements() const override {
    std::vector<WorkloadStatement> result{
        {"SELECT v FROM by_value WHERE v IN (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) AND k = ?",
         cql::StatementKind::read}};
    for (WorkloadStatement& statement : table_->get_statements())
      result.push_back(std::move(statement));
    return result;
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    if (pending.arguments.empty()) return 1 + table_->bind_values(pending, values);
    for (int index = 0; index < values_per_key; ++index) {
      values.push_back(encode_bigint(get_view_value(pending.op.key, index)));
    }
    values.emplace_back(format_key(pending.op.key));
    return 0;
  }

  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    if (pending.arguments.empty()) {
      table_->decode_response(response, pending);
      return;
    }
    for (const cql::Value& cell : response.cells) pending.results.push_back(decode_bigint(cell));
  }

 private:
  std::unique_ptr<WorkloadTable> table_ = make_register_table();
};

class ViewGenerator final : public OperationGenerator {
 public:
  ViewGenerator(const WorkloadOptions& options, Random random_source)
      : OperationGenerator(options, random_source),
        keys_(options, get_random().fork_generator(), values_per_key) {}

  void generate_operation(const WorkerSession& /*session*/, PendingOperation& pending) override {
    if (should_read()) {
      fill_read(keys_.pick_read_key(), pending);
      return;
    }
    const bool is_delete = get_random().next_bool(1, 8);
    fill_mutation(is_delete ? OperationFunction::remove : OperationFunction::write,
                  keys_.pick_write_key(), pending);
    if (!is_delete)
      pending.op.value = get_view_value(pending.op.key, keys_.get_previous_write_count());
  }

  Key get_key_count() const override { return keys_.get_key_count(); }

  // Round 0 reads the base table at ALL, which repairs it; each replica then updates the view.
  int get_final_round_count() const override { return 2; }
  void customize_final_read(int round, PendingOperation& pending) const override {
    if (round == 1) pending.arguments = {to_item(ListTag::view)};
  }

 private:
  KeyPool keys_;
};

}  // namespace

Workload make_mv_workload() {
  return {.name = "mv",
          .summary = "A table and its materialized view, compared at the end; real Cassandra only",
          .create_table = make_table<ViewTable>,
          .create_generator = make_generator<ViewGenerator>,
          .checks = {check_views, anomaly::list_plain_write_anomalies({&anomaly::view_mismatch})},
          .node_settings = {{"materialized_views_enabled", "true"}},
          .needs_drain = true,
          .needs_views = true};
}

}  // namespace faultline
