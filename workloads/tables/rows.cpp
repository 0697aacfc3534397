#include "workloads/tables/rows.h"

#include <fmt/core.h>

#include "checker/rows/request.h"
#include "workloads/tables/values.h"

namespace faultline {

std::vector<std::string> RowTable::get_schema(const std::string& options) const {
  return {append_table_options(
      fmt::format("CREATE TABLE {} (k text, c bigint, a bigint, b bigint, PRIMARY KEY (k, c))",
                  name_),
      options)};
}

void RowTable::decode_response(const cql::Response& response, PendingOperation& pending) const {
  for (std::size_t row_index = 0; row_index < response.get_row_count(); ++row_index) {
    const auto read_cell = [&](std::size_t column) {
      return column < response.columns->size() ? decode_bigint(response.get_cell(row_index, column))
                                               : no_value;
    };
    push_row(pending.results, {.number = read_cell(0),
                               .a = read_cell(1),
                               .b = read_cell(3),
                               .a_time = read_cell(2),
                               .b_time = read_cell(4)});
  }
}

WorkloadStatement RowTable::make_select(std::string_view where_clause, bool only_a) const {
  return {fmt::format("SELECT c, a, WRITETIME(a){} FROM {} WHERE {}",
                      only_a ? "" : ", b, WRITETIME(b)", name_, where_clause),
          cql::StatementKind::read};
}

}  // namespace faultline
