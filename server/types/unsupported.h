#pragma once

#include <string_view>

namespace faultline::server {

// The prefix of the error message for a Cassandra feature that this server does not implement. Such
// a response is no evidence of Cassandra's behavior, so it must not decide a scenario's verdict.
inline constexpr std::string_view unsupported_prefix = "The bundled server does not support";

}  // namespace faultline::server
