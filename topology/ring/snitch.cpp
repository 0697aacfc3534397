#include "topology/ring/snitch.h"

#include <map>
#include <optional>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "base/files.h"
#include "base/names.h"
#include "base/text.h"
#include "topology/ring/address.h"

namespace faultline {
namespace {

struct SnitchLocation {
  std::string dc;
  std::string rack;
};

struct SnitchProperty {
  std::string key;
  std::string_view value;
};

// Java ends a key at `=`, whitespace or `:`, so it requires the colons of an IPv6 address to be
// escaped. Here a line with `=` is accepted without escapes.
SnitchProperty split_property(std::string_view line) {
  std::size_t end = line.find('=');
  if (end == std::string_view::npos) end = std::min(line.find_first_of(" \t:"), line.size());
  std::string key(trim_whitespace(line.substr(0, end)));
  std::erase(key, '\\');
  return {key, trim_whitespace(line.substr(std::min(end + 1, line.size())))};
}

}  // namespace

void locate_by_properties(Ring& ring, std::string_view text, std::string_view file) {
  std::optional<SnitchLocation> fallback;
  std::multimap<std::string, std::pair<NodeAddress, SnitchLocation>> listed;  // by host
  const std::string normalized =
      absl::StrReplaceAll(std::string(strip_bom(text)), {{"\r\n", "\n"}, {"\r", "\n"}});
  std::size_t line_number = 0;
  for (const absl::string_view raw : absl::StrSplit(normalized, '\n')) {
    ++line_number;
    const std::string_view line = trim_whitespace({raw.data(), raw.size()});
    if (line.empty() || line[0] == '#' || line[0] == '!') continue;
    const auto [key, value] = split_property(line);
    const std::vector<std::string> parts = split_text(value, ':');
    if (parts.size() != 2) {
      throw InputError(fmt::format("{}:{}: '{}' is not ADDRESS=DC:RACK", file, line_number, line));
    }
    if (value.find_first_of("\"'") != std::string_view::npos) {
      throw InputError(
          fmt::format("{}:{}: remove the quotes from {}; Cassandra takes them as part of the names",
                      file, line_number, value));
    }
    if (value.find('#') != std::string_view::npos) {
      throw InputError(fmt::format(
          "{}:{}: move the comment in '{}' to its own line; Cassandra takes it as part of the rack",
          file, line_number, value));
    }
    if (is_same_name(key, "default")) {
      fallback = {parts[0], parts[1]};
    } else {
      const NodeAddress address(key);
      listed.emplace(address.host, std::pair(address, SnitchLocation{parts[0], parts[1]}));
    }
  }

  for (RingNode& node : ring.nodes) {
    const NodeAddress address(node.address);
    std::optional<SnitchLocation> location = fallback;
    for (auto [entry, end] = listed.equal_range(address.host); entry != end; ++entry) {
      if (entry->second.first.is_same_endpoint(address)) location = entry->second.second;
    }
    if (!location) {
      throw InputError(fmt::format("{}: no entry for {}, and no default", file, node.address));
    }
    node.dc = location->dc;
    node.rack = location->rack;
  }
}

void infer_node_locations(Ring& ring) {
  for (RingNode& node : ring.nodes) {
    const NodeAddress address(node.address);
    if (!address.is_ip) {
      throw InputError(fmt::format("'{}' is not an IP address, so its location cannot be inferred",
                                   node.address));
    }
    node.dc = std::to_string(static_cast<std::uint8_t>(address.host[1]));
    node.rack = std::to_string(static_cast<std::uint8_t>(address.host[2]));
  }
}

}  // namespace faultline
