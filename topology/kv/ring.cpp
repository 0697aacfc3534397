#include "topology/kv/ring.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/errors.h"
#include "topology/layout.h"
#include "topology/md5.h"

namespace faultline::kv {

Token compute_md5_position(std::string_view text) {
  const auto digest = compute_md5_digest(text);
  return ByteReader({digest.data(), digest.size()}).read_fixed<Token>();
}

std::vector<Token> make_virtual_node_tokens(std::string_view host, int count) {
  std::vector<Token> tokens(count);
  for (int i = 0; i < count; ++i) tokens[i] = compute_md5_position(fmt::format("{}#{}", host, i));
  std::ranges::sort(tokens);
  return tokens;
}

Ring::Ring(const Layout& layout, const StoreConfig& rules) : flavor_(rules.flavor) {
  const std::vector<std::string> dcs = list_datacenters(layout);
  for (const NodeInfo& node : layout)
    dc_indexes_.push_back(std::ranges::find(dcs, node.dc) - dcs.begin());
  NodeIds hosts = list_all_nodes(layout);
  std::erase_if(hosts, [&](NodeId node) { return layout[node].tokens.empty(); });
  host_count_ = hosts.size();
  if (!flavor_->has_partitions) {
    for (const NodeId host : hosts) {
      for (const Token token : layout[host].tokens) points_.emplace_back(token, host);
    }
  } else if (!hosts.empty()) {
    const std::uint64_t width = UINT64_MAX / rules.ring_size + 1;
    for (std::uint64_t i = 0; std::cmp_less(i, rules.ring_size); ++i) {
      points_.emplace_back(static_cast<Token>(i * width), hosts[i % hosts.size()]);
    }
    host_count_ = std::min(host_count_, points_.size());
  }
  std::ranges::sort(points_);
}

NodeIds Ring::get_primaries(Token key, int n) const {
  const NodeIds hosts = list_hosts_from(find_first_point(key));
  const auto requested_count = static_cast<std::size_t>(n);
  const std::size_t distinct_count = std::min(requested_count, hosts.size());
  NodeIds selected;
  // No datacenter gets a second replica before each has one, and so on.
  std::vector<std::size_t> dc_replica_counts(dc_indexes_.size());
  for (std::size_t max_per_dc = flavor_->spreads_over_datacenters ? 1 : requested_count;
       selected.size() < distinct_count; ++max_per_dc) {
    for (const NodeId host : hosts) {
      if (selected.size() == distinct_count || dc_replica_counts[dc_indexes_[host]] == max_per_dc ||
          contains(selected, host))
        continue;
      selected.push_back(host);
      ++dc_replica_counts[dc_indexes_[host]];
    }
  }
  while (distinct_count > 0 && selected.size() < requested_count)
    selected.push_back(selected[selected.size() - distinct_count]);
  return selected;
}

std::vector<PreferenceListEntry> Ring::get_preference_list(
    Token key, int n, const std::function<bool(NodeId)>& is_up) const {
  const NodeIds primaries = get_primaries(key, n);
  std::vector<PreferenceListEntry> entries;
  NodeIds down_primaries;
  for (const NodeId primary : primaries) {
    if (is_up(primary)) {
      entries.push_back({primary, primary});
    } else {
      down_primaries.push_back(primary);
    }
  }
  if (down_primaries.empty()) return entries;

  NodeIds fallbacks;
  const std::size_t first = find_first_point(key);
  if (flavor_->fallback == FallbackPolicy::next_host) {
    fallbacks = list_hosts_from(first);
    std::erase_if(fallbacks, [&](NodeId host) { return contains(primaries, host); });
  } else if (flavor_->fallback == FallbackPolicy::next_partition) {
    for (std::size_t step = primaries.size(); step < points_.size(); ++step) {
      fallbacks.push_back(points_[(first + step) % points_.size()].second);
    }
  }
  std::erase_if(fallbacks, std::not_fn(is_up));
  for (std::size_t i = 0; i < std::min(down_primaries.size(), fallbacks.size()); ++i) {
    entries.push_back({fallbacks[i], down_primaries[i]});
  }
  return entries;
}

std::size_t Ring::find_first_point(Token key) const {
  return std::ranges::lower_bound(points_, std::pair(key, NodeId{0})) - points_.begin();
}

// Returns the distinct hosts in clockwise order, starting at `point`.
NodeIds Ring::list_hosts_from(std::size_t point) const {
  NodeIds hosts;
  std::vector<bool> is_visited(dc_indexes_.size());
  for (; hosts.size() < host_count_; ++point) {
    const NodeId host = points_[point % points_.size()].second;
    if (!is_visited[host]) hosts.push_back(host);
    is_visited[host] = true;
  }
  return hosts;
}

}  // namespace faultline::kv
