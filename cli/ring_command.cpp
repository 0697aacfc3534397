#include "cli/ring_command.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "matrix/ring/input.h"
#include "matrix/ring/keys.h"
#include "matrix/ring/ring_report_builder.h"
#include "runner/artifacts/run_directory.h"
#include "topology/ring/change.h"

namespace faultline {
namespace {

std::vector<KeyQuery> parse_key_queries(const Arguments& arguments) {
  const auto types = arguments.parse_value("key-type", "text", parse_key_types);
  std::vector<KeyQuery> keys;
  for (const std::string& text : arguments.get_values("key"))
    keys.push_back({text, encode_partition_key(text, types)});
  return keys;
}

// Applies removals first, so that new tokens are allocated for the resulting ring.
void apply_changes(Ring& ring, const Replication& replication, const Arguments& arguments) {
  Random random(arguments.parse_value("seed", "1",
                                      [](auto text) { return parse_integer(text, 0, INT64_MAX); }));
  arguments.parse_value("remove", "", [&](auto) {
    for (const std::string& address :
         split_text(join_text(arguments.get_values("remove"), ","), ',')) {
      remove_node(ring, address);
    }
  });
  arguments.parse_value(
      "add", "", [&](auto) { add_nodes(ring, arguments.get_values("add"), replication, random); });
}

void reject_flags_that_need_tokens(const Arguments& arguments) {
  for (const char* const flag : {"key", "add", "remove"}) {
    if (!arguments.has_flag(flag)) continue;
    arguments.reject_flag(
        flag,
        "requires the tokens, which `nodetool status` does not list; use the output of "
        "`nodetool ring`");
  }
}

int run_ring(const Arguments& arguments) {
  if (arguments.positional.size() != 1) {
    throw InputError(
        "ring takes one file: the output of `nodetool ring`, `status` or `describering`, or - for "
        "standard input");
  }
  const std::vector<KeyQuery> keys = parse_key_queries(arguments);
  auto [ring, replication] = read_ring(arguments.positional[0], arguments);
  if (ring.token_source == TokenSource::synthetic) reject_flags_that_need_tokens(arguments);
  std::optional<Ownership> before;
  if (arguments.has_flag("add") || arguments.has_flag("remove")) {
    before.emplace(ring, replication);
    apply_changes(ring, replication, arguments);
  }
  RingReport report = make_ring_report(ring, replication, before, keys);
  report.source = arguments.positional[0];

  const RunDirectory directory(arguments.get_value("out", "store"), "ring");
  report.html_path = directory.get_path() / "report.html";
  const std::string json = serialize_ring_report(report);
  write_file(directory.get_path() / "ring.json", json);
  write_file(report.html_path, render_ring_page(report));
  fmt::print("{}", arguments.is_enabled("json") ? json : format_ring_report(report));
  return report.findings.empty() ? 0 : 1;
}

}  // namespace

Command make_ring_command() {
  std::vector<FlagDefinition> flags = get_ring_input_flags();
  flags.insert(flags.end(),
               {
                   {"key", "KEY", "Show this partition key's replicas; repeatable"},
                   {"key-type", "TYPES",
                    "The keys' CQL type (text), or several as text,int for keys such as a:1"},
                   {"add", "NODE", "Plan a new node, as below; repeatable"},
                   {"remove", "ADDRESS", "Plan the removal of a node; repeatable"},
                   {"seed", "N", "Seed for new tokens (1)"},
                   {"out", "DIR", "Output directory (store)"},
                   {"json", "", "Print the result as JSON"},
               });
  return {
      .name = "ring",
      .usage = "FILE",
      .summary = "Show a ring's replica placement, and the outages that it survives",
      .flags = std::move(flags),
      .details =
          R"(FILE is the output of `nodetool ring`, `nodetool status` or `nodetool describering`, - for
standard input, or a cluster file (FILE.toml). Any finding exits 1.

--add takes these comma-separated parts, each optional:
  ADDRESS                  (new-1, new-2, ...)
  dc=NAME                  (the only one)
  rack=NAME                (the datacenter's smallest)
  tokens=balanced|random   (balanced)
  num-tokens=N             (as many as the datacenter's nodes have)
  token=TOKEN              an explicit token; repeatable

Examples:
  nodetool ring | faultline ring - --replication "{'class': 'NetworkTopologyStrategy', 'eu': 3}"
  faultline ring ring.txt --key user-1 --add 10.0.0.9,dc=eu,rack=c --remove 10.0.0.4
)",
      .run = run_ring};
}

}  // namespace faultline
