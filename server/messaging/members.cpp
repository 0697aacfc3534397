#include "server/messaging/members.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

namespace faultline::server {

void encode_state(const ApplicationState& state, ByteWriter& out) {
  out.write_vint(static_cast<std::uint8_t>(state.member_status));
  out.write_length_prefixed(state.node_info.dc);
  out.write_length_prefixed(state.node_info.rack);
  out.write_vint(state.node_info.tokens.size());
  for (const Token token : state.node_info.tokens) out.write_fixed(token);
  out.write_length_prefixed(state.host_id);
  out.write_length_prefixed(state.client_endpoint.address);
  out.write_fixed(state.client_endpoint.port);
  out.write_vint(state.is_serving);
  out.write_vint(state.is_shut_down);
  out.write_length_prefixed(state.schema_version);
}

ApplicationState decode_application_state(ByteReader& in) {
  ApplicationState state;
  state.member_status = static_cast<MemberStatus>(in.read_vint());
  state.node_info.dc = in.read_length_prefixed();
  state.node_info.rack = in.read_length_prefixed();
  for (auto remaining_count = in.read_vint(); remaining_count > 0; --remaining_count)
    state.node_info.tokens.push_back(in.read_fixed<Token>());
  state.host_id = in.read_length_prefixed();
  state.client_endpoint.address = in.read_length_prefixed();
  state.client_endpoint.port = in.read_fixed<std::uint16_t>();
  state.is_serving = in.read_vint() != 0;
  state.is_shut_down = in.read_vint() != 0;
  state.schema_version = in.read_length_prefixed();
  return state;
}

void encode_state(const HeartbeatState& heartbeat_state, ByteWriter& out) {
  out.write_fixed(heartbeat_state.generation);
  out.write_vint(heartbeat_state.heartbeat);
  out.write_vint(heartbeat_state.revision);
}

HeartbeatState decode_heartbeat_state(ByteReader& in) {
  return {in.read_fixed<std::uint64_t>(), in.read_vint(), in.read_vint()};
}

MemberTable::MemberTable(internode::Address local_address) {
  (*this)[get_or_add_id(local_address)].is_alive = true;
}

NodeId MemberTable::get_or_add_id(internode::Address address) {
  const auto existing = std::ranges::find(addresses_, address);
  if (existing != addresses_.end()) return static_cast<NodeId>(existing - addresses_.begin());
  if (size() == std::numeric_limits<NodeId>::max()) throw MalformedBytesError("too many nodes");
  addresses_.push_back(address);
  members_.push_back(std::make_unique<Member>(Member{.address = address}));
  return size() - 1;
}

std::string MemberTable::format_address(NodeId node) const {
  const internode::Address address = addresses_[node];
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 0xFF, address >> 8 & 0xFF,
                     address & 0xFF);
}

}  // namespace faultline::server
