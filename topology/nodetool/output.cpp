#include "topology/nodetool/output.h"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "base/files.h"
#include "base/names.h"
#include "base/text.h"
#include "topology/nodetool/node_table.h"
#include "topology/nodetool/surrounding_text.h"
#include "topology/ring/address.h"
#include "topology/ring/synthetic_tokens.h"

namespace faultline {
namespace nodetool {
namespace {

constexpr std::string_view omission_remedy =
    "Every row is needed: give the complete output or, if it is complete, delete this line";

// Distributes the input lines to the three commands' tables, and rejects every line that may
// replace omitted rows.
class NodetoolTextParser {
 public:
  explicit NodetoolTextParser(std::string_view file)
      : ring_table(file), describering_table(file), status_table(file), file_(file) {}

  void read_line(std::string_view line, std::size_t number) {
    line_ = number;
    split_fields(line, fields_);
    if (fields_.empty()) return;
    const LineKind previous = std::exchange(previous_kind_, LineKind::other);
    if (read_row(line)) {
      previous_kind_ = LineKind::row;
    } else if (!read_heading(line, previous)) {
      read_other_line(line, previous);
    }
  }

  void finish_parsing() {
    end_section();
    if (ring_table.empty() && describering_table.empty() && status_table.empty()) {
      throw InputError(fmt::format(
          "{}: found no row of `nodetool ring`, `nodetool status` or `nodetool describering`",
          file_));
    }
    if (first_row_without_dc_ != 0) {
      notes.emplace_back(
          "The rows have no `Datacenter:` heading, so they are assumed to be all the rows of a "
          "cluster "
          "with one datacenter.");
    }
    if (skipped_line_count_ > 0) {
      notes.push_back(fmt::format("Skipped {} of other text, starting at line {}.",
                                  format_count(skipped_line_count_, "line"), first_skipped_line_));
    }
  }

  NodeTable ring_table;
  NodeTable describering_table;
  NodeTable status_table;
  std::vector<std::string> notes;
  bool owns_ignores_replication = false;  // as before Cassandra 2.1, without a keyspace

 private:
  enum class LineKind : std::uint8_t { other, dc_heading, column_header, row };

  // The rows under one heading.
  struct OutputSection {
    std::size_t heading_line = 0;
    std::size_t last_row_line = 0;
    std::size_t interruption_line = 0;  // the first other line after a row
    // The datacenter's last token, which `nodetool ring` prints above its first row. Cleared when a
    // row has it.
    std::string_view expected_last_token;
  };

  bool read_row(std::string_view line) {
    if (const std::optional<RangeRow> range = parse_describering_row(line)) {
      describering_table.add_range_row(*range, line_);
    } else if (const std::optional<NodeRow> status = parse_status_row(fields_)) {
      add_node_row(status_table, *status);
    } else if (const std::optional<NodeRow> token = parse_ring_row(fields_, has_dc_column_)) {
      add_node_row(ring_table, *token);
    } else {
      return false;
    }
    if (section_.interruption_line != 0) {
      throw_at_line(file_, section_.interruption_line,
                    fmt::format("this line is between two rows, and may replace omitted ones. {}",
                                omission_remedy));
    }
    section_.last_row_line = line_;
    allows_other_text_ = false;
    return true;
  }

  void add_node_row(NodeTable& table, NodeRow row) {
    if (has_ellipsis(row.address) || has_ellipsis(row.rack)) {
      throw_input_error("part of this row is omitted; give the complete output");
    }
    if (row.dc.empty()) row.dc = dc_;
    if (row.dc.empty()) {
      row.dc = "datacenter1";
      if (first_row_without_dc_ == 0) first_row_without_dc_ = line_;
    }
    if (row.token == section_.expected_last_token) section_.expected_last_token = "";
    table.add_node_row(row, line_);
  }

  bool read_heading(std::string_view line, LineKind previous) {
    constexpr std::string_view dc_prefix = "Datacenter:";
    const bool is_ring_header = fields_.size() > 1 && is_same_name(fields_[0], "Address");
    const bool is_status_header = fields_.size() > 1 && is_same_name(fields_[1], "Address");
    if (is_same_name(line.substr(0, dc_prefix.size()), dc_prefix)) {
      if (first_row_without_dc_ != 0) {
        throw_at_line(file_, first_row_without_dc_,
                      "this row precedes the first `Datacenter:` heading, so the start of the "
                      "output is missing");
      }
      begin_section();
      dc_ = trim_whitespace(line.substr(dc_prefix.size()));
      previous_kind_ = LineKind::dc_heading;
    } else if ((is_ring_header || is_status_header) && has_column("Load")) {
      if (section_.heading_line == 0 || section_.last_row_line != 0) begin_section();
      has_dc_column_ = is_ring_header && is_same_name(fields_[1], "DC");
      if (is_ring_header) previous_kind_ = LineKind::column_header;
    } else if (is_same_name(line, "TokenRange:")) {
      begin_section();
    } else if (previous == LineKind::column_header && fields_.size() == 1 &&
               classify_text(line) == NonTableLineKind::unknown) {
      section_.expected_last_token = line;
    } else {
      return previous == LineKind::dc_heading && line.find_first_not_of('=') == std::string::npos;
    }
    return true;
  }

