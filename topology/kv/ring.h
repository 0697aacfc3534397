#pragma once

#include <functional>

#include "topology/kv/config.h"

namespace faultline::kv {

// The first 64 bits of the MD5 digest.
Token compute_md5_position(std::string_view text);

// Returns the sorted tokens of `host`. The result for a larger `count` is a superset.
std::vector<Token> make_virtual_node_tokens(std::string_view host, int count);
inline constexpr int default_virtual_nodes = 32;

// One of a request's N replicas. `node` is `primary`, or a fallback for it.
struct PreferenceListEntry {
  NodeId node = 0;
  NodeId primary = 0;
  bool operator==(const PreferenceListEntry&) const = default;
};

// The replica placement of a key-value flavor. Nodes without tokens are excluded.
class Ring {
 public:
  Ring(const Layout& layout, const StoreConfig& rules);

  // Returns the `n` primaries of `key`, on distinct hosts. With fewer than `n` hosts, hosts repeat.
  NodeIds get_primaries(Token key, int n) const;

  // Returns the primaries that are up, then a fallback for each other primary, while any remain.
  std::vector<PreferenceListEntry> get_preference_list(
      Token key, int n, const std::function<bool(NodeId)>& is_up) const;

 private:
  std::size_t find_first_point(Token key) const;
  NodeIds list_hosts_from(std::size_t point) const;

  const Flavor* flavor_;
  std::vector<std::pair<Token, NodeId>> points_;
  std::vector<std::size_t> dc_indexes_;
  std::size_t host_count_ = 0;
};

}  // namespace faultline::kv
