#include "cluster/existing/result_row.h"

#include "base/text.h"
#include "cql/value_text.h"

namespace faultline::existing {

const std::string* ResultRow::find_cell(std::string_view column, cql::TypeId& type) const {
  const std::vector<cql::Column>& columns = *response_->columns;
  const auto found = std::ranges::find(columns, column, &cql::Column::name);
  if (found == columns.end()) return nullptr;
  type = found->type.id;
  const cql::Value& value = response_->get_cell(index_, found - columns.begin());
  return value && !value->empty() ? &*value : nullptr;
}

std::string ResultRow::get_text(std::string_view column) const {
  cql::TypeId type{};
  const std::string* const bytes = find_cell(column, type);
  return bytes == nullptr ? "" : cql::format_scalar(type, *bytes);
}

std::int64_t ResultRow::get_integer(std::string_view column, std::int64_t fallback) const {
  cql::TypeId type{};
  const std::string* const bytes = find_cell(column, type);
  if (bytes == nullptr) return fallback;
  ByteReader reader(*bytes);
  return bytes->size() == 4 ? reader.read_fixed<std::int32_t>() : reader.read_fixed<std::int64_t>();
}

std::vector<std::string> ResultRow::get_text_list(std::string_view column) const {
  std::vector<std::string> items;
  cql::TypeId type{};
  if (const std::string* const bytes = find_cell(column, type)) {
    for (const cql::ValueView item : cql::unpack_value(type, *bytes))
      items.emplace_back(item.value_or(""));
  }
  return items;
}

std::vector<ResultRow> get_rows(const cql::Response& response) {
  std::vector<ResultRow> rows;
  rows.reserve(response.get_row_count());
  for (std::size_t index = 0; index < response.get_row_count(); ++index)
    rows.emplace_back(response, index);
  return rows;
}

std::string quote_cql_string(std::string_view text) {
  return cql::format_literal({cql::TypeId::text}, text);
}

std::string format_cql_map(const std::vector<std::string>& entries) {
  std::vector<std::string> pairs;
  for (std::size_t index = 0; index + 1 < entries.size(); index += 2) {
    pairs.push_back(quote_cql_string(entries[index]) + ": " + quote_cql_string(entries[index + 1]));
  }
  return "{" + join_text(pairs, ", ") + "}";
}

}  // namespace faultline::existing
