#include "topology/ring/address.h"

#include <algorithm>
#include <array>

#include <arpa/inet.h>

#include "base/text.h"

namespace faultline {

NodeAddress::NodeAddress(std::string_view text) {
  text = trim_whitespace(text.substr(text.rfind('/') + 1));
  const std::size_t bracket = text.find(']');
  if (text.starts_with('[') && bracket != std::string_view::npos) {
    port = text.substr(std::min(bracket + 2, text.size()));
    text = text.substr(1, bracket - 1);
  } else if (std::ranges::count(text, ':') == 1) {
    port = text.substr(text.find(':') + 1);
    text = text.substr(0, text.find(':'));
  }
  host = to_lower(text.substr(0, text.find('%')));  // without an IPv6 scope
  std::array<char, 16> bytes{};
  const bool is_v6 = host.find(':') != std::string::npos;
  is_ip = inet_pton(is_v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) == 1;
  if (is_ip) host.assign(bytes.data(), is_v6 ? 16 : 4);
}

bool NodeAddress::is_same_endpoint(const NodeAddress& other) const {
  return host == other.host && (port.empty() || other.port.empty() || port == other.port);
}

}  // namespace faultline
