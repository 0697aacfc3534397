#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "topology/nodetool/output.h"
#include "topology/nodetool/rows.h"

namespace faultline::nodetool {

// Throws InputError with `file` and `line` before `message`.
[[noreturn]] void throw_at_line(std::string_view file, std::size_t line, std::string_view message);

// Collects the rows of one nodetool command into a ring. Rows that are repeated count once. The
// text that the rows point into must outlive it. Every method throws InputError.
class NodeTable {
 public:
  explicit NodeTable(std::string_view file) : file_(file) {}

  bool empty() const { return nodes_.empty(); }

  NodeId add_node_row(const NodeRow& row, std::size_t line);
  void add_range_row(const RangeRow& row, std::size_t line);

  // Nodes are sorted by datacenter, rack and address.
  NodetoolOutput build_output(std::optional<Partitioner> partitioner) const;

 private:
  struct NodeEntry {
    NodeRow row;
    std::size_t line = 0;
  };
  struct TokenEntry {
    NodeId node = 0;
    std::size_t line = 0;
  };
  struct RangeEntry {
    std::string_view start_token;
    NodeIds replicas;
    std::size_t line = 0;
  };

  void check_same_node(const NodeEntry& first, const NodeRow& row, std::size_t line) const;
  void check_ranges_are_contiguous() const;
  NodeIds sort_nodes() const;
  RingToken parse_token_at(Partitioner partitioner, std::string_view text, std::size_t line) const;

  std::string_view file_;
  std::vector<NodeEntry> nodes_;
  std::map<std::string_view, NodeId> ids_;  // by address
  std::vector<std::string_view> token_texts_;
  std::vector<TokenEntry> tokens_;                 // parallel to `token_texts_`
  std::map<std::string_view, RangeEntry> ranges_;  // by end token
};

}  // namespace faultline::nodetool
