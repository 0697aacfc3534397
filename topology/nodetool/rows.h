#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "topology/ring/ring.h"

namespace faultline::nodetool {

// The views in these rows point into the line that was parsed.

struct Percentage {
  double fraction = 0;
  double precision = 0;  // one unit of the last digit, as a fraction
};

struct NodeRow {
  std::string_view address;
  std::string_view dc;  // empty if the row has no such column
  std::string_view rack;
  bool up = true;
  RingNodeState state = RingNodeState::normal;
  double load_bytes = 0;
  std::optional<Percentage> owns;
  std::string_view token;  // empty if the row has `token_count` instead
  std::size_t token_count = 0;
  std::string_view host_id;
};

struct RangeRow {
  std::string_view start_token;
  std::string_view end_token;
  std::vector<NodeRow> replicas;  // only their addresses and locations are set
};

using RowFields = std::span<const std::string_view>;

// Replaces the contents of `fields` with the blank-separated fields of `line`.
void split_fields(std::string_view line, std::vector<std::string_view>& fields);

// Each returns nothing unless its input is a complete row of that command.
std::optional<NodeRow> parse_ring_row(RowFields fields, bool has_dc_column);
std::optional<NodeRow> parse_status_row(RowFields fields);
std::optional<RangeRow> parse_describering_row(std::string_view line);

// Whether `field` is the first column of a `nodetool status` row, such as `UN`.
bool is_status_code(std::string_view field);

}  // namespace faultline::nodetool
