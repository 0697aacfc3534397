#pragma once

#include <string>
#include <string_view>

namespace faultline {

// A node's address in any of its spellings: `10.0.0.1`, `/10.0.0.1:7000`, `[::1]:7000`, `db-1`.
struct NodeAddress {
  explicit NodeAddress(std::string_view text);

  // Whether both name one host, and one port if both have a port.
  bool is_same_endpoint(const NodeAddress& other) const;

  std::string host;  // the 4 or 16 bytes of an IP address, or else a name in lower case
  std::string port;
  bool is_ip = false;
};

}  // namespace faultline
