#pragma once

#include <vector>

#include "base/bytes.h"

namespace faultline::server {

// Writes the number of items, and calls `write(item)` for each.
template <class Items, class Write>
void write_list(ByteWriter& out, const Items& items, Write write) {
  out.write_vint(items.size());
  for (const auto& item : items) write(item);
}

// Throws `MalformedBytesError` if the count exceeds the number of remaining bytes.
inline std::size_t read_count(ByteReader& in) {
  const std::uint64_t count = in.read_vint();
  if (count > in.get_remaining().size())
    throw MalformedBytesError("a count exceeds the data after it");
  return count;
}

// The inverse of `write_list`. `read()` decodes one item.
template <class Read>
auto read_list(ByteReader& in, Read read) {
  std::vector<decltype(read())> items;
  const std::size_t count = read_count(in);
  constexpr std::size_t max_reserved_count = 4096;  // `count` is untrusted
  items.reserve(std::min(count, max_reserved_count));
  while (items.size() < count) items.push_back(read());
  return items;
}

inline void write_flag(ByteWriter& out, bool flag) { out.write_fixed<std::uint8_t>(flag); }
inline bool read_flag(ByteReader& in) { return in.read_fixed<std::uint8_t>() != 0; }
inline std::string read_text(ByteReader& in) { return std::string(in.read_length_prefixed()); }

}  // namespace faultline::server
