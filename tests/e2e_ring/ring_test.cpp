#include <algorithm>
#include <map>
#include <set>

#include <catch2/catch.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

using namespace faultline;
using namespace faultline::testing;
using Catch::Contains;
using nlohmann::json;
using ArgumentList = std::vector<std::string>;

namespace {

const auto rings_directory = get_source_directory() / "tests/data/rings";
const std::string three_in_dc1 = "{'class': 'NetworkTopologyStrategy', 'dc1': 3}";

ProcessResult run_ring(const std::string& text, ArgumentList flags) {
  const TestDirectory directory;
  flags.insert(flags.begin(), {"ring", "-"});
  return run_faultline(flags, directory.get_path(), text);
}

json analyze_ring(const std::string& text, ArgumentList flags) {
  flags.emplace_back("--json");
  const ProcessResult exit = run_ring(text, flags);
  INFO(exit.err);
  REQUIRE(exit.code <= 1);
  json result = json::parse(exit.out);
  REQUIRE(exit.code == (result["findings"].empty() ? 0 : 1));
  return result;
}

std::map<std::string, std::string> read_tsv(const std::filesystem::path& path) {
  std::map<std::string, std::string> rows;
  const ArgumentList lines = split_text(read_file(path), '\n');
  for (std::size_t i = 1; i < lines.size(); ++i)
    rows[split_text(lines[i], '\t')[0]] = split_text(lines[i], '\t')[1];
  return rows;
}

std::map<std::string, double> get_ownership(const json& result) {
  std::map<std::string, double> ownership;
  for (const json& node : result["nodes"]) ownership[node["address"]] = node["owns"];
  return ownership;
}

std::set<std::string> get_finding_names(const json& result) {
  std::set<std::string> names;
  for (const json& finding : result["findings"]) names.insert(finding["name"]);
  return names;
}

double get_unavailable_fraction(const json& result, const std::string& name,
                                const std::string& level) {
  for (const json& outage : result["outages"]) {
    if (outage["name"] == name) return outage["lost"][level];
  }
  return -1;
}

// A node for each letter, in the rack of that name, with evenly spaced tokens.
std::string make_even_ring(std::string_view racks) {
  std::string text = "Datacenter: dc1\n==========\n";
  for (std::size_t i = 0; i < racks.size(); ++i) {
    const auto token = static_cast<std::int64_t>(UINT64_MAX / racks.size() * i);
    text += fmt::format("10.1.{}.{}  {}  Up  Normal  1 GiB  ?  {}\n", racks[i] - 'a', i + 1,
                        racks[i], token);
  }
  return text;
}

std::string replace_substrings(std::string text, std::string_view from, std::string_view to) {
  for (auto index = text.find(from); index != std::string::npos;
       index = text.find(from, index + to.size())) {
    text.replace(index, from.size(), to);
  }
  return text;
}

void compare_keys(const std::string& ring, ArgumentList flags, const std::filesystem::path& file) {
  const auto expected = read_tsv(file);
  for (const auto& [key, replicas] : expected) flags.insert(flags.end(), {"--key", key});
  const json keys = analyze_ring(ring, flags)["keys"];
  REQUIRE(keys.size() == expected.size());
  for (const json& key : keys) {
    ArgumentList replicas = key["replicas"];
    std::ranges::sort(replicas);
    CHECK(join_text(replicas, ",") == expected.at(key["key"]));
  }
}

void compare_ownership(const json& result, const std::filesystem::path& status) {
  std::size_t compared_count = 0;
  for (const std::string& line : split_text(read_file(status), '\n')) {
    if (!line.starts_with("UN ")) continue;
    const ArgumentList fields = split_text(line, ' ');
    CHECK(100 * get_ownership(result).at(fields[1]) == Approx(std::stod(fields[5])).margin(0.051));
    ++compared_count;
  }
  CHECK(compared_count == result["nodes"].size());
}

}  // namespace

