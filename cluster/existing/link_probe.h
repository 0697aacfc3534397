#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cluster/existing/quorum_guard.h"
#include "cluster/existing/recovery_table.h"

namespace faultline::existing {

// A write whose consistency level can be met only if an acknowledgement crosses a link that is to
// be cut. A partition has taken effect once such writes succeeded before its commands and fail
// after them.
struct LinkProbe {
  NodeId coordinator = 0;
  std::string key;
  ConsistencyLevel level = ConsistencyLevel::all;
  NodeIds cut_replicas;

  bool operator==(const LinkProbe&) const = default;
};
using LinkProbes = std::vector<LinkProbe>;

// Whether `rules` drop the messages from `from` to `to`.
bool is_link_cut(const std::vector<LinkRule>& rules, NodeId from, NodeId to);

// Returns probes for the links that `rules` cut, except those at `stopped` nodes.
LinkProbes plan_link_probes(const std::vector<LinkRule>& rules, const NodeSet& stopped,
                            const Layout& layout, const std::vector<RecoveryTable::ProbeKey>& keys);

// Sends all `probes` concurrently, and passes those that succeeded to `handler`.
void send_link_probes(EventLoop& loop, RecoveryTable& recovery_table, const LinkProbes& probes,
                      const std::function<void(const LinkProbes&)>& handler);

// Succeeds once all `probes` fail.
void wait_until_links_are_cut(EventLoop& loop, RecoveryTable& recovery_table,
                              const LinkProbes& probes, const StatusCallback& done);

}  // namespace faultline::existing
