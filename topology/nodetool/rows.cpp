#include "topology/nodetool/rows.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/names.h"
#include "base/text.h"
#include "topology/ring/address.h"

namespace faultline::nodetool {
namespace {

// The part of the line that the fields cover.
std::string_view get_covered_text(RowFields fields) {
  return fields.empty() ? "" : std::string_view(fields.front().begin(), fields.back().end());
}

// Rejects what a quoted, numbered or tabulated paste puts before the address.
bool is_address(std::string_view field) {
  const auto is_address_character = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view(".:-_[]%/").find(c) != std::string_view::npos;
  };
  return std::ranges::all_of(field, is_address_character) &&
         std::ranges::any_of(field, absl::ascii_isalnum) &&
         !std::ranges::all_of(field, absl::ascii_isdigit);
}

// Accepts the decimal comma of some locales.
std::optional<double> parse_decimal(std::string_view field) {
  std::string text(field);
  std::ranges::replace(text, ',', '.');
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !std::isfinite(number) || number < 0) return std::nullopt;
  return number;
}

// Removes the Load column, `?` or `96.26 KiB`, from the front of `fields`.
bool consume_load(RowFields& fields, NodeRow& row) {
  if (!fields.empty() && fields[0] == "?") {
    fields = fields.subspan(1);
    return true;
  }
  if (fields.size() < 2) return false;
  const std::size_t exponent = std::string_view("bkmgtp").find(absl::ascii_tolower(fields[1][0]));
  if (exponent == std::string_view::npos) return false;
  row.load_bytes =
      std::ldexp(parse_decimal(fields[0]).value_or(0), static_cast<int>(10 * exponent));
  fields = fields.subspan(2);
  return true;
}

// Removes the Owns column, `?` or `33.3%`, from the front of `fields`.
bool consume_owns(RowFields& fields, NodeRow& row) {
  if (fields.empty() || (fields[0] != "?" && !fields[0].ends_with('%'))) return false;
  const std::string_view number = fields[0].substr(0, fields[0].size() - 1);
  if (const std::optional<double> percentage = parse_decimal(number)) {
    const std::size_t point = number.find_first_of(".,");
    const std::size_t decimals = point == std::string_view::npos ? 0 : number.size() - point - 1;
    row.owns = {*percentage / 100, std::pow(0.1, decimals) / 100};
  }
  fields = fields.subspan(1);
  return true;
}

std::optional<RingNodeState> parse_state(std::string_view field) {
  for (const RingNodeState state : {RingNodeState::normal, RingNodeState::joining,
                                    RingNodeState::leaving, RingNodeState::moving}) {
    if (is_same_name(field, get_name(state))) return state;
  }
  return std::nullopt;
}

// No blank separates the status from a rack whose name fills its column: `eu-west-1a-z2Up`.
std::string_view get_status_suffix(std::string_view field) {
  for (const std::string_view status : {"Up", "Down", "?"}) {
    if (field.size() >= status.size() &&
        is_same_name(field.substr(field.size() - status.size()), status)) {
      return status;
    }
  }
  return "";
}

// Removes the text up to and including `delimiter` from the front of `rest`, and returns the part
// before `delimiter`.
std::optional<std::string_view> consume_until(std::string_view& rest, std::string_view delimiter) {
  const std::size_t end = rest.find(delimiter);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view before = trim_whitespace(rest.substr(0, end));
  rest.remove_prefix(end + delimiter.size());
  return before;
}

// As `consume_until`, for the value of a comma-separated list that precedes `next_key`.
std::optional<std::string_view> consume_value(std::string_view& rest, std::string_view next_key) {
  const std::optional<std::string_view> value = consume_until(rest, next_key);
  if (!value || !value->ends_with(',')) return std::nullopt;
  return trim_whitespace(value->substr(0, value->size() - 1));
}

}  // namespace

void split_fields(std::string_view line, std::vector<std::string_view>& fields) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  fields.clear();
  for (const auto* begin = std::ranges::find_if_not(line, is_blank); begin != line.end();) {
    const auto* const end = std::find_if(begin, line.end(), is_blank);
    fields.emplace_back(begin, end);
    begin = std::find_if_not(end, line.end(), is_blank);
  }
}

