#include "cli/node_command.h"

#include <limits>

#include "base/text.h"
#include "cluster/default_settings.h"
#include "cluster/local/admin_api.h"
#include "cluster/loopback/addresses.h"
#include "cluster/riak/http_format.h"
#include "daemon/bundled_node.h"
#include "internode/framing.h"
#include "topology/kv/ring.h"
#include "topology/token.h"

namespace faultline {
namespace {

std::uint16_t parse_port_flag(const Arguments& arguments, std::string_view flag,
                              std::uint16_t default_port) {
  return arguments.parse_value(flag, std::to_string(default_port), [](const std::string& text) {
    return parse_integer(text, 1, 65535);
  });
}

// Parses each item of a repeatable flag whose values are comma-separated lists.
template <class Parse>
auto parse_list_flag(const Arguments& arguments, std::string_view flag, Parse parse) {
  return arguments.parse_value(flag, "", [&](const std::string&) {
    std::vector<decltype(parse(""))> items;
    for (const std::string& text : split_text(join_text(arguments.get_values(flag), ","), ','))
      items.push_back(parse(text));
    return items;
  });
}

Settings parse_node_settings(const Arguments& arguments) {
  Settings settings;
  for (const std::string& text : arguments.get_values("set")) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos)
      arguments.reject_flag("set", "'" + text + "' is not KEY=VALUE");
    settings[text.substr(0, equals)] = text.substr(equals + 1);
  }
  const kv::Flavor* flavor = arguments.parse_value("flavor", "cassandra", kv::parse_flavor);
  if (flavor != nullptr) settings["flavor"] = flavor->name;
  return add_defaults(settings, DefaultsProfile::legacy);
}

server::NodeConfig parse_node_config(const Arguments& arguments) {
  const std::string address = internode::format_address(
      arguments.parse_value("address", "127.0.0.1", internode::parse_address));
  server::NodeConfig config{
      .address = arguments.parse_value("broadcast-address", address, internode::parse_address),
      .cql = {address, parse_port_flag(arguments, "port", cql_port)},
      .node_info = {arguments.get_value("dc", "dc1"), arguments.get_value("rack", "rack1")},
      .seeds = parse_list_flag(arguments, "seeds", internode::parse_address),
      .settings = parse_node_settings(arguments),
      .bug = arguments.get_value("bug"),
      .bootstrap = arguments.is_enabled("bootstrap") || arguments.is_enabled("replace"),
      .replace = arguments.is_enabled("replace")};
  if (config.address == 0) arguments.reject_flag("address", "0.0.0.0 needs a --broadcast-address");
  config.node_info.tokens = parse_list_flag(arguments, "tokens", [](const std::string& text) {
    return parse_integer(text, std::numeric_limits<Token>::min(),
                         std::numeric_limits<Token>::max());
  });
  if (config.node_info.tokens.empty()) {
    const std::string name = internode::format_address(config.address);
    config.node_info.tokens = kv::has_flavor(config.settings)
                                  ? kv::make_virtual_node_tokens(name, kv::default_virtual_nodes)
                                  : std::vector{compute_murmur3_token(name)};
  }
  if (config.seeds.empty()) {
    if (config.bootstrap) throw InputError("--bootstrap and --replace need --seeds");
    config.seeds = {config.address};
  }
  server::validate_settings(config.settings, config.bug);
  return config;
}

int run_node(const Arguments& arguments) {
  BundledNodeOptions options{
      .node = parse_node_config(arguments),
      .admin_port = parse_port_flag(arguments, "admin-port", local::admin_port),
      .http_port = parse_port_flag(arguments, "http-port", riak::http_port)};
  if (arguments.has_flag("data")) options.data_directory = arguments.get_value("data");
  if (arguments.has_flag("clock-file")) options.clock_file = arguments.get_value("clock-file");
  run_bundled_node(options);
  return 0;
}

}  // namespace

Command make_node_command() {
  return {
      .name = "node",
      .summary = "Run the bundled server, for cqlsh and drivers",
      .flags = {{"address", "IP",
                 "Listen address, distinct for each node on a machine (default: 127.0.0.1)"},
                {"port", "N", "CQL port (default: 9042)"},
                {"flavor", "NAME", "cassandra, dynamo, riak or voldemort (default: cassandra)"},
                {"http-port", "N", "Port of Riak's HTTP API (default: 8098)"},
                {"admin-port", "N",
                 "Port of the HTTP admin API, always on loopback (default: 9180)"},
                {"data", "DIR", "Data directory (default: a temporary one, deleted at exit)"},
                {"set", "KEY=VALUE", "A cassandra.yaml setting; may be repeated"},
                {"bug", "NAME", "Plants a bug"},
                {"dc", "NAME", "Datacenter (default: dc1)"},
                {"rack", "NAME", "Rack (default: rack1)"},
                {"tokens", "N,...", "Tokens (default: one, derived from the address)"},
                {"seeds", "IP,...", "Seed nodes of the cluster to join"},
                {"bootstrap", "", "On the first start, stream the node's ranges before serving"},
                {"replace", "", "On the first start, replace the dead node at this address"},
                {"broadcast-address", "IP", "Address advertised to peers, for use behind a relay"},
                {"clock-file", "FILE", "File that shares the clock offset with another process"}},
      .details =
          "Examples:\n"
          "  faultline node\n"
          "  faultline node --flavor riak\n"
          "  faultline node --address 127.0.0.2 --seeds 127.0.0.1 --bootstrap --data n2\n",
      .run = run_node};
}

}  // namespace faultline
