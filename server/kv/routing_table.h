#pragma once

#include "server/kv/protocol.h"
#include "topology/kv/ring.h"

namespace faultline::kv {

struct Peer {
  Address address = 0;
  NodeInfo node_info;
  std::uint64_t actor = 0;  // for client-assigned dots; changes at each restart
  bool is_up = true;
};

// A `PreferenceListEntry` with addresses instead of node IDs.
struct ReplicaTarget {
  Address node = 0;
  Address primary = 0;

  bool is_primary() const { return node == primary; }
};

using PreferenceList = std::vector<ReplicaTarget>;

// The ring as one node or client knows it.
class RoutingTable {
 public:
  RoutingTable(std::vector<Peer> peers, const StoreConfig& config);

  std::vector<Address> get_primaries(Token key, int n) const;
  PreferenceList get_preference_list(Token key, int n,
                                     const std::function<bool(const Peer&)>& is_up) const;

  // Sorted by address.
  const std::vector<Peer>& get_peers() const { return peers_; }

 private:
  std::vector<Peer> peers_;
  Ring ring_;
};

std::string encode_to_bytes(const std::vector<Peer>& peers);
std::vector<Peer> decode_peers(std::string_view bytes);

}  // namespace faultline::kv
