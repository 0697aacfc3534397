#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/node.h"
#include "internode/message.h"

namespace faultline::server {

// Within a server, a NodeId is an index into that server's `MemberTable`, where index 0 is the
// server itself. Messages contain only addresses.
constexpr NodeId self = 0;

enum class MemberStatus : std::uint8_t {
  not_joined,  // has not claimed tokens yet
  joining,     // receives writes for its pending ranges, and streams them
  replacing,   // has a dead node's tokens, and counts as down until streaming completes
  normal,
  leaving,   // is being decommissioned
  removing,  // is dead, and other nodes are fetching its ranges
  left,
};

// The state that a node gossips about itself.
struct ApplicationState {
  MemberStatus member_status = MemberStatus::not_joined;
  NodeInfo node_info;
  std::string host_id;  // 16 bytes
  Endpoint client_endpoint;
  bool is_serving = false;
  bool is_shut_down = false;
  std::string schema_version;

  bool operator==(const ApplicationState&) const = default;
};

void encode_state(const ApplicationState& state, ByteWriter& out);
ApplicationState decode_application_state(ByteReader& in);

// The version of one node's gossiped state. A greater value is newer.
struct HeartbeatState {
  std::uint64_t generation = 0;  // increases at each start; 0 if unknown
  std::uint64_t heartbeat = 0;
  std::uint64_t revision = 0;  // of the application state

  auto operator<=>(const HeartbeatState&) const = default;
};

void encode_state(const HeartbeatState& heartbeat_state, ByteWriter& out);
HeartbeatState decode_heartbeat_state(ByteReader& in);

struct Member {
  internode::Address address = 0;
  ApplicationState state;
  HeartbeatState heartbeat_state;
  bool is_alive = false;
  Time down_since{};
  bool has_failed_join = false;  // became unreachable while joining

  bool has_tokens() const {
    return state.member_status > MemberStatus::joining && state.member_status < MemberStatus::left;
  }
  bool is_joining() const {
    return state.member_status == MemberStatus::joining && !has_failed_join;
  }
  bool is_leaving() const {
    return state.member_status == MemberStatus::leaving ||
           state.member_status == MemberStatus::removing;
  }
};

// Every node that this node knows of. References stay valid as the table grows.
class MemberTable {
 public:
  explicit MemberTable(internode::Address local_address);

  // Adds `address` if it is new.
  NodeId get_or_add_id(internode::Address address);

  NodeId size() const { return static_cast<NodeId>(addresses_.size()); }
  Member& operator[](NodeId node) { return *members_[node]; }
  const Member& operator[](NodeId node) const { return *members_[node]; }

  template <class Predicate>
  NodeIds select_nodes(Predicate predicate) const {
    NodeIds nodes;
    for (NodeId node = 0; node < size(); ++node) {
      if (std::invoke(predicate, (*this)[node])) nodes.push_back(node);
    }
    return nodes;
  }
  // Returns the sorted addresses of the members that satisfy `predicate`.
  template <class Predicate>
  std::vector<internode::Address> select_addresses(Predicate predicate) const {
    std::vector<internode::Address> addresses;
    for (const NodeId node : select_nodes(predicate)) addresses.push_back(addresses_[node]);
    std::ranges::sort(addresses);
    return addresses;
  }

  const std::string& get_dc(NodeId node) const { return (*this)[node].state.node_info.dc; }
  // Returns dotted-decimal text, such as `127.0.2.1`.
  std::string format_address(NodeId node) const;

 private:
  std::vector<internode::Address> addresses_;
  std::vector<std::unique_ptr<Member>> members_;
};

}  // namespace faultline::server
