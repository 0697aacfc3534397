#include "cluster/sim/network.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace faultline::sim {
namespace {

constexpr internode::Address first_address = 0x7F010001;

}  // namespace

internode::Address get_address(NodeId node) { return first_address + node; }
NodeId get_node_id(internode::Address address) {
  return static_cast<NodeId>(address - first_address);
}

Endpoint get_cql_endpoint(NodeId node) {
  const internode::Address address = get_address(node);
  return {fmt::format("127.1.{}.{}", address >> 8 & 0xFF, address & 0xFF), 9042};
}

class SimulatedNetwork::NodeTransport final : public internode::Transport {
 public:
  NodeTransport(SimulatedNetwork& network, NodeId node, Host& host)
      : network_(network), node_(node), host_(host) {}
  ~NodeTransport() override { network_.transports_[node_] = nullptr; }

  void start_receiving(ReceiveCallback receiver) override {
    receiver_ = std::move(receiver);
    network_.transports_[node_] = this;
  }

  void send_message(internode::Address to, internode::Message message) override {
    if (get_node_id(to) >= network_.transports_.size()) return;
    network_.send_message(node_, get_node_id(to), std::move(message), host_.get_time());
  }

  // Stores `message` in `in_flight_`, so that the timer's closure needs no heap allocation.
  void deliver_message(NodeId from, internode::Message&& message, Duration delay) {
    if (free_indexes_.empty()) {
      free_indexes_.push_back(in_flight_.size());
      in_flight_.emplace_back();
    }
    const std::uint32_t index = free_indexes_.back();
    free_indexes_.pop_back();
    in_flight_[index] = std::move(message);
    host_.schedule_task(delay, [this, index, from] {
      const internode::Message arrived = std::move(in_flight_[index]);
      free_indexes_.push_back(index);
      receiver_(get_address(from), arrived);
    });
  }

 private:
  SimulatedNetwork& network_;
  NodeId node_;
  Host& host_;
  ReceiveCallback receiver_;
  std::vector<internode::Message> in_flight_;
  std::vector<std::uint32_t> free_indexes_;
};

SimulatedNetwork::SimulatedNetwork(const Layout& layout, Duration wan_rtt, Random random)
    : random_(random), links_(layout, wan_rtt, random_.fork_generator()) {}

std::unique_ptr<internode::Transport> SimulatedNetwork::attach_node(NodeId node, Host& host) {
  if (node >= transports_.size()) {
    transports_.resize(node + 1);
    last_delivery_times_.resize(node + 1);
  }
  return std::make_unique<NodeTransport>(*this, node, host);
}

void SimulatedNetwork::send_message(NodeId from, NodeId to, internode::Message&& message,
                                    Time now) {
  const internode::MessageKind kind = internode::get_message_kind(message.verb);
  std::optional<Time> arrival_time;
  if (transports_[to] != nullptr) {
    std::vector<Time>& delivery_times = last_delivery_times_[from];
    if (to >= delivery_times.size()) delivery_times.resize(transports_.size());
    delivery_times[to] = std::max(delivery_times[to], now + draw_lan_latency());
    arrival_time =
        links_.compute_arrival_time(from, to, kind, message.payload.size(), delivery_times[to]);
  }
  if (observer_)
    observer_({now, arrival_time, from, to, message.verb, message.id, message.payload});
  if (!arrival_time) return;
  if (kind != internode::MessageKind::gossip) last_activity_time_ = now;
  transports_[to]->deliver_message(from, std::move(message), *arrival_time - now);
}

Duration SimulatedNetwork::draw_lan_latency() {
  // 0.1% of the messages take 5 to 50 ms, and 1% take 0.5 to 5 ms.
  const std::uint64_t sample = random_.next_below(1000);
  if (sample == 0) return random_.next_between(5ms, 50ms);
  if (sample <= 10) return random_.next_between(500us, 5ms);
  return random_.next_between(100us, 400us);
}

}  // namespace faultline::sim
