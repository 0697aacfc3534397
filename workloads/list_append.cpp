#include "checker/paxos/list_append.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "history/items.h"
#include "workloads/generators/serial.h"
#include "workloads/tables/values.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

// Each list is a row. A history numbers the lists through all partitions, as Elle needs.
constexpr int lists_per_key = 3;

std::int64_t get_list_id(Key key, std::int64_t row) {
  return std::int64_t{key} * lists_per_key + row;
}

class ListTable final : public WorkloadTable {
 public:
  std::vector<std::string> get_schema(const std::string& options) const override {
    return {append_table_options(
        "CREATE TABLE lists (k text, c bigint, elements list<bigint>, never int, "
        "PRIMARY KEY (k, c))",
        options)};
  }

  // The read, and then a batch of each size.
  std::vector<WorkloadStatement> get_statements() const override {
    std::vector<WorkloadStatement> result{
        {"SELECT c, elements FROM lists WHERE k = ?", cql::StatementKind::read}};
    std::string appends;
    for (int size = 1; size <= lists_per_key; ++size) {
      appends += "UPDATE lists SET elements = elements + ? WHERE k = ? AND c = ? IF never = null; ";
      result.push_back(
          {fmt::format("BEGIN BATCH {}APPLY BATCH", appends), cql::StatementKind::conditional});
    }
    return result;
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    if (pending.op.is_read()) {
      values.emplace_back(format_key(pending.op.key));
      return 0;
    }
    std::size_t size = 0;
    for (ItemSpan steps = pending.arguments; !steps.empty(); ++size) {
      const ItemSpan step = take_list(steps);
      values.emplace_back(encode_bigint_collection({step[2]}));
      values.emplace_back(format_key(pending.op.key));
      values.push_back(encode_bigint(step[1] % lists_per_key));
    }
    return size;
  }

  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    if (!pending.op.is_read()) {
      decode_applied_flag(response, pending);
      return;
    }
    std::vector<std::int64_t>& results = pending.results;
    std::size_t row_index = 0;
    for (int row = 0; row < lists_per_key; ++row) {
      results.insert(results.end(), {item::open, to_item(ListTag::r),
                                     get_list_id(pending.op.key, row), item::open});
      if (row_index < response.get_row_count() &&
          decode_bigint(response.get_cell(row_index, 0)) == row) {
        const std::vector<std::int64_t> elements =
            decode_bigint_collection(response.get_cell(row_index++, 1));
        results.insert(results.end(), elements.begin(), elements.end());
      }
      results.insert(results.end(), {item::close, item::close});
    }
    if (row_index < response.get_row_count()) throw MalformedBytesError("a row is out of place");
  }
};

class ListGenerator final : public SerialGenerator {
 public:
  using SerialGenerator::SerialGenerator;

 private:
  void customize_write(PendingOperation& pending) override {
    pending.op.function = OperationFunction::append;
    const std::int64_t rows = get_random().next_between(1, (1 << lists_per_key) - 1);
    for (int row = 0; row < lists_per_key; ++row) {
      if ((rows >> row & 1) == 0) continue;
      push_list(pending.arguments,
                {to_item(ListTag::append), get_list_id(pending.op.key, row), allocate_value()});
    }
  }

  void customize_read(PendingOperation& pending) override {
    for (int row = 0; row < lists_per_key; ++row) {
      push_list(pending.arguments,
                {to_item(ListTag::r), get_list_id(pending.op.key, row), no_value});
    }
  }
};

}  // namespace

Workload make_list_append_workload() {
  return {
      .name = "list-append",
      .summary = "Conditional batches append to a partition's lists; serial reads return all lists",
      .create_table = make_table<ListTable>,
      .create_generator = make_generator<ListGenerator>,
      .checks = {check_list_appends, {&anomaly::cycle, &anomaly::phantom}},
      .is_conditional = true,
      .messages = {internode::MessageKind::paxos_prepare, internode::MessageKind::paxos_propose,
                   internode::MessageKind::paxos_commit}};
}

}  // namespace faultline