  bool has_column(std::string_view name) const {
    return std::ranges::any_of(fields_, [&](auto field) { return is_same_name(field, name); });
  }

  void read_other_line(std::string_view line, LineKind previous) {
    const NonTableLineKind kind = classify_text(line);
    if (kind == NonTableLineKind::log) {
      previous_kind_ = previous;
      return;
    }
    if (kind == NonTableLineKind::filtered_command) {
      throw_input_error(fmt::format("this command filters nodetool's output. {}", omission_remedy));
    }
    if (kind == NonTableLineKind::omission) {
      throw_input_error(
          fmt::format("'{}' may replace omitted rows. {}", abbreviate_line(line), omission_remedy));
    }
    if (kind == NonTableLineKind::unknown) skip_unknown_line(line, previous);
    if (kind == NonTableLineKind::command) allows_other_text_ = true;
    if (line.find("does not include topology") != std::string::npos) {
      owns_ignores_replication = true;
    }
    if (section_.last_row_line != 0 && section_.interruption_line == 0) {
      section_.interruption_line = line_;
    }
  }

  void skip_unknown_line(std::string_view line, LineKind previous) {
    if (line.starts_with("TokenRange(")) {
      throw_input_error(
          "this row is incomplete or has no replicas; save the output with `nodetool "
          "describering KEYSPACE > FILE`");
    }
    if (is_status_code(fields_[0])) {
      throw_input_error("this row lacks a column of: Status Address Load Tokens Owns Host-ID Rack");
    }
    if (NodeAddress(fields_[0]).is_ip) {
      throw_input_error("this row lacks a column of: Address Rack Status State Load Owns Token");
    }
    if (previous == LineKind::row && line.find_first_not_of("-0123456789") == std::string::npos &&
        !line.ends_with('-')) {
      throw_input_error(
          "a terminal has wrapped this row; save the output with `nodetool ring > FILE`");
    }
    if (!allows_other_text_) {
      throw_input_error(fmt::format("'{}' is not nodetool output, and may replace omitted rows. {}",
                                    abbreviate_line(line), omission_remedy));
    }
    if (skipped_line_count_ == 0) first_skipped_line_ = line_;
    ++skipped_line_count_;
  }

  void begin_section() {
    end_section();
    section_ = {.heading_line = line_};
    allows_other_text_ = false;
  }

  void end_section() const {
    if (section_.heading_line != 0 && section_.last_row_line == 0) {
      throw_at_line(file_, section_.heading_line,
                    "the output is truncated: no row follows this heading");
    }
    if (!section_.expected_last_token.empty()) {
      throw_at_line(file_, section_.last_row_line,
                    fmt::format("the output is truncated: its last row should have token {}",
                                abbreviate_line(section_.expected_last_token)));
    }
  }

  static std::string abbreviate_line(std::string_view line) {
    constexpr std::size_t max_length = 80;
    return escape_control_characters(line.substr(0, max_length));
  }

  [[noreturn]] void throw_input_error(std::string_view message) const {
    throw_at_line(file_, line_, message);
  }