TEST_CASE("ownership and replicas are those of real clusters") {
  const auto directory =
      rings_directory / GENERATE("uneven-racks", "two-racks", "random", "byte-ordered");
  const std::string ring = read_file(directory / "ring.txt");
  for (const auto& [keyspace, replication] : read_tsv(directory / "keyspaces.tsv")) {
    INFO(directory << " " << keyspace);
    const ArgumentList flags{"--replication", replication};
    compare_keys(ring, flags, directory / (keyspace + ".endpoints.tsv"));
    if (const auto file = directory / (keyspace + ".composite.tsv"); exists(file)) {
      compare_keys(ring, {"--replication", replication, "--key-type", "text,int,uuid"}, file);
    }
    if (const auto file = directory / (keyspace + ".status.txt"); exists(file)) {
      compare_ownership(analyze_ring(ring, flags), file);
    }
  }
}

TEST_CASE("six even nodes own half each, and the lone node of a rack owns all") {
  const json even = analyze_ring(make_even_ring("abcabc"), {"--replication", three_in_dc1});
  for (const auto& [address, ownership] : get_ownership(even)) CHECK(ownership == Approx(0.5));
  CHECK(get_finding_names(even).empty());
  CHECK(get_unavailable_fraction(even, "a", "LOCAL_QUORUM") == 0);
  CHECK(get_unavailable_fraction(even, "10.1.0.1", "ALL") == Approx(0.5));

  const json uneven = analyze_ring(make_even_ring("abcab"), {"--replication", three_in_dc1});
  CHECK(get_ownership(uneven)["10.1.2.3"] == Approx(1));
  CHECK(get_ownership(uneven)["10.1.0.1"] == Approx(0.4));
  CHECK(get_finding_names(uneven) == std::set<std::string>{"hot-node", "uneven-racks"});
}

TEST_CASE("each placement problem is reported") {
  using NameSet = std::set<std::string>;
  const json two_racks = analyze_ring(make_even_ring("abab"), {"--replication", three_in_dc1});
  CHECK(get_finding_names(two_racks) == NameSet{"fewer-racks-than-rf", "replicas-share-rack"});
  CHECK(get_unavailable_fraction(two_racks, "a", "QUORUM") == Approx(0.5));

  const ArgumentList simple{"--replication",
                            "{'class': 'SimpleStrategy', 'replication_factor': 3}"};
  CHECK(get_finding_names(analyze_ring(make_even_ring("abcabc"), simple)) ==
        NameSet{"simple-strategy"});
  CHECK(get_finding_names(analyze_ring(make_even_ring("aabbcc"), simple)) ==
        NameSet{"simple-strategy", "replicas-share-rack"});
  CHECK(get_finding_names(analyze_ring(make_even_ring("aaa"), simple)).empty());
  CHECK(get_finding_names(analyze_ring(make_even_ring("aa"), {"--replication", three_in_dc1})) ==
        NameSet{"rf-above-node-count"});

  const json typo = analyze_ring(make_even_ring("abc"),
                                 {"--replication", replace_substrings(three_in_dc1, "dc1", "DC1")});
  CHECK(get_finding_names(typo) == NameSet{"unknown-datacenter"});
  CHECK_THAT(typo["findings"][0]["text"], Contains("did you mean 'dc1'"));
}

TEST_CASE("pasted output gives the same ring") {
  const std::string clean = read_file(rings_directory / "two-racks/ring.txt");
  const auto expected = get_ownership(analyze_ring(clean, {}));
  const std::string prompt = "ops@db-1:~$ nodetool ring\nWARN  10:15:00 Only 20GiB free\n";
  CHECK(get_ownership(analyze_ring(
            "\xEF\xBB\xBF" + replace_substrings(prompt + clean + "$ ", "\n", "\r\n"), {})) ==
        expected);
  CHECK(get_ownership(analyze_ring(
            replace_substrings(replace_substrings(clean, "  ", "\t"), ".00%", ",00%"), {})) ==
        expected);
  CHECK(get_ownership(analyze_ring(clean + clean, {})) == expected);
  CHECK(get_ownership(
            analyze_ring(replace_substrings(clean, "127.213.7.", "2001:db8:0:0:0:0:0:"), {}))
            .at("2001:db8:0:0:0:0:0:2") == expected.at("127.213.7.2"));
  CHECK(get_ownership(analyze_ring(read_file(rings_directory / "two-racks/ring-with-ports.txt"),
                                   {"--replication", "class: NetworkTopologyStrategy, eu-west: 2"}))
            .at("127.213.7.2:7000") == expected.at("127.213.7.2"));
  CHECK(analyze_ring(clean, {})["nodes"][2]["rack"] == "eu-west-1a-zone");
}

