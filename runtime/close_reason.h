#pragma once

#include <cstdint>
#include <string>

namespace faultline {

enum class CloseCause : std::uint8_t {
  other,
  closed_by_peer,      // end of file, or a reset
  tls_failure,         // a failed handshake, an untrusted certificate or an alert
  malformed_response,  // the peer speaks another protocol
};

// Why a connection ended, or could not be established.
struct CloseReason {
  CloseCause cause = CloseCause::other;
  std::string message;
};

}  // namespace faultline