  std::string_view file_;
  std::size_t line_ = 0;
  std::vector<std::string_view> fields_;
  LineKind previous_kind_ = LineKind::other;
  OutputSection section_;
  std::string_view dc_;
  bool has_dc_column_ = false;
  // True before nodetool's output, and after another command line.
  bool allows_other_text_ = true;
  std::size_t first_row_without_dc_ = 0;
  std::size_t first_skipped_line_ = 0;
  std::size_t skipped_line_count_ = 0;
};

// Uses `status` to check that the rows of `nodetool ring` are complete, and to tell the states of
// the nodes of `nodetool describering`. Returns the number of nodes that are in both.
std::size_t merge_status(NodetoolOutput& output, const NodetoolOutput& status) {
  std::multimap<std::string, RingNode*> nodes_by_host;
  for (RingNode& node : output.ring.nodes) {
    nodes_by_host.emplace(NodeAddress(node.address).host, &node);
  }
  const bool lists_all_tokens = output.ranges.empty();
  const bool is_resolved = !NodeAddress(output.ring.nodes.front().address).is_ip;
  std::size_t merged_count = 0;
  for (std::size_t index = 0; index < status.ring.nodes.size(); ++index) {
    const RingNode& reported = status.ring.nodes[index];
    const NodeAddress address(reported.address);
    std::size_t token_count = 0;
    for (auto [entry, end] = nodes_by_host.equal_range(address.host); entry != end; ++entry) {
      RingNode& node = *entry->second;
      if (!NodeAddress(node.address).is_same_endpoint(address)) continue;
      ++merged_count;
      token_count = node.tokens.size();
      node.up = node.up && reported.up;
      if (lists_all_tokens) continue;
      node.load_bytes = reported.load_bytes;
      if (reported.state != RingNodeState::joining) node.state = reported.state;
    }
    const bool is_comparable = lists_all_tokens && address.is_ip != is_resolved;
    if (is_comparable && token_count != reported.reported_token_count) {
      throw_at_line(
          output.file, status.node_lines[index],
          fmt::format("{} has {} here, and {} in the output of `nodetool ring`", reported.address,
                      format_count(reported.reported_token_count, "token"), token_count));
    }
  }
  return merged_count;
}

// Rows that were deleted without a marker show only in the token counts, which may also differ by
// design.
void add_unequal_token_counts_note(Ring& ring) {
  std::map<std::string_view, const RingNode*> first_nodes;  // by datacenter
  for (const RingNode& node : ring.nodes) {
    const RingNode& first = *first_nodes.try_emplace(node.dc, &node).first->second;
    if (first.tokens.size() == node.tokens.size()) continue;
    ring.notes.push_back(fmt::format(
        "{} has {} and {} has {}. Unless their num_tokens differ, rows are missing.", first.address,
        format_count(first.tokens.size(), "token"), node.address, node.tokens.size()));
    return;
  }
}

NodetoolOutput build_from_status(const NodetoolTextParser& parser,
                                 std::optional<Partitioner> partitioner) {
  NodetoolOutput output = parser.status_table.build_output(partitioner);
  const auto has_tokens = [](const RingNode& node) { return !node.tokens.empty(); };
  if (std::ranges::all_of(output.ring.nodes, has_tokens)) return output;
  assign_synthetic_tokens(output.ring);
  output.ring.notes.emplace_back(
      "`nodetool status` lists no tokens, so fractions of the data are estimates for evenly spread "
      "ones. `nodetool ring` gives exact figures.");
  return output;
}

NodetoolOutput build_output(const NodetoolTextParser& parser,
                            std::optional<Partitioner> partitioner) {
  const bool has_ring = !parser.ring_table.empty();
  if (!has_ring && parser.describering_table.empty()) return build_from_status(parser, partitioner);

  NodetoolOutput output =
      (has_ring ? parser.ring_table : parser.describering_table).build_output(partitioner);
  Ring& ring = output.ring;
  const std::size_t merged_count =
      merge_status(output, parser.status_table.build_output(partitioner));
  if (has_ring) {
    if (merged_count < ring.nodes.size()) add_unequal_token_counts_note(ring);
    return output;
  }
  ring.token_source = TokenSource::inferred;
  ring.notes.emplace_back("`nodetool describering` lists only the nodes that hold replicas.");
  if (merged_count < ring.nodes.size()) {
    ring.notes.emplace_back(
        "`nodetool describering` does not report which nodes are down. Add the output of `nodetool "
        "status` to the file.");
  }
  return output;
}

}  // namespace
}  // namespace nodetool

NodetoolOutput parse_nodetool_output(std::string_view text, std::string_view file,
                                     std::optional<Partitioner> partitioner) {
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(fmt::format("{}: not UTF-8 text; if it is UTF-16, convert it to UTF-8", file));
  }
  // Text that was copied from a web page or a chat has no-break spaces.
  const std::string normalized = absl::StrReplaceAll(
      {text.data(), text.size()}, {{"\u00A0", " "}, {"\r\n", "\n"}, {"\r", "\n"}});
  nodetool::NodetoolTextParser parser(file);
  std::string_view rest = strip_bom(normalized);
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::size_t end = std::min(rest.find('\n'), rest.size() - 1) + 1;
    parser.read_line(trim_whitespace(rest.substr(0, end)), number);
    rest.remove_prefix(end);
  }
  parser.finish_parsing();

  NodetoolOutput output = nodetool::build_output(parser, partitioner);
  Ring& ring = output.ring;
  check_datacenter_count(ring, file);
  ring.notes.insert(ring.notes.end(), parser.notes.begin(), parser.notes.end());
  if (parser.owns_ignores_replication) {
    for (RingNode& node : ring.nodes) node.reported_ownership.reset();
  }
  return output;
}

}  // namespace faultline
