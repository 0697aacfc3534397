#include "topology/layout.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"

namespace faultline {
namespace {

constexpr int max_nodes = 10'000;

// Returns the rack name of each node, for `sizes` such as `2+2+1`.
std::vector<std::string> parse_node_racks(std::string_view sizes) {
  const std::vector<std::string> racks = split_text(sizes, '+');
  if (std::ssize(racks) != std::ranges::count(sizes, '+') + 1) {
    throw InputError("a node count is missing");
  }
  std::vector<std::string> node_racks;
  for (std::size_t rack = 0; rack < racks.size() && node_racks.size() <= max_nodes; ++rack) {
    node_racks.insert(node_racks.end(), parse_integer(racks[rack], 1, max_nodes),
                      fmt::format("rack{}", rack + 1));
  }
  return node_racks;
}

Token compute_even_token(std::size_t index, std::size_t count, std::size_t first_node_number) {
  const auto step = static_cast<std::uint64_t>((__uint128_t{1} << 64) / count);
  return static_cast<Token>((std::uint64_t{1} << 63) + index * step + first_node_number);
}

// The tokens depend only on `node`, so a node keeps its tokens in a larger cluster.
std::vector<Token> generate_random_tokens(std::size_t node, int count) {
  Random random = Random(node).fork_generator();
  std::vector<Token> tokens(count);
  for (Token& token : tokens) {
    token =
        std::max(static_cast<Token>(random.next_uint64()), std::numeric_limits<Token>::min() + 1);
  }
  std::ranges::sort(tokens);
  return tokens;
}

void add_datacenter(Layout& layout, std::string_view text, int tokens_per_node) {
  const std::size_t colon = text.rfind(':');
  const std::string dc(trim_whitespace(text.substr(0, colon)));
  if (colon == std::string_view::npos || dc.empty()) {
    throw InputError(fmt::format("'{}' is not NAME:NODES", text));
  }
  if (!list_nodes_in_dc(layout, dc).empty())
    throw InputError(fmt::format("'{}' is specified twice", dc));

  const std::vector<std::string> racks = parse_node_racks(text.substr(colon + 1));
  const std::size_t first = layout.size();
  if (first + racks.size() > max_nodes) {
    throw InputError(fmt::format("the limit is {}", format_count(max_nodes, "node")));
  }
  for (std::size_t i = 0; i < racks.size(); ++i) {
    layout.push_back({dc, racks[i],
                      tokens_per_node == 1
                          ? std::vector{compute_even_token(i, racks.size(), first + 1)}
                          : generate_random_tokens(first + i, tokens_per_node)});
  }
}

}  // namespace

Layout parse_topology(std::string_view text, int tokens_per_node) {
  Layout layout;
  try {
    for (const std::string& part : split_text(text, ','))
      add_datacenter(layout, part, tokens_per_node);
    if (layout.empty()) throw InputError("expected at least one node");
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "topology '{}': {}; expected a form such as dc1:3, eu:3,us:3 or, with racks, eu:2+2+1",
        text, error.what()));
  }
  return layout;
}

std::vector<std::string> list_datacenters(const Layout& layout) {
  std::vector<std::string> names;
  for (const NodeInfo& node : layout) {
    if (std::ranges::find(names, node.dc) == names.end()) names.push_back(node.dc);
  }
  return names;
}

NodeIds list_all_nodes(const Layout& layout) {
  NodeIds nodes(layout.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) nodes[node] = node;
  return nodes;
}

NodeIds list_nodes_in_dc(const Layout& layout, std::string_view dc) {
  NodeIds nodes = list_all_nodes(layout);
  std::erase_if(nodes, [&](NodeId node) { return layout[node].dc != dc; });
  return nodes;
}

}  // namespace faultline
