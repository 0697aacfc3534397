#include "workloads/tables/registers.h"

#include "base/bytes.h"
#include "workloads/tables/values.h"

namespace faultline {
namespace {

class RegisterTable final : public WorkloadTable {
 public:
  std::vector<std::string> get_schema(const std::string& options) const override {
    return {append_table_options("CREATE TABLE registers (k text PRIMARY KEY, v bigint)", options)};
  }

  std::vector<WorkloadStatement> get_statements() const override {
    return {{"SELECT v, WRITETIME(v) FROM registers WHERE k = ?", cql::StatementKind::read},
            {"UPDATE registers SET v = ? WHERE k = ?", cql::StatementKind::write},
            {"DELETE FROM registers WHERE k = ?", cql::StatementKind::write}};
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    const bool is_write = pending.op.function == OperationFunction::write;
    if (is_write) values.emplace_back(to_bytes(pending.op.value));
    values.emplace_back(format_key(pending.op.key));
    if (pending.op.is_read()) return 0;
    return is_write ? 1 : 2;
  }

  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    if (response.get_row_count() == 0) return;
    pending.op.value = decode_bigint(response.get_cell(0, 0));
    pending.op.timestamp = decode_bigint(response.get_cell(0, 1));
  }
};

}  // namespace

std::unique_ptr<WorkloadTable> make_register_table() { return std::make_unique<RegisterTable>(); }

}  // namespace faultline
