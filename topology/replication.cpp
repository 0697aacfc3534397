#include "topology/replication.h"

#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "topology/layout.h"

namespace faultline {
namespace {

constexpr int max_replicas = 1000;

struct NamedStrategy {
  std::string_view name;
  ReplicationStrategy strategy;
};

constexpr std::array<NamedStrategy, 3> strategies{{
    {"SimpleStrategy", ReplicationStrategy::simple},
    {"NetworkTopologyStrategy", ReplicationStrategy::network_topology},
    {"OldNetworkTopologyStrategy", ReplicationStrategy::old_network_topology},
}};

int parse_factor(std::string_view text) {
  if (text.find('/') != std::string_view::npos) {
    throw InputError(
        fmt::format("'{}' specifies transient replicas, which are not supported", text));
  }
  return static_cast<int>(parse_integer(text, 0, max_replicas));
}

// Removes one key or value, quoted or unquoted, and its surrounding whitespace from the front of
// `rest`, and returns it.
std::string consume_word(std::string_view& rest) {
  rest = trim_whitespace(rest);
  std::string word;
  if (rest.starts_with('\'') || rest.starts_with('"')) {
    const char quote = rest[0];
    do {  // a doubled quote is an escaped quote
      const std::size_t end = rest.find(quote, 1);
      if (end == std::string_view::npos) throw InputError("a quote is not closed");
      word += rest.substr(1, end);
      rest.remove_prefix(end + 1);
    } while (rest.starts_with(quote));
    word.pop_back();
  } else {
    word = trim_whitespace(rest.substr(0, rest.find_first_of(":=,")));
    rest.remove_prefix(word.size());
  }
  rest = trim_whitespace(rest);
  return word;
}

// Returns the entries of the map in `input`, which may be a complete CREATE KEYSPACE statement.
Settings parse_map_entries(std::string_view input) {
  const std::string text = absl::StrReplaceAll(
      std::string(input), {{"‘", "'"}, {"’", "'"}, {"“", "\""}, {"”", "\""}, {"\u00A0", " "}});
  std::string_view rest = text;
  if (const std::size_t open = rest.find('{'); open != std::string_view::npos) {
    const std::size_t close = rest.find('}', open);
    if (close == std::string_view::npos) throw InputError("the closing } is missing");
    rest = rest.substr(open + 1, close - open - 1);
  }
  Settings entries;
  while (!trim_whitespace(rest).empty()) {
    std::string key = consume_word(rest);
    if (is_same_name(key, "class")) key = "class";
    if (is_same_name(key, "replication_factor")) key = "replication_factor";
    if (!rest.starts_with(':') && !rest.starts_with('=')) {
      throw InputError(fmt::format("'{}' has no value", key));
    }
    rest.remove_prefix(1);
    if (!entries.emplace(key, consume_word(rest)).second) {
      throw InputError(fmt::format("'{}' is specified twice", key));
    }
    if (rest.empty()) break;
    if (rest[0] != ',') throw InputError(fmt::format("a comma is missing before {}", rest));
    rest.remove_prefix(1);
  }
  return entries;
}

Replication make_replication(Settings entries, const Layout& layout) {
  const auto extract_entry = [&](const std::string& key) {
    auto entry = entries.extract(key);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  };
  const auto class_name = extract_entry("class");
  const auto factor = extract_entry("replication_factor");
  if (!class_name) throw InputError("'class' is missing");

  const auto& [name, strategy] =
      find_by_name(strategies, "strategy", class_name->substr(class_name->rfind('.') + 1));
  Replication replication{.strategy = strategy};
  if (strategy == ReplicationStrategy::network_topology) {
    for (const auto& [dc, count] : entries) replication.per_dc[dc] = parse_factor(count);
    if (factor) {
      for (const auto& dc : list_datacenters(layout))
        replication.per_dc.emplace(dc, parse_factor(*factor));
    }
    std::erase_if(replication.per_dc, [](const auto& entry) { return entry.second == 0; });
  } else if (!entries.empty()) {
    throw InputError(fmt::format("{} takes only 'replication_factor', and not '{}'", name,
                                 entries.begin()->first));
  } else if (factor) {
    replication.factor = parse_factor(*factor);
  }
  if (replication.get_total_factor() == 0) throw InputError("the total replication factor is 0");
  return replication;
}

void set_factor(Replication& replication, const std::string& dc, int factor, const Layout& layout) {
  const std::size_t node_count = list_nodes_in_dc(layout, dc).size();
  if (node_count == 0)
    throw InputError(format_unknown_name_error("datacenter", dc, list_datacenters(layout)));
  if (std::cmp_greater(factor, node_count)) {
    throw InputError(fmt::format("{} has only {}", dc, format_count(node_count, "node")));
  }
  if (factor > 0 && !replication.per_dc.emplace(dc, factor).second) {
    throw InputError(fmt::format("'{}' is specified twice", dc));
  }
}

}  // namespace

int Replication::get_total_factor() const {
  if (strategy != ReplicationStrategy::network_topology) return factor;
  int sum = 0;
  for (const auto& [dc, count] : per_dc) sum += count;
  return sum;
}

int Replication::get_dc_factor(std::string_view dc) const {
  const auto entry = per_dc.find(dc);
  return entry == per_dc.end() ? 0 : entry->second;
}

Replication parse_rf(std::string_view text, const Layout& layout) try {
  Replication replication;
  if (text.find(':') == std::string_view::npos) {
    for (const auto& dc : list_datacenters(layout))
      set_factor(replication, dc, parse_factor(text), layout);
  } else {
    for (const std::string& part : split_text(text, ',')) {
      const std::size_t colon = part.rfind(':');
      if (colon == std::string::npos) throw InputError(fmt::format("'{}' is not DC:COUNT", part));
      set_factor(replication, std::string(trim_whitespace(part.substr(0, colon))),
                 parse_factor(part.substr(colon + 1)), layout);
    }
  }
  if (replication.get_total_factor() == 0) throw InputError("the total replication factor is 0");
  return replication;
} catch (const InputError& error) {
  throw InputError(fmt::format("replication factor '{}': {}", text, error.what()));
}

Replication parse_replication(std::string_view cql_map, const Layout& layout) try {
  return make_replication(parse_map_entries(cql_map), layout);
} catch (const InputError& error) {
  throw InputError(fmt::format(
      "replication: {}\nA map looks like {{'class': 'NetworkTopologyStrategy', 'dc1': 3}}",
      error.what()));
}

std::string to_cql(const Replication& replication) {
  std::string map = fmt::format("{{'class': '{}'",
                                strategies.at(static_cast<std::size_t>(replication.strategy)).name);
  if (replication.strategy != ReplicationStrategy::network_topology) {
    return fmt::format("{}, 'replication_factor': {}}}", map, replication.factor);
  }
  for (const auto& [dc, count] : replication.per_dc) {
    map += fmt::format(", {}: {}", quote_string(dc), count);
  }
  return map + "}";
}

}  // namespace faultline
