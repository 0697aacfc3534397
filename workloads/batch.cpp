#include "checker/rows/batch.h"

#include <algorithm>

#include "checker/rows/request.h"
#include "workloads/generators/key_pool.h"
#include "workloads/tables/rows.h"
#include "workloads/tables/values.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

class BatchTable final : public RowTable {
 public:
  BatchTable() : RowTable("batches") {}

  std::vector<WorkloadStatement> get_statements() const override {
    return {{"BEGIN BATCH INSERT INTO batches (k, c, a, b) VALUES (?, 0, ?, ?); "
             "INSERT INTO batches (k, c, a, b) VALUES (?, 1, ?, ?); APPLY BATCH",
             cql::StatementKind::write},
            make_select("k IN (?, ?)"),
            make_select("k = ? AND c >= ? AND c <= ?"),
            make_select("k = ? AND c >= ? AND c <= ?", true)};
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    const RowRequest request = RowRequest::parse_items(pending.arguments);
    const Key key = pending.op.key;
    const std::string second =
        format_key(request.partitions == 2 ? get_second_partition(key) : key);
    if (!pending.op.is_read()) {
      const cql::Value a = encode_bigint(request.a);
      const cql::Value b = encode_bigint(request.b);
      values.insert(values.end(), {format_key(key), a, b, second, a, b});
      return 0;
    }
    if (request.partitions == 2) {
      values.insert(values.end(), {format_key(key), second});
      return 1;
    }
    values.insert(values.end(),
                  {format_key(key), encode_bigint(request.first), encode_bigint(request.last)});
    return request.only_a ? 3 : 2;
  }

  // The server may return partitions in any order.
  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    RowTable::decode_response(response, pending);
    std::vector<Row> rows = parse_rows(pending.results);
    std::ranges::stable_sort(rows, {}, &Row::number);
    pending.results.clear();
    for (const Row& row : rows) push_row(pending.results, row);
  }
};

// Two keys in three have their second row in another partition, and so go through the batch log.
class BatchGenerator final : public OperationGenerator {
 public:
  BatchGenerator(const WorkloadOptions& options, Random random_source)
      : OperationGenerator(options, random_source),
        keys_(options, get_random().fork_generator(), 12) {}

  void generate_operation(const WorkerSession& /*session*/, PendingOperation& pending) override {
    if (should_read()) {
      fill_read(keys_.pick_read_key(), pending);
      pending.arguments = choose_read_request(pending.op.key).to_items();
      return;
    }
    fill_mutation(OperationFunction::write, keys_.pick_write_key(), pending);
    RowRequest request = make_full_request(pending.op.key);
    request.a = std::exchange(pending.op.value, no_value);
    request.b = -request.a;
    pending.arguments = request.to_items();
  }

  // The final read shows the effect of an indeterminate batch only if no later batch overwrites it.
  void on_operation_completed(const WorkerSession& /*session*/,
                              const PendingOperation& pending) override {
    if (pending.op.outcome != Outcome::info) return;
    keys_.mark_indeterminate(pending.op.key);
    if (get_random().next_bool(1, 2)) keys_.retire_key(pending.op.key);
  }

  Key get_key_count() const override { return keys_.get_key_count(); }

  void customize_final_read(int /*round*/, PendingOperation& pending) const override {
    pending.arguments = make_full_request(pending.op.key).to_items();
  }
  void customize_replica_read(PendingOperation& pending) const override {
    pending.arguments = RowRequest{.first = 0, .last = 1}.to_items();
  }

 private:
  static RowRequest make_full_request(Key key) {
    return {.first = 0, .last = 1, .partitions = key % 3 == 0 ? no_value : 2};
  }

  // Even keys are only read in full, so that a partial read repair cannot explain a torn row.
  RowRequest choose_read_request(Key key) {
    if (key % 2 == 0 || get_random().next_bool(1, 2)) return make_full_request(key);
    return {.first = 0, .last = 0, .only_a = get_random().next_bool(2, 3)};
  }

  KeyPool keys_;
};

}  // namespace

Workload make_batch_workload() {
  return {
      .name = "batch",
      .summary =
          "Logged batches write two rows, in one partition or two; reads detect partial batches",
      .create_table = make_table<BatchTable>,
      .create_generator = make_generator<BatchGenerator>,
      .checks = {check_batches, anomaly::list_plain_write_anomalies({&anomaly::torn_write})},
      .needs_drain = true,
      .messages = {internode::MessageKind::batchlog}};
}

}  // namespace faultline