TEST_CASE("a down node keeps its ranges, and a joining one has none yet") {
  const json result = analyze_ring(make_even_ring("abc") + "10.1.0.8  a  Up  Joining  ?  ?  77\n" +
                                       "10.1.3.9  d  Down  Normal  ?  ?  99\n",
                                   {});
  CHECK(get_ownership(result)["10.1.0.8"] == 0);
  CHECK(get_ownership(result)["10.1.3.9"] == Approx(2.0 / 3));
  CHECK(get_unavailable_fraction(result, "1 node down now", "ALL") == Approx(2.0 / 3));
}

TEST_CASE("a node that is down is a finding, and counts in every outage") {
  const std::string text = read_file(rings_directory / "samples/ring-one-down.txt");
  const json result = analyze_ring(text, {});
  CHECK(get_finding_names(result) == std::set<std::string>{"node-down"});
  CHECK(get_unavailable_fraction(result, "1 node down now", "QUORUM") == 0);
  CHECK(get_unavailable_fraction(result, "10.1.0.1", "QUORUM") == 1);
  CHECK(get_unavailable_fraction(result, "10.1.0.1", "ONE") == 0);
  CHECK(get_unavailable_fraction(result, "c", "LOCAL_QUORUM") == 1);
  CHECK(get_unavailable_fraction(result, "b", "LOCAL_QUORUM") == 0);
  CHECK(get_finding_names(analyze_ring(text, {"--remove", "10.1.0.2", "--add", "rack=b"})).empty());

  const json healthy = analyze_ring(replace_substrings(text, "Down", "Up"), {});
  CHECK(get_finding_names(healthy).empty());
  CHECK(get_unavailable_fraction(healthy, "10.1.0.1", "QUORUM") == 0);
}

TEST_CASE("a pending replica makes its rack's outage stop quorum writes") {
  const json joining =
      analyze_ring(make_even_ring("abc") + "10.1.0.8 a Up Joining ? ? 9223372036854775807\n", {});
  CHECK(get_finding_names(joining) == std::set<std::string>{"node-joining"});
  CHECK(get_unavailable_fraction(joining, "a", "QUORUM") == Approx(0.5));
  CHECK(get_unavailable_fraction(joining, "b", "QUORUM") == 0);
  CHECK(get_unavailable_fraction(joining, "10.1.0.8", "ALL") == Approx(0.5));

  const std::string normal = "10.1.0.1  a  Up  Normal";
  const json leaving = analyze_ring(
      replace_substrings(make_even_ring("abcabc"), normal, "10.1.0.1 a Up Leaving"), {});
  CHECK(get_finding_names(leaving) == std::set<std::string>{"node-leaving"});
  CHECK(get_unavailable_fraction(leaving, "a", "QUORUM") == Approx(0.5));
  CHECK(get_finding_names(analyze_ring(
            replace_substrings(make_even_ring("abc"), normal, "10.1.0.1 a Up Moving"), {})) ==
        std::set<std::string>{"node-moving"});
}

