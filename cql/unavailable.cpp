#include "cql/unavailable.h"

#include <charconv>

namespace faultline::cql {

bool may_apply_unavailable_write(std::string_view product, std::string_view version,
                                 bool is_counter_update) {
  // The leader applies the update locally before it counts the live replicas.
  if (product == "scylladb") return is_counter_update;
  // From 6.0, a coordinator whose cluster metadata was behind repeats a write that it has already
  // sent, and counts the live replicas again.
  int major_version = 0;
  std::from_chars(version.data(), version.data() + version.size(), major_version);
  return product == "cassandra" && major_version >= 6;
}

}  // namespace faultline::cql
