#include "server/kv/routing_table.h"

#include <algorithm>

#include "server/data/lists.h"

namespace faultline::kv {
namespace {

// Partitions are assigned in node order, so all nodes must use the same order.
Layout sort_into_layout(std::vector<Peer>& peers) {
  std::ranges::sort(peers, {}, &Peer::address);
  Layout layout;
  for (const Peer& peer : peers) layout.push_back(peer.node_info);
  return layout;
}

}  // namespace

RoutingTable::RoutingTable(std::vector<Peer> peers, const StoreConfig& config)
    : peers_(std::move(peers)), ring_(sort_into_layout(peers_), config) {}

std::vector<Address> RoutingTable::get_primaries(Token key, int n) const {
  std::vector<Address> primaries;
  for (const NodeId node : ring_.get_primaries(key, n)) primaries.push_back(peers_[node].address);
  return primaries;
}

PreferenceList RoutingTable::get_preference_list(
    Token key, int n, const std::function<bool(const Peer&)>& is_up) const {
  PreferenceList replicas;
  for (const PreferenceListEntry& entry :
       ring_.get_preference_list(key, n, [&](NodeId node) { return is_up(peers_[node]); })) {
    replicas.push_back({peers_[entry.node].address, peers_[entry.primary].address});
  }
  return replicas;
}

std::string encode_to_bytes(const std::vector<Peer>& peers) {
  std::string bytes;
  ByteWriter out(bytes);
  server::write_list(out, peers, [&](const Peer& peer) {
    out.write_fixed(peer.address);
    out.write_length_prefixed(peer.node_info.dc);
    server::write_list(out, peer.node_info.tokens, [&](Token token) { out.write_fixed(token); });
    out.write_fixed(peer.actor);
    server::write_flag(out, peer.is_up);
  });
  return bytes;
}

std::vector<Peer> decode_peers(std::string_view bytes) {
  ByteReader in(bytes);
  return server::read_list(in, [&] {
    return Peer{in.read_fixed<Address>(),
                {.dc = server::read_text(in),
                 .tokens = server::read_list(in, [&] { return in.read_fixed<Token>(); })},
                in.read_fixed<std::uint64_t>(),
                server::read_flag(in)};
  });
}

}  // namespace faultline::kv
