#include "runner/flags.h"

#include <functional>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "config/toml_file.h"
#include "runner/option_syntax.h"

namespace faultline {
namespace {

using FlagValues = std::vector<std::string>;

// Binds a flag to its member of `TestOptions`.
struct TestFlag {
  FlagDefinition definition;
  std::string default_help;  // for a default that is not in `get_default_options`
  std::function<void(const FlagValues&, TestOptions&)> parse;
  std::function<FlagValues(const TestOptions&)> format;  // returns none if unspecified
  std::function<void(TestOptions&, const TestOptions& defaults)> apply_default;
};

template <class Value>
TestFlag bind_flag(FlagDefinition definition, std::optional<Value> TestOptions::* member,
                   const OptionSyntax<Value>& syntax, std::string default_help = "") {
  return {std::move(definition), std::move(default_help),
          [=](const FlagValues& values, TestOptions& options) {
            options.*member = syntax.parse(values.back());
          },
          [=](const TestOptions& options) {
            return options.*member ? FlagValues{syntax.format(*(options.*member))} : FlagValues();
          },
          [=](TestOptions& options, const TestOptions& defaults) {
            if (!(options.*member)) options.*member = defaults.*member;
          }};
}

TestFlag bind_set_flag(FlagDefinition definition) {
  const auto parse = [](const FlagValues& values, TestOptions& options) {
    options.settings = parse_set_flags(values);
  };
  const auto format = [](const TestOptions& options) {
    FlagValues values;
    for (const Settings* settings : {&options.settings.node, &options.settings.table}) {
      for (const auto& [name, value] : *settings) values.push_back(name + "=" + value);
    }
    return values;
  };
  const auto apply_default = [](TestOptions& options, const TestOptions& defaults) {
    if (options.settings.node.empty() && options.settings.table.empty()) {
      options.settings = defaults.settings;
    }
  };
  return {std::move(definition), "", parse, format, apply_default};
}

std::vector<TestFlag> make_cluster_flags() {
  return {
      bind_flag({"target", "NAME",
                 "sim, local, cassandra, cassandra:VERSION, cassandra:DIR or FILE.toml"},
                &TestOptions::target, make_text_syntax()),
      bind_flag(
          {"workload", "NAME", "A workload from below, or FILE.toml with your own statements"},
          &TestOptions::workload, make_text_syntax()),
      bind_flag({"topology", "LIST", "Nodes by datacenter: eu:3,us:3, or eu:2+2+1 for racks"},
                &TestOptions::topology,
                OptionSyntax<TopologySpec>{parse_topology_spec, format_topology_spec}),
      bind_flag(
          {"rf", "N", "Replication factor of each datacenter: 3, or eu:3,us:2"}, &TestOptions::rf,
          OptionSyntax<ReplicationFactors>{parse_replication_factors, format_replication_factors},
          "3, or the node count if less"),
      bind_flag({"replication", "MAP", "A CQL replication map, instead of --rf"},
                &TestOptions::replication, make_text_syntax()),
      bind_flag({"wan-rtt", "TIME", "Round-trip time between datacenters"}, &TestOptions::wan_rtt,
                make_duration_syntax(0s)),
      bind_flag({"write-consistency", "LEVEL", "Write consistency level"},
                &TestOptions::write_consistency, make_level_syntax()),
      bind_flag({"read-consistency", "LEVEL", "Read consistency level"},
                &TestOptions::read_consistency, make_level_syntax()),
      bind_flag({"serial-consistency", "LEVEL",
                 "Serial consistency level of cas and list-append: serial or local_serial"},
                &TestOptions::serial_consistency, make_level_syntax(), "serial"),
  };
}

std::vector<TestFlag> make_flavor_flags() {
  const OptionSyntax<ReplicaCount> count = make_replica_count_syntax();
  return {
      bind_flag({"flavor", "NAME", "The database: cassandra, dynamo, riak or voldemort"},
                &TestOptions::flavor, make_text_syntax(), "cassandra"),
      bind_flag({"n", "N", "Replicas per key, instead of --rf"}, &TestOptions::n,
                make_integer_syntax<int>(1, kv::max_replicas)),
      bind_flag({"r", "N", "Responses that a read waits for, instead of --read-consistency"},
                &TestOptions::r, count),
      bind_flag({"w", "N", "Responses that a write waits for, instead of --write-consistency"},
                &TestOptions::w, count),
      bind_flag({"pr", "N", "Riak: read responses required from primaries"}, &TestOptions::pr,
                count, "0"),
      bind_flag({"pw", "N", "Riak: write responses required from primaries"}, &TestOptions::pw,
                count, "0"),
      bind_flag({"dw", "N", "Riak: durable write responses required"}, &TestOptions::dw, count,
                "same as --w"),
      bind_flag({"versioning", "NAME", "lww, vv or dvv"}, &TestOptions::versioning,
                make_versioning_syntax(), "depends on --flavor"),
      bind_flag({"capacity", "LIST", "Dynamo: token count factor by node, such as n1:2,n2:0.5"},
                &TestOptions::capacity, make_capacity_syntax()),
  };
}

std::vector<TestFlag> make_run_flags() {
  return {
      bind_flag({"timestamps", "SIDE", "Source of write timestamps: client or server"},
                &TestOptions::timestamps, make_timestamp_source_syntax()),
      bind_flag({"nemesis", "LIST", "Faults to inject, all or none; see below"},
                &TestOptions::faults, make_fault_list_syntax()),
      bind_flag({"nemesis-interval", "TIME", "Each fault lasts 0.5 to 3 times this interval"},
                &TestOptions::nemesis_interval, make_duration_syntax(10ms)),
      bind_flag({"time-limit", "TIME", "Duration of the workload"}, &TestOptions::time_limit,
                make_duration_syntax(1ms), "60s, or no limit with --ops"),
      bind_flag({"ops", "N", "Stop after this many operations"}, &TestOptions::operation_limit,
                make_integer_syntax<std::uint64_t>(1, 2'000'000'000)),
      bind_flag({"rate", "N", "Total operations per second; 0 for no limit"}, &TestOptions::rate,
                make_rate_syntax()),
      bind_flag({"concurrency", "N", "Number of clients, or 4n for four per node"},
                &TestOptions::concurrency, make_concurrency_syntax()),
      bind_flag({"keys", "N", "Number of keys in use at once"}, &TestOptions::key_count,
                make_integer_syntax<std::uint32_t>(1, 1'000'000)),
      bind_flag({"key-distribution", "NAME", "Key distribution: uniform, zipf or exponential"},
                &TestOptions::key_distribution, make_key_distribution_syntax()),
      bind_flag({"read-fraction", "FRACTION", "Fraction of operations that are reads"},
                &TestOptions::read_fraction, make_fraction_syntax()),
      bind_flag(
          {"roam", "FRACTION", "Probability that a client switches datacenter before an operation"},
          &TestOptions::roam_probability, make_fraction_syntax()),
      bind_flag({"compare-replicas", "BOOL", "At the end, repair and read each replica separately"},
                &TestOptions::compare_replicas, make_boolean_syntax(), "true on sim"),
      bind_set_flag(
          {"set", "KEY=VALUE", "A cassandra.yaml setting or a table option; may be repeated"}),
      bind_flag({"forbid", "LIST", "Also fail on these anomalies: all, NAME or NAME:CAUSE"},
                &TestOptions::forbid, make_forbid_syntax()),
      bind_flag({"bug", "NAME", "Plant a bug in the bundled server"}, &TestOptions::bug,
                make_text_syntax()),
      bind_flag({"seed", "N", "Random seed; on sim it determines the entire run"},
                &TestOptions::seed, make_integer_syntax<std::uint64_t>(0, INT64_MAX), "random"),
  };
}

// In the order of --help and of formatted commands, which identify a test for `--keep`.
const std::vector<TestFlag>& get_flag_table() {
  static const std::vector<TestFlag> table = [] {
    std::vector<TestFlag> flags;
    for (const auto& group : {make_cluster_flags(), make_flavor_flags(), make_run_flags()}) {
      flags.insert(flags.end(), group.begin(), group.end());
    }
    return flags;
  }();
  return table;
}

// Of a repeated flag, `--set` keeps every value, `--forbid` joins them, and others keep the last.
FlagValues get_effective_values(const Arguments& arguments, const std::string& flag) {
  FlagValues values = arguments.get_values(flag);
  if (values.empty() || flag == "set") return values;
  return {flag == "forbid" ? join_text(values, ",") : values.back()};
}

TomlValue to_toml_value(const std::string& text) {
  const bool is_integer = !text.empty() && text.size() < 19 && (text[0] != '0' || text == "0") &&
                          text.find_first_not_of("0123456789") == std::string::npos;
  return is_integer ? TomlValue::make_integer(std::stoll(text)) : TomlValue::make_text(text);
}

}  // namespace

const std::vector<FlagDefinition>& get_test_flags() {
  static const std::vector<FlagDefinition> definitions = [] {
    std::vector<FlagDefinition> result;
    for (const TestFlag& flag : get_flag_table()) {
      const std::string default_text =
          flag.default_help + join_text(flag.format(get_default_options()), " ");
      result.push_back(flag.definition);
      if (!default_text.empty()) result.back().help += fmt::format(" (default: {})", default_text);
    }
    return result;
  }();
  return definitions;
}

std::vector<FlagDefinition> get_test_flags_without_defaults() {
  std::vector<FlagDefinition> definitions;
  for (const TestFlag& flag : get_flag_table()) definitions.push_back(flag.definition);
  return definitions;
}

const std::vector<FlagDefinition>& get_output_flags() {
  static const std::vector<FlagDefinition> flags{
      {"out", "DIR", "Output directory (default: store)"},
      {"json", "", "Print result.json, and nothing else, on stdout"},
  };
  return flags;
}

TestOptions parse_test_options(const Arguments& arguments) {
  TestOptions options{.source = arguments};
  for (const TestFlag& flag : get_flag_table()) {
    const FlagValues values = get_effective_values(arguments, flag.definition.name);
    if (values.empty()) continue;
    options.validate_option(flag.definition.name, [&] { flag.parse(values, options); });
  }
  return options;
}

void apply_default_options(TestOptions& options, const TestOptions& defaults) {
  for (const TestFlag& flag : get_flag_table()) flag.apply_default(options, defaults);
}

Arguments to_arguments(const TestOptions& options) {
  const TestOptions original = parse_test_options(options.source);
  Arguments arguments;
  for (const TestFlag& flag : get_flag_table()) {
    const std::string& name = flag.definition.name;
    FlagValues values = flag.format(options);
    if (values == flag.format(original)) values = get_effective_values(options.source, name);
    for (std::string& value : values) arguments.add_value(name, std::move(value));
  }
  return arguments;
}

std::string format_flags(const TestOptions& options) {
  const Arguments arguments = to_arguments(options);
  std::vector<std::string> formatted_flags;
  for (const FlagDefinition& flag : get_test_flags()) {
    for (const std::string& value : arguments.get_values(flag.name)) {
      formatted_flags.push_back(fmt::format("--{} {}", flag.name, quote_shell_argument(value)));
    }
  }
  return join_text(formatted_flags, " ");
}

std::string format_flags_as_toml(const TestOptions& options) {
  const Arguments arguments = to_arguments(options);
  TomlValue file;
  file.add_member("format", TomlValue::make_integer(toml_format_version));
  file.add_member("defaults", TomlValue::make_text("stock"));
  for (const FlagDefinition& flag : get_test_flags()) {
    std::vector<TomlValue> values;
    for (const std::string& value : arguments.get_values(flag.name)) {
      values.push_back(to_toml_value(value));
    }
    if (values.empty()) continue;
    file.add_member(flag.name, flag.name == "set" ? TomlValue::make_list(values) : values.front());
  }
  return format_toml_document(file);
}

}  // namespace faultline