// Address [DC] [Rack] Status State Load Owns Token
std::optional<NodeRow> parse_ring_row(RowFields fields, bool has_dc_column) {
  std::size_t state_index = 2;
  for (; state_index < fields.size(); ++state_index) {
    if (parse_state(fields[state_index]) && !get_status_suffix(fields[state_index - 1]).empty()) {
      break;
    }
  }
  if (state_index >= fields.size() || !is_address(fields[0])) return std::nullopt;

  const std::string_view status = get_status_suffix(fields[state_index - 1]);
  NodeRow row{
      .address = fields[0], .up = status == "Up", .state = *parse_state(fields[state_index])};
  RowFields location = fields.first(state_index).subspan(1);
  // A prefix such as the `db-1:` of a parallel shell has taken the address's column.
  if (location.size() > 1 && NodeAddress(location[0]).is_ip) return std::nullopt;
  if (has_dc_column && location.size() > 1) {
    row.dc = location[0];
    location = location.subspan(1);
  }
  const std::string_view rack_and_status = get_covered_text(location);
  row.rack = trim_whitespace(rack_and_status.substr(0, rack_and_status.size() - status.size()));
  if (row.rack.empty()) row.rack = "rack1";

  RowFields rest = fields.subspan(state_index + 1);
  if (!consume_load(rest, row) || !consume_owns(rest, row) || rest.empty()) return std::nullopt;
  row.token = get_covered_text(rest);
  return row;
}

bool is_status_code(std::string_view field) {
  const std::string code = to_upper(field);
  return code.size() == 2 && std::string_view("UD?").find(code[0]) != std::string_view::npos &&
         std::string_view("NJLM").find(code[1]) != std::string_view::npos;
}

// Code Address Load Tokens Owns HostID Rack or, with one token for each node,
// Code Address Load Owns HostID Token Rack
std::optional<NodeRow> parse_status_row(RowFields fields) {
  if (fields.size() < 2 || !is_status_code(fields[0]) || !is_address(fields[1])) {
    return std::nullopt;
  }
  const std::string code = to_upper(fields[0]);
  NodeRow row{.address = fields[1], .up = code[0] == 'U'};
  if (code[1] == 'J') row.state = RingNodeState::joining;
  if (code[1] == 'L') row.state = RingNodeState::leaving;
  if (code[1] == 'M') row.state = RingNodeState::moving;

  RowFields rest = fields.subspan(2);
  if (!consume_load(rest, row) || rest.size() < 4) return std::nullopt;
  if (consume_owns(rest, row)) {
    row.host_id = rest[0];
    row.token = rest[1];
    row.token_count = 1;
    row.rack = get_covered_text(rest.subspan(2));
    return row;
  }
  std::uint32_t token_count = 0;
  if (!absl::SimpleAtoi(std::string(rest[0]), &token_count) || token_count == 0) {
    return std::nullopt;
  }
  rest = rest.subspan(1);
  if (!consume_owns(rest, row)) return std::nullopt;
  row.token_count = token_count;
  row.host_id = rest[0];
  row.rack = get_covered_text(rest.subspan(1));
  return row;
}

// TokenRange(start_token:1, end_token:2, endpoints:[A, ...], rpc_endpoints:[...],
// endpoint_details:[EndpointDetails(host:A, datacenter:D, rack:R), ...])
std::optional<RangeRow> parse_describering_row(std::string_view line) {
  constexpr std::string_view prefix = "TokenRange(start_token:";
  if (!line.starts_with(prefix) || !line.ends_with("])")) return std::nullopt;
  std::string_view rest = line.substr(prefix.size());
  const auto start_token = consume_value(rest, "end_token:");
  const auto end_token = consume_value(rest, "endpoints:");
  const auto endpoints = consume_value(rest, "rpc_endpoints:");
  if (!start_token || !end_token || !endpoints) return std::nullopt;

  RangeRow row{*start_token, *end_token};
  while (consume_until(rest, "EndpointDetails(host:")) {
    const auto address = consume_value(rest, "datacenter:");
    const auto dc = consume_value(rest, "rack:");
    const auto rack = consume_until(rest, ")");
    if (!address || !dc || !rack || !is_address(*address)) return std::nullopt;
    row.replicas.push_back({.address = *address, .dc = *dc, .rack = *rack});
  }
  const bool has_all_details = std::ssize(row.replicas) == std::ranges::count(*endpoints, ',') + 1;
  if (!has_all_details || rest != "])") return std::nullopt;
  return row;
}

}  // namespace faultline::nodetool
