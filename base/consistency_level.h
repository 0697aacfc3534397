#pragma once

#include <cstdint>
#include <string_view>

namespace faultline {

// A consistency level. The values are the native protocol's codes.
enum class ConsistencyLevel : std::uint8_t {
  any = 0,
  one = 1,
  two = 2,
  three = 3,
  quorum = 4,
  all = 5,
  local_quorum = 6,
  each_quorum = 7,
  serial = 8,
  local_serial = 9,
  local_one = 10,
  node_local = 11,  // reads the local state of one replica
};

constexpr bool is_serial(ConsistencyLevel level) {
  return level == ConsistencyLevel::serial || level == ConsistencyLevel::local_serial;
}
// Whether only replicas in the coordinator's datacenter count.
constexpr bool is_local(ConsistencyLevel level) {
  return level == ConsistencyLevel::local_one || level == ConsistencyLevel::local_quorum ||
         level == ConsistencyLevel::local_serial;
}

// Returns the CQL spelling, such as `LOCAL_QUORUM`.
std::string_view get_name(ConsistencyLevel level);
// Case-insensitive, and accepts `-` for `_`. Throws InputError.
ConsistencyLevel parse_level(std::string_view text);

}  // namespace faultline
