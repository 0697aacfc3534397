#include "checker/rows/request.h"

#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/errors.h"

namespace faultline {
namespace {

constexpr auto integer_fields = std::to_array<std::pair<ListTag, std::int64_t RowRequest::*>>({
    {ListTag::a, &RowRequest::a},
    {ListTag::b, &RowRequest::b},
    {ListTag::ttl, &RowRequest::ttl},
    {ListTag::a_from, &RowRequest::a_from},
    {ListTag::b_from, &RowRequest::b_from},
    {ListTag::limit, &RowRequest::limit},
    {ListTag::page, &RowRequest::page},
    {ListTag::partitions, &RowRequest::partitions},
});

constexpr auto boolean_fields = std::to_array<std::pair<ListTag, bool RowRequest::*>>({
    {ListTag::reversed, &RowRequest::reversed},
    {ListTag::only_a, &RowRequest::only_a},
});

}  // namespace

RowRequest RowRequest::parse_items(ItemSpan items) {
  RowRequest request;
  while (!items.empty()) {
    const ItemSpan part = take_list(items);
    if (part.size() == 3 && part[0] == to_item(ListTag::rows)) {
      request.first = part[1];
      request.last = part[2];
    }
    for (const auto& [tag, member] : integer_fields) {
      if (part.size() == 2 && part[0] == to_item(tag)) request.*member = part[1];
    }
    for (const auto& [tag, member] : boolean_fields) {
      if (part.size() == 1 && part[0] == to_item(tag)) request.*member = true;
    }
  }
  return request;
}

std::vector<std::int64_t> RowRequest::to_items() const {
  std::vector<std::int64_t> items;
  if (first != no_value) push_list(items, {to_item(ListTag::rows), first, last});
  for (const auto& [tag, member] : integer_fields) {
    if (this->*member != no_value) push_list(items, {to_item(tag), this->*member});
  }
  for (const auto& [tag, member] : boolean_fields) {
    if (this->*member) push_list(items, {to_item(tag)});
  }
  return items;
}

void push_row(std::vector<std::int64_t>& items, const Row& row) {
  push_list(items, {row.number, row.a, row.b, row.a_time, row.b_time});
}

std::vector<Row> parse_rows(ItemSpan items) {
  std::vector<Row> rows;
  while (!items.empty()) {
    const ItemSpan row = take_list(items);
    if (row.size() != 5) {
      throw InputError(fmt::format(
          "row has {} elements, expected 5: row number, a, b, WRITETIME(a), WRITETIME(b)",
          row.size()));
    }
    rows.push_back({row[0], row[1], row[2], row[3], row[4]});
  }
  return rows;
}

}  // namespace faultline