TEST_CASE("status gives the rack findings, and nothing that needs tokens") {
  const std::string text = read_file(rings_directory / "samples/status.txt");
  const json result = analyze_ring(text, {});
  CHECK(result["estimated"] == true);
  CHECK(result["nodes"][0]["tokens"] == 16);
  CHECK(get_finding_names(result) ==
        std::set<std::string>{"fewer-racks-than-rf", "replicas-share-rack", "uneven-racks"});
  CHECK(get_unavailable_fraction(result, "a", "QUORUM") == 1);
  CHECK(get_unavailable_fraction(result, "b", "QUORUM") == 0);
  for (const char* flag : {"--key", "--add", "--remove"}) {
    CHECK_THAT(run_ring(text, {flag, "10.1.0.1"}).err, Contains("requires the tokens"));
  }
  const auto real_status = rings_directory / "uneven-racks/orders.status.txt";
  compare_ownership(analyze_ring(read_file(real_status), {}), real_status);
}

TEST_CASE("describering gives the replicas of real clusters") {
  const auto directory = rings_directory / GENERATE("uneven-racks", "two-racks");
  for (const auto& [keyspace, replication] : read_tsv(directory / "keyspaces.tsv")) {
    compare_keys(read_file(directory / (keyspace + ".describering.txt")), {},
                 directory / (keyspace + ".endpoints.tsv"));
  }
  const json result = analyze_ring(read_file(rings_directory / "samples/describering.txt"), {});
  CHECK(result["replication"] == "{'class': 'NetworkTopologyStrategy', 'east': 1}");
  CHECK(get_ownership(result)["10.1.0.1"] == Approx(9e18 / 0x1p64));
}

TEST_CASE("the printed tokens of a new datacenter are balanced at RF 1") {
  const std::string text = read_file(rings_directory / "samples/ring-3x3.txt");
  const json planned = analyze_ring(
      text, {"--replication", "class: NetworkTopologyStrategy, eu: 3, us: 3, ap: 3", "--add",
             "dc=ap,rack=a", "--add", "dc=ap,rack=b", "--add", "dc=ap,rack=c"});
  ArgumentList flags{"--replication", "class: NetworkTopologyStrategy, ap: 1"};
  for (const json& node : planned["nodes"]) {
    if (node["dc"] != "ap") continue;
    flags.insert(flags.end(),
                 {"--add", "dc=ap,token=" + join_text(node["initial_token"], ",token=")});
  }
  const auto ownership = get_ownership(analyze_ring(text, flags));
  for (const char* address : {"new-1", "new-2", "new-3"}) {
    CHECK(ownership.at(address) == Approx(1.0 / 3).epsilon(0.02));
  }
}

