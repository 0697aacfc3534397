#include "checker/cells/set.h"

#include "workloads/generators/read_write.h"
#include "workloads/tables/values.h"
#include "workloads/workload.h"

namespace faultline {
namespace {

class SetTable final : public WorkloadTable {
 public:
  std::vector<std::string> get_schema(const std::string& options) const override {
    return {append_table_options("CREATE TABLE sets (k text PRIMARY KEY, elements set<bigint>)",
                                 options)};
  }

  std::vector<WorkloadStatement> get_statements() const override {
    return {{"SELECT elements FROM sets WHERE k = ?", cql::StatementKind::read},
            {"UPDATE sets SET elements = elements + ? WHERE k = ?", cql::StatementKind::write}};
  }

  std::size_t bind_values(const PendingOperation& pending,
                          std::vector<cql::Value>& values) const override {
    if (!pending.op.is_read()) values.emplace_back(encode_bigint_collection({pending.op.value}));
    values.emplace_back(format_key(pending.op.key));
    return pending.op.is_read() ? 0 : 1;
  }

  void decode_response(const cql::Response& response, PendingOperation& pending) const override {
    if (response.get_row_count() > 0)
      pending.results = decode_bigint_collection(response.get_cell(0, 0));
  }
};

}  // namespace

Workload make_set_workload() {
  return {.name = "set",
          .summary = "Clients add unique elements to a few sets, and read them in full",
          .create_table = make_table<SetTable>,
          .create_generator = make_generator<ReadWriteGenerator, OperationFunction::add>,
          .checks = {check_sets, anomaly::list_plain_write_anomalies()}};
}

}  // namespace faultline
