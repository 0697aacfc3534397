#include "topology/ring/synthetic_tokens.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace faultline {

void assign_synthetic_tokens(Ring& ring) {
  const double target_count = std::max(65'536.0, 16.0 * static_cast<double>(ring.nodes.size()));
  double reported_count = 0;
  for (const RingNode& node : ring.nodes) {
    reported_count += static_cast<double>(node.reported_token_count);
  }

  NodeIds owners;
  NodeIds adjacent_owners;
  for (std::size_t index = 0; index < ring.nodes.size(); ++index) {
    RingNode& node = ring.nodes[index];
    node.tokens.clear();
    const double fraction = static_cast<double>(node.reported_token_count) / reported_count;
    owners.insert(owners.end(), std::lround(std::ceil(fraction * target_count)), index);
    if (node.is_down()) adjacent_owners.push_back(index);
  }
  Random(1).shuffle(owners);
  owners.insert(owners.end(), adjacent_owners.begin(), adjacent_owners.end());

  ring.partitioner = Partitioner::murmur3;
  ring.token_source = TokenSource::synthetic;
  for (std::size_t index = 0; index < owners.size(); ++index) {
    const double position = static_cast<double>(index) / static_cast<double>(owners.size());
    ring.nodes[owners[index]].tokens.push_back(get_token_at_position(ring.partitioner, position));
  }
}

}  // namespace faultline
