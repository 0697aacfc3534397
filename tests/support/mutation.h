#pragma once

#include <string>

#include "base/random.h"

namespace faultline::testing {

// Applies one to three random mutations: replace a byte, delete a range, or duplicate a range.
inline std::string mutate_bytes(std::string bytes, Random& random) {
  for (auto remaining_count = random.next_between(1, 3); remaining_count > 0 && !bytes.empty();
       --remaining_count) {
    const std::size_t offset = random.next_below(bytes.size());
    const std::size_t length = 1 + random.next_below(8);
    const auto kind = random.next_below(3);
    if (kind == 0) bytes[offset] = static_cast<char>(random.next_uint64());
    if (kind == 1) bytes.erase(offset, length);
    if (kind == 2) bytes.insert(offset, bytes.substr(random.next_below(bytes.size()), length));
  }
  return bytes;
}

}  // namespace faultline::testing