TEST_CASE("a ring of the maximum number of nodes is read, and one more is an error") {
  std::string text = "Datacenter: dc1\n";
  for (std::uint64_t index = 0; index < 20'000; ++index) {
    text += fmt::format("10.0.{}.{} r{} Up Normal ? ? {}\n", index / 250, index % 250, index % 4,
                        static_cast<std::int64_t>(UINT64_MAX / 20'000 * index));
  }
  CHECK_THAT(run_ring(text, {}).out, Contains("20,000 nodes") && Contains("No findings"));
  CHECK_THAT(run_ring(text + "10.9.0.1 r0 Up Normal ? ? 1\n", {}).err,
             Contains(":20002: the limit is 20,000 nodes"));
}

TEST_CASE("malformed output is rejected with its line number") {
  const std::string clean = read_file(rings_directory / "uneven-racks/ring.txt");
  const auto get_error = [](const std::string& text) {
    const ProcessResult exit = run_ring(text, {});
    CHECK(exit.code == 254);
    return exit.err;
  };
  CHECK_THAT(get_error(clean.substr(0, clean.find("127.5.2.1"))),
             Contains(":15: the output is truncated"));
  CHECK_THAT(get_error(replace_substrings(clean, "-84383533", "-84383533\n")),
             Contains(":8: a terminal has wrapped"));
  CHECK_THAT(get_error(replace_substrings(clean, "-84383533", "-8438x533")),
             Contains(":7: '-8438x533"));
  CHECK_THAT(get_error(replace_substrings(clean, "-8438353302448322793", "")),
             Contains(":7: this row lacks"));
  CHECK_THAT(get_error(read_file(rings_directory / "samples/ring-dots.txt")),
             Contains(":7: '.....' may replace"));
  CHECK_THAT(get_error(replace_substrings(read_file(rings_directory / "samples/ring-dots.txt"),
                                          ".....\n", "")),
             Contains(":5: Owns is 33.10% for 10.1.0.1"));
}

TEST_CASE("old output, text tokens and locations from a snitch") {
  const std::string old =
      "Address DC Rack Status State Load Owns Token\n"
      "10.1.5.1 east r1 Up Normal 1 MB 50.00% m\n"
      "10.2.6.1 west r2 Up Normal 1 MB 50.00% t\n";
  const json result = analyze_ring(
      old, {"--replication", "class: SimpleStrategy, replication_factor: 1", "--key", "pear"});
  CHECK(result["partitioner"] == "order-preserving");
  CHECK(result["keys"][0]["replicas"] == json{"10.2.6.1"});
  CHECK(result["nodes"][1]["dc"] == "west");

  CHECK(analyze_ring(old, {"--infer-locations"})["nodes"][1]["rack"] == "6");
  const TestDirectory directory;
  const auto file =
      directory.create_file("t.properties", "# nodes\r\n10.1.5.1 = DC1:RAC1\r\ndefault=DC2:r9\r\n");
  const json located = analyze_ring(old, {"--topology-file", file})["nodes"];
  CHECK(located[0]["rack"] == "RAC1");
  CHECK(located[1]["dc"] == "DC2");
  const auto commented = directory.create_file("t.properties", "default=DC2:r9 # new");
  CHECK_THAT(run_ring(old, {"--topology-file", commented}).err, Contains(":1: move the comment"));
}

TEST_CASE("a planned change is evaluated on the resulting ring") {
  const json added = analyze_ring(make_even_ring("abcab"), {"--add", "10.1.2.6"});
  CHECK(added["nodes"][5]["rack"] == "c");
  CHECK(get_ownership(added)["10.1.2.6"] == Approx(0.5));
  CHECK(added["moved"]["copies"] == Approx(0.5));
  CHECK(get_finding_names(added).empty());

  const json removed = analyze_ring(make_even_ring("abcabc"), {"--remove", "10.1.2.6"});
  CHECK(get_ownership(removed)["10.1.2.3"] == Approx(1));
  CHECK(removed["moved"]["copies"] == Approx(0.5));
  CHECK(get_finding_names(removed).contains("uneven-racks"));

  const json explicit_token =
      analyze_ring(make_even_ring("aaaa"), {"--add", "token=2305843009213693952"});
  CHECK(get_ownership(explicit_token)["new-1"] == Approx(0.625));
  CHECK_THAT(run_ring(make_even_ring("abc"), {"--add", "dc=dc2"}).err,
             Contains("did you mean 'dc1'"));
}

TEST_CASE("allocated tokens balance a growing ring better than random ones") {
  const auto compute_max_imbalance = [](const std::string& rule) {
    ArgumentList flags{"--replication", three_in_dc1, "--remove", "10.1.0.1"};
    for (int i = 0; i < 20; ++i)
      flags.insert(flags.end(), {"--add", "num-tokens=8,tokens=" + rule});
    double max_ownership = 0;
    for (const auto& [address, ownership] : get_ownership(analyze_ring(make_even_ring("a"), flags)))
      max_ownership = std::max(max_ownership, ownership);
    return max_ownership / (3.0 / 20);
  };
  CHECK(compute_max_imbalance("balanced") < 1.15);
  CHECK(compute_max_imbalance("random") > 1.2);
}

TEST_CASE("the ring's page escapes users' text") {
  const json result = [] {
    const TestDirectory directory;
    const ProcessResult exit = run_faultline({"ring", "-", "--json", "--key", "</script><b>"},
                                             directory.get_path(), make_even_ring("abc"));
    json parsed = json::parse(exit.out);
    parsed["page"] = read_file(directory.get_path() / parsed["report"].get<std::string>());
    return parsed;
  }();
  CHECK_THAT(result["page"], Contains("10.1.2.3") && !Contains("</script><b>"));
}
