#pragma once

#include "cql/error.h"

namespace faultline::cql {

// Whether the node rejected the request only because the replicas of system_auth are unavailable,
// as in a partition. Cassandra uses the same error codes as for a wrong password or a missing
// grant.
inline bool is_auth_unavailable(const Error& error) {
  return error.message.find("Unable to perform auth") != std::string::npos;
}

}  // namespace faultline::cql
