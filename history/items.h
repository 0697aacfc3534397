#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "history/operation.h"

namespace faultline {

// A list value, such as [["append",3,17],["r",4,null]], is stored as a flat sequence of integers.
// The lowest integers are reserved for null (`no_value`), the brackets of inner lists, and tags.
using ItemSpan = std::span<const std::int64_t>;

namespace item {
inline constexpr std::int64_t open = no_value + 1;
inline constexpr std::int64_t close = no_value + 2;
}  // namespace item

// The tag that an inner list may start with.
enum class ListTag : std::uint8_t {
  append,
  r,
  rows,
  a,
  b,
  a_from,
  b_from,
  ttl,
  limit,
  page,
  reversed,
  only_a,
  partitions,
  view,
  saw,
  cart,
  item,
};

constexpr std::int64_t to_item(ListTag tag) { return item::close + 1 + static_cast<int>(tag); }
// Throws InputError.
ListTag parse_list_tag(std::string_view name);

// Adds an inner list.
void push_list(std::vector<std::int64_t>& items, std::initializer_list<std::int64_t> inner);
// Removes the first inner list, and everything before it, from `items`. Returns that list's
// elements.
ItemSpan take_list(ItemSpan& items);

// Appends the list as JSON.
void append_items(std::string& out, ItemSpan items);
std::string format_items(ItemSpan items);

}  // namespace faultline
