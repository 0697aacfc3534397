#include "matrix/options.h"

#include <array>
#include <cctype>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "checker/forbidden_anomalies.h"
#include "runner/flags.h"
#include "topology/layout.h"

namespace faultline {
namespace {

constexpr auto shared_flag_names = std::to_array<std::string_view>(
    {"target", "topology", "rf", "wan-rtt", "roam", "read-fraction", "set", "bug", "seed",
     "workload", "flavor", "n", "versioning"});

// Parses the comma-separated items in all values of `flag`.
template <class ParseItem>
auto parse_list_flag(const Arguments& arguments, std::string_view flag, ParseItem parse_item) {
  std::vector<decltype(parse_item(std::string()))> items;
  for (const std::string& text : split_text(join_text(arguments.get_values(flag), ","), ','))
    items.push_back(arguments.parse_value(flag, "", [&](auto) { return parse_item(text); }));
  return items;
}

ReplicaCount parse_level_or_count(const std::string& text) {
  if (std::isdigit(static_cast<unsigned char>(text[0])) == 0) return parse_level(text);
  return static_cast<int>(parse_integer(text, 1, kv::max_replicas));
}

std::string validate_forbid_rule(const std::string& rule) {
  [[maybe_unused]] const ForbiddenAnomalies parsed(rule);
  return rule;
}

std::optional<RingInput> read_ring_flag(const Arguments& arguments) {
  if (!arguments.has_flag("ring")) {
    for (const FlagDefinition& flag : get_ring_input_flags()) {
      if (arguments.has_flag(flag.name) && flag.name != "replication")
        arguments.reject_flag(flag.name, "requires --ring");
    }
    return std::nullopt;
  }
  for (const char* const flag : {"topology", "rf"}) {
    if (arguments.has_flag(flag))
      arguments.reject_flag(flag,
                            "cannot be combined with --ring; use --replication for the keyspace");
  }
  RingInput input = read_ring(arguments.get_value("ring"), arguments);
  const std::vector<std::string> dcs = list_datacenters(get_node_locations(input.ring));
  for (const auto& [dc, factor] : input.replication.per_dc) {
    if (!contains(dcs, dc))
      arguments.reject_flag("replication", format_unknown_name_error("datacenter", dc, dcs));
  }
  return input;
}

TestOptions parse_shared_flags(const Arguments& arguments) {
  Arguments shared;
  for (const std::string& name : arguments.get_flag_names()) {
    const bool is_test_replication = name == "replication" && !arguments.has_flag("ring");
    if (!is_test_replication && !contains(shared_flag_names, name)) continue;
    for (const std::string& value : arguments.get_values(name)) shared.add_value(name, value);
  }
  TestOptions options = parse_test_options(shared);
  if (!options.seed) options.seed = generate_seed();
  return options;
}

}  // namespace

const std::vector<FlagDefinition>& get_matrix_flags() {
  static const std::vector<FlagDefinition> definitions = [] {
    std::vector<FlagDefinition> flags{
        {"forbid", "LIST", "Anomalies that must not occur: all, NAME or NAME:CAUSE"},
        {"survive", "LIST", "Outages in which no request may fail: node, rack or dc"},
        {"write-consistency", "LIST", "Write levels or quorum sizes to compare (default: all)"},
        {"read-consistency", "LIST", "Read levels or quorum sizes to compare (default: all)"},
        {"node-down-chance", "FRACTION", "Probability that a node is down (default: 0.01)"},
        {"slow-chance", "FRACTION", "Probability that a replica's reply is slow (default: 0.01)"},
        {"trials", "N", "Keys per pair on the healthy cluster (default: depends on the target)"},
        {"workload", "FILE", "Measure with your own table and statements, or a key-value workload"},
        {"ring", "FILE",
         "The output of `nodetool ring`, `status` or `describering`, instead of --topology"},
    };
    for (const FlagDefinition& flag : get_ring_input_flags()) flags.push_back(flag);
    for (const FlagDefinition& flag : get_test_flags()) {
      if (flag.name != "workload" && contains(shared_flag_names, flag.name)) flags.push_back(flag);
    }
    flags.insert(flags.end(), get_output_flags().begin(), get_output_flags().end());
    return flags;
  }();
  return definitions;
}

MatrixOptions parse_matrix_options(const Arguments& arguments) {
  MatrixOptions options{
      .test = parse_shared_flags(arguments),
      .ring = read_ring_flag(arguments),
      .forbid = parse_list_flag(arguments, "forbid", validate_forbid_rule),
      .survive = parse_list_flag(arguments, "survive", parse_outage_scope),
      .write_levels = parse_list_flag(arguments, "write-consistency", parse_level_or_count),
      .read_levels = parse_list_flag(arguments, "read-consistency", parse_level_or_count),
      .source = arguments};
  const auto parse_probability = [](std::string_view text) { return parse_number(text, 0, 1); };
  if (arguments.has_flag("node-down-chance"))
    options.down_probability = arguments.parse_value("node-down-chance", "", parse_probability);
  if (arguments.has_flag("slow-chance"))
    options.slow_probability = arguments.parse_value("slow-chance", "", parse_probability);
  if (arguments.has_flag("trials")) {
    options.trial_count = arguments.parse_value(
        "trials", "", [](std::string_view text) { return parse_integer(text, 8, 1'000'000); });
  }
  return options;
}

}  // namespace faultline
