#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cluster/links.h"
#include "cluster/target.h"
#include "internode/message.h"

namespace faultline::sim {

// Simulated nodes are 127.1.0.1, 127.1.0.2 and so on.
internode::Address get_address(NodeId node);
NodeId get_node_id(internode::Address address);
Endpoint get_cql_endpoint(NodeId node);

// Delivers messages between simulated nodes. Latency is a fraction of a millisecond, with rare
// outliers, and has head-of-line blocking as in TCP. The link rules are applied afterwards.
class SimulatedNetwork {
 public:
  SimulatedNetwork(const Layout& layout, Duration wan_rtt, Random random);

  LinkModel& get_link_model() { return links_; }
  void set_observer(Target::MessageObserver observer) { observer_ = std::move(observer); }
  // The send time of the last delivered message that was not gossip.
  Time get_last_activity_time() const { return last_activity_time_; }

  // Creates the transport for one incarnation of `node`. Destroying it drops the messages in flight
  // to that node.
  std::unique_ptr<internode::Transport> attach_node(NodeId node, Host& host);

 private:
  class NodeTransport;

  void send_message(NodeId from, NodeId to, internode::Message&& message, Time now);
  Duration draw_lan_latency();

  Random random_;
  LinkModel links_;
  Target::MessageObserver observer_;
  std::vector<NodeTransport*> transports_;              // null for a dead node
  std::vector<std::vector<Time>> last_delivery_times_;  // by sender and receiver
  Time last_activity_time_ = 0s;
};

}  // namespace faultline::sim
