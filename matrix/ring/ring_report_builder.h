#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/ring/report.h"
#include "topology/ring/ownership.h"

namespace faultline {

struct KeyQuery {
  std::string text;
  std::string bytes;
};

// Computes the report of `faultline ring` for one keyspace. If `ring` includes a planned change,
// `before` is the ownership without that change.
RingReport make_ring_report(const Ring& ring, const Replication& replication,
                            const std::optional<Ownership>& before,
                            const std::vector<KeyQuery>& keys);

}  // namespace faultline
