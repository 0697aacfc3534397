#include "history/items.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/names.h"

namespace faultline {
namespace {

// In the order of ListTag.
constexpr auto tag_names = std::to_array<std::string_view>(
    {"append", "r", "rows", "a", "b", "a>=", "b>=", "ttl", "limit", "page", "reversed", "only-a",
     "partitions", "view", "saw", "cart", "item"});
constexpr std::int64_t first_tag = to_item(ListTag{});

void append_item(std::string& out, std::int64_t item) {
  if (item >= first_tag + std::ssize(tag_names)) {
    std::array<char, 20> digits;
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), item).ptr);
  } else if (item >= first_tag) {
    out.append(1, '"').append(tag_names.at(item - first_tag)) += '"';
  } else if (item == no_value) {
    out += "null";
  } else {
    out += item == item::open ? '[' : ']';
  }
}

}  // namespace

ListTag parse_list_tag(std::string_view name) {
  const auto* found = std::ranges::find(tag_names, name);
  if (found != tag_names.end()) return static_cast<ListTag>(found - tag_names.begin());
  throw InputError(
      format_unknown_name_error("list tag", name, {tag_names.begin(), tag_names.end()}));
}

void push_list(std::vector<std::int64_t>& items, std::initializer_list<std::int64_t> inner) {
  items.push_back(item::open);
  items.insert(items.end(), inner);
  items.push_back(item::close);
}

ItemSpan take_list(ItemSpan& items) {
  auto first = std::ranges::find(items, item::open);
  if (first != items.end()) ++first;
  auto last = first;
  for (int depth = 0; last != items.end(); ++last) {
    if (*last == item::open) ++depth;
    if (*last != item::close) continue;
    if (depth == 0) break;
    --depth;
  }
  items = {last == items.end() ? last : last + 1, items.end()};
  return {first, last};
}

void append_items(std::string& out, ItemSpan items) {
  out += '[';
  for (const std::int64_t item : items) {
    if (item != item::close && out.back() != '[') out += ',';
    append_item(out, item);
  }
  out += ']';
}

std::string format_items(ItemSpan items) {
  std::string text;
  append_items(text, items);
  return text;
}

}  // namespace faultline
