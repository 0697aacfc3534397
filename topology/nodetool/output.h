#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topology/ring/ring.h"

namespace faultline {

// A ring, and what nodetool printed about one keyspace's placement on it.
struct NodetoolOutput {
  // A row of `nodetool describering`.
  struct DescribedRange {
    RingToken end;
    NodeIds replicas;
    std::size_t line = 0;
  };

  std::string file;
  Ring ring;
  std::vector<std::size_t> node_lines;  // the line of each node's first row
  double ownership_precision = 0;       // one unit of the Owns column's last digit, as a fraction
  std::vector<DescribedRange> ranges;
};

// Parses the output of `nodetool ring`, `describering` or `status`, tolerating surrounding terminal
// text. If `text` has more than one of them, the tokens come from the first in that list. Throws
// InputError, naming `file` and the line, for a malformed row or any evidence of missing rows.
NodetoolOutput parse_nodetool_output(std::string_view text, std::string_view file,
                                     std::optional<Partitioner> partitioner = std::nullopt);

}  // namespace faultline
