#include "cluster/existing/link_probe.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/contains.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

// Keeps the number of probes linear in the number of nodes.
constexpr int max_coordinators_per_datacenter = 4;
// For a command that returns before its rules apply. It exceeds the default write timeout of 2 s,
// so that there is a second round.
constexpr Duration link_cut_timeout = 3s;

// A write goes to every replica, so its outcome depends only on how many can acknowledge it.
std::optional<LinkProbe> make_link_probe(NodeId coordinator, const RecoveryTable::ProbeKey& key,
                                         const std::vector<LinkRule>& rules,
                                         const NodeSet& stopped) {
  LinkProbe probe{.coordinator = coordinator, .key = key.kind};
  std::size_t reachable_count = 0;
  for (const NodeId replica : key.replicas) {
    if (stopped.contains(replica)) continue;
    if (is_link_cut(rules, replica, coordinator)) {
      probe.cut_replicas.push_back(replica);
    } else {
      ++reachable_count;
    }
  }
  std::map<std::size_t, ConsistencyLevel> levels{
      {1, ConsistencyLevel::one}, {2, ConsistencyLevel::two}, {3, ConsistencyLevel::three}};
  levels.emplace(compute_majority(key.replicas.size()), ConsistencyLevel::quorum);
  levels.emplace(key.replicas.size(), ConsistencyLevel::all);
  const auto level = levels.upper_bound(reachable_count);
  if (level == levels.end() || level->first > reachable_count + probe.cut_replicas.size()) {
    return std::nullopt;
  }
  probe.level = level->second;
  return probe;
}

}  // namespace

bool is_link_cut(const std::vector<LinkRule>& rules, NodeId from, NodeId to) {
  return from != to && std::ranges::any_of(rules, [&](const LinkRule& rule) {
           return contains(rule.from, from) && contains(rule.to, to);
         });
}

LinkProbes plan_link_probes(const std::vector<LinkRule>& rules, const NodeSet& stopped,
                            const Layout& layout,
                            const std::vector<RecoveryTable::ProbeKey>& keys) {
  LinkProbes probes;
  for (NodeId sender = 0; sender < layout.size(); ++sender) {
    const auto key = std::ranges::find_if(keys, [&](const RecoveryTable::ProbeKey& candidate) {
      return contains(candidate.replicas, sender);
    });
    if (stopped.contains(sender) || key == keys.end()) continue;
    std::map<std::string, int> coordinator_counts;
    for (NodeId receiver = 0; receiver < layout.size(); ++receiver) {
      if (stopped.contains(receiver) || !is_link_cut(rules, sender, receiver)) continue;
      int& coordinator_count = coordinator_counts[layout[receiver].dc];
      ++coordinator_count;
      if (coordinator_count > max_coordinators_per_datacenter) continue;
      const std::optional<LinkProbe> probe = make_link_probe(receiver, *key, rules, stopped);
      if (probe && !contains(probes, *probe)) probes.push_back(*probe);
    }
  }
  return probes;
}

void send_link_probes(EventLoop& loop, RecoveryTable& recovery_table, const LinkProbes& probes,
                      const std::function<void(const LinkProbes&)>& handler) {
  const auto succeeded = std::make_shared<LinkProbes>();
  const auto send_probe = [&](const LinkProbe& probe, const StatusCallback& done) {
    recovery_table.write_probe_key(probe.coordinator, probe.key, probe.level,
                                   [=](const Status& status) {
                                     if (status.is_ok()) succeeded->push_back(probe);
                                     done({});
                                   });
  };
  for_each_concurrently(loop, probes, send_probe, [=](const Status&) { handler(*succeeded); });
}

void wait_until_links_are_cut(EventLoop& loop, RecoveryTable& recovery_table,
                              const LinkProbes& probes, const StatusCallback& done) {
  const auto remaining = std::make_shared<LinkProbes>(probes);
  const auto check_links = [&loop, &recovery_table, remaining](const StatusCallback& on_complete,
                                                               const RetryCallback& retry) {
    send_link_probes(loop, recovery_table, *remaining, [=](const LinkProbes& succeeded) {
      if (succeeded.empty()) return on_complete({});
      *remaining = succeeded;
      retry(fmt::format("{} still receives acknowledgements from {}",
                        format_node_name(succeeded[0].coordinator),
                        format_node_list(succeeded[0].cut_replicas)));
    });
  };
  poll_until(loop, 100ms, link_cut_timeout, check_links, [done](const Status& status) {
    if (status.is_ok()) return done(status);
    done(Status::make_failure("the partition command succeeded but had no observed effect: " +
                              status.get_message()));
  });
}

}  // namespace faultline::existing
