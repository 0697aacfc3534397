#include "cluster/links.h"

#include <algorithm>

#include "base/contains.h"
#include "topology/layout.h"

namespace faultline {

LinkModel::LinkModel(const Layout& layout, Duration wan_rtt, Random random)
    : wan_delay_(wan_rtt / 2), random_(random) {
  set_layout(layout);
}

void LinkModel::set_layout(const Layout& layout) {
  const std::vector<std::string> names = list_datacenters(layout);
  dc_indexes_.clear();
  for (const NodeInfo& node : layout) {
    dc_indexes_.push_back(std::ranges::find(names, node.dc) - names.begin());
  }
}

void LinkModel::set_rules(std::vector<LinkRule> rules) {
  rules_ = std::move(rules);
  rule_states_.clear();
  for (std::size_t rule_index = 0; rule_index < rules_.size(); ++rule_index) {
    for (const NodeId from : rules_[rule_index].from) {
      for (const NodeId to : rules_[rule_index].to) {
        if (from != to) rule_states_[{from, to}].push_back({rule_index});
      }
    }
  }
}

std::optional<Time> LinkModel::compute_arrival_time(NodeId from, NodeId to,
                                                    internode::MessageKind kind,
                                                    std::size_t byte_count, Time now) {
  Duration delay = dc_indexes_.at(from) == dc_indexes_.at(to) ? 0s : wan_delay_;
  const auto states = rule_states_.find({from, to});
  if (states == rule_states_.end()) return now + delay;

  for (LinkRuleState& state : states->second) {
    const LinkRule& rule = rules_[state.rule_index];
    if (!rule.kinds.empty() && !contains(rule.kinds, kind)) continue;
    if (random_.next_bool(rule.loss_percent, 100)) return std::nullopt;
    delay += rule.delay + random_.next_between(0s, rule.jitter);
    if (rule.bytes_per_second > 0) {
      const Duration transmission_time(byte_count * Duration(1s).count() / rule.bytes_per_second);
      state.busy_until = std::max(state.busy_until, now) + transmission_time;
      delay += state.busy_until - now;
    }
  }
  return now + delay;
}

}  // namespace faultline
