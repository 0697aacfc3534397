#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/contains.h"

namespace faultline {

// A zero-based index into the cluster's node list. Node 0 is displayed as `n1`.
using NodeId = std::uint16_t;
using NodeIds = std::vector<NodeId>;

constexpr int compute_majority(std::size_t count) { return static_cast<int>(count / 2 + 1); }

inline std::string format_node_name(NodeId node) { return "n" + std::to_string(node + 1); }

// Returns the sorted node names, such as `n1, n2, n3`.
inline std::string format_node_list(NodeIds nodes) {
  std::sort(nodes.begin(), nodes.end());
  std::string text;
  for (const NodeId node : nodes) text += (text.empty() ? "" : ", ") + format_node_name(node);
  return text;
}

// A position on the ring. A token's range is (previous token, token].
using Token = std::int64_t;

struct NodeInfo {
  std::string dc;
  std::string rack;
  std::vector<Token> tokens;  // empty if the node is not a member of the ring

  bool operator==(const NodeInfo&) const = default;
};

// A cluster's nodes, indexed by NodeId.
using Layout = std::vector<NodeInfo>;

// cassandra.yaml settings or table options, with their values as strings.
using Settings = std::map<std::string, std::string>;

}  // namespace faultline
