#include "cluster/loopback/addresses.h"

#include <random>

#include "internode/framing.h"

namespace faultline {

LoopbackAddresses::LoopbackAddresses(Host& host) {
  // Does not use the test's seed, because concurrent runs may have the same seed.
  Random random{std::random_device()()};
  for (int remaining_attempt_count = 20; !reservation_; --remaining_attempt_count) {
    // An aligned block of 512 addresses from 127.16.0.0 to 127.127.255.255.
    block_ = 127U << 24 | random.next_between(16 * 128, 128 * 128 - 1) << 9;
    try {
      reservation_ = host.open_listener(
          {get_listen_address(max_node_count), internode::storage_port}, [](auto) {});
    } catch (const HarnessError&) {
      if (remaining_attempt_count == 0) throw;
    }
  }
}

std::string LoopbackAddresses::get_listen_address(NodeId node) const {
  return internode::format_address(block_ + node + 1);
}

std::optional<NodeId> LoopbackAddresses::get_node_id(internode::Address address) const {
  const internode::Address offset = address - get_broadcast_address(0);
  if (offset >= max_node_count) return std::nullopt;
  return offset;
}

}  // namespace faultline
