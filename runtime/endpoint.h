#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/host.h"

namespace faultline {

// Parses `HOST`, `HOST:PORT`, `IPV6` or `[IPV6]:PORT`. The result's address has no brackets. Throws
// InputError.
Endpoint parse_endpoint(std::string_view text, std::uint16_t default_port);

// `10.0.0.2:9042` or `[::1]:9042`, which is also valid in a URL.
std::string format_endpoint(const Endpoint& endpoint);

}  // namespace faultline
