#include "topology/nodetool/node_table.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include <fmt/core.h>

#include "base/errors.h"
#include "base/text.h"
#include "topology/ring/address.h"

namespace faultline::nodetool {

void throw_at_line(std::string_view file, std::size_t line, std::string_view message) {
  throw InputError(fmt::format("{}:{}: {}", file, line, message));
}

NodeId NodeTable::add_node_row(const NodeRow& row, std::size_t line) {
  const auto [entry, is_new] = ids_.try_emplace(row.address, nodes_.size());
  if (!is_new) {
    check_same_node(nodes_[entry->second], row, line);
  } else if (nodes_.size() == Ring::max_nodes) {
    throw_at_line(file_, line, "the limit is " + format_count(Ring::max_nodes, "node"));
  } else {
    nodes_.push_back({row, line});
  }
  if (!row.token.empty()) {
    token_texts_.push_back(row.token);
    tokens_.push_back({entry->second, line});
  }
  return entry->second;
}

// The first replica of a range owns its end token, or else the next token that counts for the
// keyspace. Either way, giving it the token reproduces the keyspace's placement.
void NodeTable::add_range_row(const RangeRow& row, std::size_t line) {
  RangeEntry range{.start_token = row.start_token, .line = line};
  for (NodeRow replica : row.replicas) {
    if (range.replicas.empty()) replica.token = row.end_token;
    range.replicas.push_back(add_node_row(replica, line));
  }
  const RangeEntry& first = ranges_.try_emplace(row.end_token, range).first->second;
  if (first.start_token != range.start_token || first.replicas != range.replicas) {
    throw_at_line(file_, line,
                  fmt::format("the range that ends at {} differs from that of line {}; give the "
                              "output for one keyspace",
                              row.end_token, first.line));
  }
}

void NodeTable::check_same_node(const NodeEntry& first, const NodeRow& row,
                                std::size_t line) const {
  const NodeRow& first_row = first.row;
  constexpr std::string_view shared_address_hint =
      "If nodes share an address, use `nodetool --print-port`";
  if (first_row.dc != row.dc || first_row.rack != row.rack) {
    throw_at_line(
        file_, line,
        fmt::format("{} is in {}/{} here, and in {}/{} on line {}. {}", row.address, row.dc,
                    row.rack, first_row.dc, first_row.rack, first.line, shared_address_hint));
  }
  const bool has_other_owns =
      first_row.owns && row.owns && first_row.owns->fraction != row.owns->fraction;
  if (first_row.up != row.up || first_row.state != row.state || first_row.host_id != row.host_id ||
      first_row.token_count != row.token_count || has_other_owns) {
    throw_at_line(file_, line,
                  fmt::format("the status, state, Owns, Tokens or Host ID of {} differs from that "
                              "on line {}; give the output of one command. {}",
                              row.address, first.line, shared_address_hint));
  }
}

void NodeTable::check_ranges_are_contiguous() const {
  for (const auto& [end_token, range] : ranges_) {
    if (ranges_.contains(range.start_token)) continue;
    throw_at_line(file_, range.line,
                  fmt::format("this range starts at token {}, and no range ends there, so rows are "
                              "missing",
                              range.start_token));
  }
}

NodeIds NodeTable::sort_nodes() const {
  std::vector<std::tuple<std::string_view, std::string_view, std::string>> keys;
  for (const NodeEntry& node : nodes_) {
    keys.emplace_back(node.row.dc, node.row.rack, NodeAddress(node.row.address).host);
  }
  NodeIds order(nodes_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](NodeId a, NodeId b) { return keys[a] < keys[b]; });
  return order;
}

RingToken NodeTable::parse_token_at(Partitioner partitioner, std::string_view text,
                                    std::size_t line) const {
  try {
    return parse_token(partitioner, text);
  } catch (const InputError& error) {
    throw_at_line(file_, line, error.what());
  }
}

NodetoolOutput NodeTable::build_output(std::optional<Partitioner> partitioner) const {
  check_ranges_are_contiguous();
  NodetoolOutput output{.file = std::string(file_)};
  Ring& ring = output.ring;
  NodeIds sorted_ids(nodes_.size());
  for (const NodeId id : sort_nodes()) {
    const auto& [row, line] = nodes_[id];
    sorted_ids[id] = ring.nodes.size();
    ring.nodes.push_back({.address = std::string(row.address),
                          .dc = std::string(row.dc),
                          .rack = std::string(row.rack),
                          .up = row.up,
                          .state = row.state,
                          .load_bytes = row.load_bytes,
                          .reported_token_count = row.token_count});
    output.node_lines.push_back(line);
    if (!row.owns) continue;
    ring.nodes.back().reported_ownership = row.owns->fraction;
    output.ownership_precision = std::max(output.ownership_precision, row.owns->precision);
  }

  ring.partitioner = partitioner ? *partitioner : infer_partitioner(token_texts_);
  for (std::size_t index = 0; index < tokens_.size(); ++index) {
    const auto [node, line] = tokens_[index];
    ring.nodes[sorted_ids[node]].tokens.push_back(
        parse_token_at(ring.partitioner, token_texts_[index], line));
  }
  for (RingNode& node : ring.nodes) {
    std::ranges::sort(node.tokens);
    node.tokens.erase(std::ranges::unique(node.tokens).begin(), node.tokens.end());
  }
  for (const auto& [end_token, range] : ranges_) {
    NodeIds replicas;
    for (const NodeId id : range.replicas) replicas.push_back(sorted_ids[id]);
    output.ranges.push_back(
        {parse_token_at(ring.partitioner, end_token, range.line), replicas, range.line});
  }
  std::ranges::sort(output.ranges, {}, &NodetoolOutput::DescribedRange::line);
  return output;
}

}  // namespace faultline::nodetool
