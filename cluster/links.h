#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/node.h"
#include "base/random.h"
#include "base/time.h"
#include "internode/verb.h"

namespace faultline {

// A network fault on messages from any node of `from` to any node of `to`. Rules are cumulative.
struct LinkRule {
  NodeIds from;
  NodeIds to;
  std::vector<internode::MessageKind> kinds;  // empty: all traffic, streaming included
  int loss_percent = 100;
  Duration delay = 0s;
  Duration jitter = 0s;                // maximum additional random delay
  std::uint64_t bytes_per_second = 0;  // 0: no limit
};

// Decides whether and when each internode message is delivered. Used by both the simulator and the
// relay.
class LinkModel {
 public:
  LinkModel(const Layout& layout, Duration wan_rtt, Random random);

  // Must be called when a node joins or changes its datacenter.
  void set_layout(const Layout& layout);
  // Replaces all rules.
  void set_rules(std::vector<LinkRule> rules);

  // Returns the arrival time of a message sent at `now`, or nullopt if it is dropped. Within a
  // datacenter, that is `now` unless a rule delays it. Only delayed messages can be reordered.
  std::optional<Time> compute_arrival_time(NodeId from, NodeId to, internode::MessageKind kind,
                                           std::size_t byte_count, Time now);

 private:
  // The state of one rule on one directed link.
  struct LinkRuleState {
    std::size_t rule_index = 0;
    Time busy_until = 0s;  // end of the queued transmissions under a bandwidth limit
  };

  std::vector<std::size_t> dc_indexes_;
  Duration wan_delay_;
  Random random_;
  std::vector<LinkRule> rules_;
  std::map<std::pair<NodeId, NodeId>, std::vector<LinkRuleState>> rule_states_;
};

// An internode message, as reported to a message observer.
struct ObservedMessage {
  Time send_time;                    // on the clock of the target's event loop
  std::optional<Time> arrival_time;  // nullopt if dropped, or if the receiver is dead
  NodeId from = 0;
  NodeId to = 0;
  internode::Verb verb{};
  std::uint64_t id = 0;
  std::string_view payload;  // valid during the call
};

}  // namespace faultline
