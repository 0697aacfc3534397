#pragma once

#include <string_view>

// The values of an operation's `error` that checkers interpret. Clients record other values too.
namespace faultline::error_name {

inline constexpr std::string_view unavailable = "unavailable";
inline constexpr std::string_view write_timeout = "write-timeout";
inline constexpr std::string_view cas_write_unknown = "cas-write-unknown";
inline constexpr std::string_view quorum_unmet = "quorum-unmet";

}  // namespace faultline::error_name
