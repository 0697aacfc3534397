#include "workloads/custom_workload.h"

#include <array>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "history/byte_pattern.h"
#include "workloads/tables/values.h"

namespace faultline {
namespace {

// No write has it, so the checker finds a phantom.
constexpr std::int64_t unknown_value = -1;

const Workload& find_built_in_workload(std::string_view name) {
  return find_by_name(get_workloads(), "workload", name);
}

void require_capacity(std::uint64_t number, std::uint64_t capacity, std::string_view noun) {
  if (number < capacity) return;
  throw InputError(
      fmt::format("the workload file's columns hold only {} different {}, and the run needs more: "
                  "shorten it, or use a wider column",
                  format_thousands(capacity), noun));
}

class CopiedTable final : public WorkloadTable {
 public:
  explicit CopiedTable(CustomTable definition) : definition_(std::move(definition)) {}

  std::vector<std::string> get_schema(const std::string& options) const override {
    const bool has_both = !definition_.clustering_order.empty() && !options.empty();
    return {
        append_table_options(definition_.create_statement,
                             definition_.clustering_order + (has_both ? " AND " : "") + options)};
  }

  std::vector<WorkloadStatement> get_statements() const override {
    std::vector<WorkloadStatement> result{{definition_.read.cql, cql::StatementKind::read},
                                          {definition_.write.cql, cql::StatementKind::write}};
    if (definition_.remove) result.push_back({definition_.remove->cql, cql::StatementKind::write});
    return result;
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    const Operation& op = pending.op;
    const bool is_write = op.function == OperationFunction::write;
    require_capacity(op.key, definition_.max_key_count, "keys");
    if (is_write) require_capacity(op.value, max_value_count_, "values");
    const CustomStatement* statement = &definition_.read;
    if (!op.is_read()) statement = is_write ? &definition_.write : &*definition_.remove;
    for (const CustomStatement::BindMarker& marker : statement->markers) {
      values.emplace_back(
          byte_pattern::encode_number(marker.pattern, marker.is_key ? op.key : op.value));
    }
    if (op.is_read()) return 0;
    return is_write ? 1 : 2;
  }

  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    if (response.get_row_count() == 0 || !response.get_cell(0, definition_.checked_column_index))
      return;
    const auto number = byte_pattern::decode_number(
        definition_.checked_pattern, *response.get_cell(0, definition_.checked_column_index));
    pending.op.value = number && response.get_row_count() == 1 ? *number : unknown_value;
    pending.op.timestamp = decode_bigint(response.get_cell(0, response.columns->size() - 1));
  }

 private:
  CustomTable definition_;
  std::uint64_t max_value_count_ = byte_pattern::get_capacity(definition_.checked_pattern);
};

// Runs the `register` workload on even keys and the `delete` workload on odd keys.
class RegisterAndDeleteGenerator final : public OperationGenerator {
 public:
  RegisterAndDeleteGenerator(const WorkloadOptions& options, Random random_source,
                             ConsistencyLevel delete_level)
      : OperationGenerator(options, random_source), delete_level_(delete_level) {
    generators_[0] =
        find_built_in_workload("register").create_generator(options, get_random().fork_generator());
    // Many keys must be live at once, so that some are written before a fault and deleted during
    // it.
    WorkloadOptions with_many_keys = options;
    with_many_keys.active_key_count = std::max(options.active_key_count, 100U);
    generators_[1] = find_built_in_workload("delete").create_generator(
        with_many_keys, get_random().fork_generator());
  }

  void generate_operation(const WorkerSession& session, PendingOperation& pending) override {
    const std::size_t generator_index = get_random().next_below(2);
    generators_.at(generator_index)->generate_operation(session, pending);
    pending.op.key = 2 * pending.op.key + generator_index;
    if (pending.op.function == OperationFunction::write) pending.op.value = allocate_value();
    if (pending.op.function == OperationFunction::remove) pending.op.level = delete_level_;
  }

  void on_operation_completed(const WorkerSession& session,
                              const PendingOperation& pending) override {
    PendingOperation inner = pending;
    inner.op.key /= 2;
    generators_.at(pending.op.key % 2)->on_operation_completed(session, inner);
  }

  Key get_key_count() const override {
    return 2 * std::max(generators_[0]->get_key_count(), generators_[1]->get_key_count());
  }

 private:
  ConsistencyLevel delete_level_;
  std::array<std::unique_ptr<OperationGenerator>, 2> generators_;
};

}  // namespace

Workload make_custom_workload(const CustomTable& table) {
  Workload workload{
      .defaults = {.write_consistency = table.write.level, .read_consistency = table.read.level},
      .create_table = [table] { return std::make_unique<CopiedTable>(table); },
      .create_generator = find_built_in_workload("register").create_generator,
      .checks = get_custom_workload_checks()};
  if (!table.remove) return workload;
  workload.needs_drain = table.remove->level == ConsistencyLevel::any;
  workload.create_generator = [write_level = table.write.level, delete_level = table.remove->level](
                                  const WorkloadOptions& options, Random random) {
    // A flag that changes the level of writes changes that of deletes too.
    return std::make_unique<RegisterAndDeleteGenerator>(
        options, random, options.write_level == write_level ? delete_level : options.write_level);
  };
  return workload;
}

const WorkloadChecks& get_custom_workload_checks() {
  return find_built_in_workload("delete").checks;
}

}  // namespace faultline
