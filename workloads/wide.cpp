#include "checker/rows/wide.h"

#include <algorithm>
#include <array>
#include <utility>

#include "checker/rows/request.h"
#include "workloads/generators/key_pool.h"
#include "workloads/generators/per_key_state.h"
#include "workloads/tables/wide.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

constexpr int last_row = 7;
// Rows above this one get TTLs. They are excluded from replica comparison, because replicas are
// read at different times.
constexpr int last_row_without_ttl = 5;

// Two keys in three get all operation types. Every third key is reserved for split rows: columns
// `a` and `b` are written through different coordinators, and the row is not read, which would
// repair it, until a filter on both columns some seconds later. By then the fault may have been
// healed.
class WideGenerator final : public OperationGenerator {
 public:
  WideGenerator(const WorkloadOptions& options, Random random_source)
      : OperationGenerator(options, random_source),
        keys_(options, get_random().fork_generator()),
        written_(options) {}

  void generate_operation(const WorkerSession& session, PendingOperation& pending) override {
    RowRequest request;
    if (should_read()) {
      request = get_random().next_bool(fully_written_rows_.size(), 3 * split_row_limit)
                    ? generate_split_filter(session, pending)
                    : generate_read(pending);
    } else {
      request = get_random().next_bool(1, 2) ? generate_split_write(session, pending)
                                             : generate_mutation(pending);
    }
    pending.op.value = no_value;
    pending.arguments = request.to_items();
  }

  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override {
    const Operation& op = pending.op;
    if (op.key % 3 != 2) {
      if (op.outcome == Outcome::info) keys_.mark_indeterminate(op.key / 3 * 2 + op.key % 3);
      return;
    }
    if (op.is_read() || !op.is_ok()) return;
    const RowRequest request = RowRequest::parse_items(pending.arguments);
    std::vector<SplitRow>& rows = request.a != no_value ? half_written_rows_ : fully_written_rows_;
    if (rows.size() < 3 * split_row_limit) rows.push_back({op.key, request.first, session.node});
  }

  Key get_key_count() const override {
    return std::max(get_mixed_key(keys_.get_key_count()),
                    split_row_count_ / (last_row_without_ttl + 1) * 3 + 3);
  }

  void customize_final_read(int /*round*/, PendingOperation& pending) const override {
    pending.arguments = RowRequest{.first = 0, .last = last_row}.to_items();
  }
  void customize_replica_read(PendingOperation& pending) const override {
    pending.arguments = RowRequest{.first = 0, .last = last_row_without_ttl}.to_items();
  }

 private:
  static constexpr std::size_t split_row_limit = 256;
  struct SplitRow {
    Key key;
    std::int64_t row;
    NodeId node;  // the coordinator of its latest write
  };

  static Key get_mixed_key(Key pool_key) { return pool_key / 2 * 3 + pool_key % 2; }

  RowRequest generate_slice() {
    const std::int64_t first = get_random().next_between(0, last_row);
    return {.first = first, .last = get_random().next_between(first, last_row)};
  }

  RowRequest generate_mutation(PendingOperation& pending) {
    const Key key = get_mixed_key(keys_.pick_write_key());
    const std::int64_t row = get_random().next_between(0, last_row);
    RowRequest request{.first = row, .last = row};
    if (get_random().next_bool(1, 5)) {
      fill_mutation(OperationFunction::remove, key, pending);
      if (get_random().next_bool(1, 8)) return {};
      return get_random().next_bool(1, 2) ? request : generate_slice();
    }
    fill_mutation(OperationFunction::write, key, pending);
    const std::uint64_t columns = get_random().next_below(4);
    if (columns != 0) request.a = written_.get_state(key).at(row) = pending.op.value;
    if (columns != 1) request.b = pending.op.value;
    if (row > last_row_without_ttl && get_random().next_bool(3, 4))
      request.ttl = get_random().next_between(1, 6);
    return request;
  }

  RowRequest generate_read(PendingOperation& pending) {
    fill_read(get_mixed_key(keys_.pick_read_key()), pending);
    RowRequest request = get_random().next_bool(1, 2) ? generate_slice() : RowRequest{0, last_row};
    if (get_random().next_bool(1, 5)) {
      // What was last written to one row, so that older versions and some other rows do not match.
      request.a_from = written_.get_state(pending.op.key)
                           .at(get_random().next_between(request.first, request.last));
      if (get_random().next_bool(1, 2)) request.b_from = 0;
      return request;
    }
    request.reversed = get_random().next_bool(1, 4);
    if (get_random().next_bool(1, 2)) request.limit = get_random().next_between(1, 4);
    if (get_random().next_bool(1, 3)) request.page = wide_page_size;
    return request;
  }

  RowRequest generate_split_write(const WorkerSession& session, PendingOperation& pending) {
    const auto half = std::ranges::find_if(half_written_rows_, [&](const SplitRow& row) {
      return row.node != session.node || half_written_rows_.size() > 8;
    });
    if (half == half_written_rows_.end()) {
      const std::int64_t row = split_row_count_ % (last_row_without_ttl + 1);
      fill_mutation(OperationFunction::write,
                    split_row_count_++ / (last_row_without_ttl + 1) * 3 + 2, pending);
      return {.first = row, .last = row, .a = pending.op.value};
    }
    fill_mutation(OperationFunction::write, half->key, pending);
    const RowRequest request{.first = half->row, .last = half->row, .b = pending.op.value};
    half_written_rows_.erase(half);
    return request;
  }

  // Prefers a coordinator that wrote one column, because it most likely lacks the other.
  RowRequest generate_split_filter(const WorkerSession& session, PendingOperation& pending) {
    std::size_t index = get_random().next_below(fully_written_rows_.size());
    for (int attempt = 0; attempt < 8 && fully_written_rows_[index].node != session.node;
         ++attempt) {
      index = get_random().next_below(fully_written_rows_.size());
    }
    const SplitRow row = std::exchange(fully_written_rows_[index], fully_written_rows_.back());
    fully_written_rows_.pop_back();
    fill_read(row.key, pending);
    return {.first = row.row, .last = row.row, .a_from = 0, .b_from = 0};
  }

  KeyPool keys_;
  PerKeyState<std::array<std::int64_t, last_row + 1>> written_;  // to column a, by row
  Key split_row_count_ = 0;                                      // started so far
  std::vector<SplitRow> half_written_rows_;                      // with column a only
  std::vector<SplitRow> fully_written_rows_;                     // with both, and not yet read
};

}  // namespace

Workload make_wide_workload() {
  return {.name = "wide",
          .summary = "Rows under slices, range deletes, TTLs, filters, pages and LIMIT",
          .defaults = {.faults = std::vector<std::string>{"partition:bridge", "clock"},
                       .nemesis_interval = 2s,
                       .table_options = {{"speculative_retry", "ALWAYS"}}},
          .create_table = make_wide_table,
          .create_generator = make_generator<WideGenerator>,
          .checks = {check_wide_rows,
                     anomaly::list_plain_write_anomalies(
                         {&anomaly::missed_row, &anomaly::wrong_expiry, &anomaly::resurrection})}};
}

}  // namespace faultline
