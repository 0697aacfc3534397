#include "runtime/endpoint.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"

namespace faultline {
namespace {

bool is_valid_host(std::string_view host) {
  // An IPv6 address may end in a zone, such as `%eth0`.
  const std::string_view punctuation = std::ranges::count(host, ':') > 1 ? ".-_:%" : ".-_";
  return !host.empty() && std::ranges::all_of(host, [&](char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 ||
           contains(punctuation, character);
  });
}

}  // namespace

Endpoint parse_endpoint(std::string_view text, std::uint16_t default_port) {
  std::string_view host = trim_whitespace(text);
  std::string_view port_suffix;
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && (host.find(':') == colon || host[colon - 1] == ']')) {
    port_suffix = host.substr(colon);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_valid_host(host) || contains(port_suffix, '/')) {
    throw InputError(
        fmt::format("expected HOST or HOST:PORT, got '{}'", escape_control_characters(text)));
  }
  Endpoint endpoint{std::string(host), default_port};
  if (!port_suffix.empty()) endpoint.port = parse_integer(port_suffix.substr(1), 1, UINT16_MAX);
  return endpoint;
}

std::string format_endpoint(const Endpoint& endpoint) {
  const bool is_ipv6 = endpoint.address.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_ipv6 ? '[' + endpoint.address + ']' : endpoint.address,
                     endpoint.port);
}

}  // namespace faultline
