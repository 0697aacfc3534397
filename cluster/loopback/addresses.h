#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/node.h"
#include "internode/message.h"

namespace faultline {

constexpr std::uint16_t cql_port = 9042;

// The loopback addresses of one cluster. Node n1 listens on 127.a.b.1 and broadcasts 127.a.(b+1).1,
// where the relay listens.
class LoopbackAddresses {
 public:
  static constexpr std::size_t max_node_count = 250;

  // Reserves an address block that no other cluster on this machine uses, by binding one of its
  // addresses. Throws HarnessError.
  explicit LoopbackAddresses(Host& host);

  std::string get_listen_address(NodeId node) const;
  internode::Address get_broadcast_address(NodeId node) const { return block_ + 256 + node + 1; }
  std::optional<NodeId> get_node_id(internode::Address broadcast) const;

 private:
  internode::Address block_ = 0;
  std::unique_ptr<Listener> reservation_;
};

}  // namespace faultline
