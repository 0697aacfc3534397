#include <algorithm>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "topology/nodetool/reported_placement.h"
#include "topology/ring/ownership.h"

namespace faultline {
namespace {

using Catch::Contains;
using LineList = std::vector<std::string>;

std::string read_fixture(const std::string& name) {
  return read_file(testing::get_source_directory() / "tests/data/rings" / name);
}

struct ParsedNodetoolText {
  Ring ring;
  std::optional<Replication> replication;
};

ParsedNodetoolText parse_nodetool_text(const std::string& text,
                                       const std::optional<Replication>& specified = {}) {
  NodetoolOutput output = parse_nodetool_output(text, "paste");
  const std::optional<Replication> replication = verify_reported_placement(output, specified);
  return {output.ring, replication};
}

// Without the blank lines, so that line N is at index N - 1.
LineList read_fixture_lines(const std::string& name) {
  return split_text(read_fixture(name), '\n');
}

std::string insert_line(LineList lines, std::size_t index, const std::string& line) {
  lines.insert(lines.begin() + index, line);
  return join_text(lines, "\n");
}

std::string erase_line(LineList lines, std::size_t index) {
  lines.erase(lines.begin() + index);
  return join_text(lines, "\n");
}

const LineList fixture_names{"uneven-racks/ring.txt", "uneven-racks/orders.status.txt",
                             "uneven-racks/orders.describering.txt"};

TEST_CASE("a mark of omission is an error that names its line, wherever it is") {
  const std::string name = GENERATE(from_range(fixture_names));
  const LineList lines = read_fixture_lines(name);
  for (const char* mark :
       {"...", ".....", "…", "[...]", ". . .", "<snip>", "--snip--", "etc.", "(500 more rows)",
        "# 12 lines omitted", "Note: output truncated", "$ nodetool ring | head -20",
        "db-1:~$ nodetool status | grep eu", "$ nodetool ring | grep -v Down",
        "$ nodetool ring | sed 8q", "$ nodetool ring | awk 'NR<9'"}) {
    for (std::size_t index = 0; index <= lines.size(); ++index) {
      CAPTURE(name, mark, index);
      REQUIRE_THROWS_WITH(parse_nodetool_text(insert_line(lines, index, mark)),
                          Contains(fmt::format("paste:{}:", index + 1)));
    }
  }
}

TEST_CASE("unknown text after the first row is an error that names its line") {
  const std::string name = GENERATE(from_range(fixture_names));
  const LineList lines = read_fixture_lines(name);
  for (const char* text : {"the others look alike", "und so weiter", "--More--", "-----", "*", ":",
                           "# same for us", "Warning: only eu follows"}) {
    for (std::size_t index = 6; index <= lines.size(); ++index) {
      CAPTURE(name, text, index);
      REQUIRE_THROWS_WITH(parse_nodetool_text(insert_line(lines, index, text)), Contains("paste:"));
    }
    CHECK_THROWS_WITH(parse_nodetool_text(insert_line(lines, 6, text)), Contains("paste:7:"));
  }
  CHECK_THROWS_WITH(parse_nodetool_text(insert_line(lines, 6, "$")),
                    Contains(":7: this line is between"));
}

TEST_CASE("prompts, logs and other commands around complete output are skipped") {
  const std::string name = GENERATE(from_range(fixture_names));
  const std::string clean = read_fixture(name);
  for (const char* text :
       {"$",
        "#",
        "ops@db-1:~$ nodetool ring",
        "[root@db-1 conf]# nodetool status shop",
        "bash-5.1$ exit",
        "I have no name!@cassandra-0:/$",
        "ops@laptop ~ %",
        "➜  ~",
        "C:\\cassandra\\bin>nodetool ring",
        "PS C:\\Users\\ops>",
        "```",
        "{noformat}",
        "$ nodetool ring | grep -v WARN",
        "$ nodetool ring | tee ring.txt",
        "Picked up JAVA_TOOL_OPTIONS: -Xmx1g",
        "WARN  10:15:00,123 Only 20GiB free across all data volumes.",
        "WARNING: An illegal reflective access operation has occurred",
        "OpenJDK 64-Bit Server VM warning: Option UseConcMarkSweepGC was deprecated",
        "Connection to db-1 closed.",
        "$ nodetool version\nReleaseVersion: 5.0.9"}) {
    CAPTURE(name, text);
    CHECK(parse_nodetool_text(fmt::format("{0}\n{1}{0}\n", text, clean)).ring.nodes.size() == 7);
  }
  CHECK_THAT(parse_nodetool_text("Staging, on Monday\n" + clean).ring.notes.back(),
             Contains("Skipped 1 line"));
}

TEST_CASE("a row that is deleted without a mark is found") {
  const auto [name, row_prefix] = GENERATE(
      std::pair{"random/ring.txt", "127."}, std::pair{"uneven-racks/legacy.status.txt", "UN"},
      std::pair{"two-racks/narrow.describering.txt", "TokenRange("});
  const LineList lines = read_fixture_lines(name);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (!lines[index].starts_with(row_prefix)) continue;
    CAPTURE(name, index);
    try {
      // Only a token that changes no node's ownership escapes the Owns column.
      const ParsedNodetoolText partial = parse_nodetool_text(erase_line(lines, index));
      REQUIRE(lines[index].starts_with("127."));
      CHECK_THAT(join_text(partial.ring.notes, " "), Contains("rows are missing"));
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), Catch::Matches("paste:[0-9]+: .*"));
    }
  }
}

TEST_CASE("output that lacks its start, or the end of a datacenter, is an error") {
  LineList lines = read_fixture_lines("uneven-racks/ring.txt");
  const std::size_t second_heading = std::ranges::find(lines, "Datacenter: us") - lines.begin();
  CHECK_THROWS_WITH(parse_nodetool_text(erase_line(lines, second_heading - 1)),
                    Contains(fmt::format(":{}: the output is truncated", second_heading - 1)));
  CHECK_THROWS_WITH(parse_nodetool_text(join_text({lines.begin() + 6, lines.end()}, "\n")),
                    Contains(":1: this row precedes"));
  lines.resize(second_heading + 3);
  CHECK_THROWS_WITH(parse_nodetool_text(join_text(lines, "\n")),
                    Contains("no row follows this heading"));
}

TEST_CASE("the Owns column must agree with the tokens under some replication") {
  const auto make_ring_text = [](const char* middle_token) {
    return fmt::format(
        "Datacenter: east\n"
        "10.1.0.1  a  Up  Normal  1 GiB  50.00%  -9223372036854775808\n"
        "10.1.0.2  a  Up  Normal  1 GiB  25.00%  {}\n"
        "10.1.0.3  a  Up  Normal  1 GiB  25.00%  0\n",
        middle_token);
  };
  const Replication one{.per_dc = {{"east", 1}}};
  const Replication three{.per_dc = {{"east", 3}}};
  CHECK(parse_nodetool_text(make_ring_text("-4611686018427387904")).replication == one);
  CHECK_THAT(parse_nodetool_text(make_ring_text("-4611686018427387904"), three).ring.notes.back(),
             Contains("complete for a keyspace with"));
  CHECK_THROWS_WITH(parse_nodetool_text(make_ring_text("-4511686018427387904")),
                    Contains(":3: Owns is 25.00% for 10.1.0.2, where the tokens give 25.54%"));
  CHECK_THROWS_WITH(parse_nodetool_text(make_ring_text("-4511686018427387904"), three),
                    Contains(":2: Owns is"));
}

TEST_CASE("a joining node that has the tokens of a dead one counts as down") {
  const Ring ring = parse_nodetool_text(
                        "Datacenter: east\n"
                        "10.1.0.1  a  Up  Normal   1 GiB  50.00%  -9223372036854775808\n"
                        "10.1.0.9  a  Up  Joining  1 GiB  ?       -4611686018427387904\n"
                        "10.1.0.3  a  Up  Normal   1 GiB  25.00%  0\n")
                        .ring;
  CHECK(ring.nodes[2].is_down());
  CHECK(ring.nodes[2].has_ranges());
}

TEST_CASE("two outputs that disagree about a node are an error") {
  CHECK_THROWS_WITH(
      parse_nodetool_text("10.1.0.1 a Up Normal ? ? 1\n10.1.0.1 a Down Normal ? ? 1\n"),
      Contains(":2: the status"));
  const LineList ring_lines = read_fixture_lines("uneven-racks/ring.txt");
  const std::string status = read_fixture("uneven-racks/orders.status.txt");
  CHECK(parse_nodetool_text(status + join_text(ring_lines, "\n")).ring.token_source ==
        TokenSource::listed);
  CHECK_THROWS_WITH(parse_nodetool_text(status + erase_line(ring_lines, 4)),
                    Contains("127.5.2.5 has 4 tokens here, and 3"));
}

TEST_CASE("status and describering show the keyspace's replication") {
  const std::string directory = GENERATE("uneven-racks", "two-racks");
  const Ring ring = parse_nodetool_text(read_fixture(directory + "/ring.txt")).ring;
  const LineList keyspaces = read_fixture_lines(directory + "/keyspaces.tsv");
  for (const std::string& line : std::span(keyspaces).subspan(1)) {
    const LineList fields = split_text(line, '\t');
    const Replication actual = parse_replication(fields[1], get_node_locations(ring));
    const Ownership expected(ring, actual);
    for (const char* command : {"status", "describering"}) {
      CAPTURE(directory, line, command);
      const std::string text =
          read_fixture(fmt::format("{}/{}.{}.txt", directory, fields[0], command));
      CHECK(parse_nodetool_text(text, actual).replication == actual);
      const ParsedNodetoolText parsed = parse_nodetool_text(text);
      CHECK(parsed.replication->strategy == actual.strategy);
      const Ownership ownership(parsed.ring, *parsed.replication);
      for (std::size_t index = 0; index < parsed.ring.nodes.size(); ++index) {
        const RingNode& node = parsed.ring.nodes[index];
        const auto listed = std::ranges::find(ring.nodes, node.address, &RingNode::address);
        CHECK(node.rack == listed->rack);
        CHECK(node.reported_ownership.value_or(ownership.get_owned_fraction(index)) ==
              Approx(expected.get_owned_fraction(listed - ring.nodes.begin())).margin(0.0006));
      }
    }
  }
}

TEST_CASE("status is read in each of its layouts") {
  const std::string address = GENERATE("10.1.0.1", "10.1.0.1:7000", "db-1.example.com",
                                       "2001:db8:0:0:0:0:0:1", "[2001:db8:0:0:0:0:0:1]:7000");
  const auto parse_row = [&](const std::string& code, const std::string& columns) {
    return parse_nodetool_text(
               fmt::format("Datacenter: east\n{}  {}  {}\n", code, address, columns))
        .ring;
  };
  const RingNode down = parse_row("DL", "?  256  ?  null  rack 1").nodes.at(0);
  CHECK(down.address == address);
  CHECK(down.rack == "rack 1");
  CHECK(down.is_down());
  CHECK(down.state == RingNodeState::leaving);
  CHECK(down.reported_token_count == 256);

  const RingNode localized = parse_row("UM", "1,5 KiB  16  100,0%  0-1  a").nodes.at(0);
  CHECK(localized.load_bytes == 1536);
  CHECK(localized.reported_ownership == 1);
  CHECK(parse_row("?N", "0 bytes  16  ?  0-1  a").nodes.at(0).is_down());

  const Ring single_token = parse_row("UN", "1 GiB  100.0%  0-1  -42  a");
  CHECK(single_token.token_source == TokenSource::listed);
  CHECK(single_token.nodes.at(0).tokens == std::vector{to_ring_token(-42)});
  CHECK_THROWS_WITH(parse_row("UN", "1 GiB  16  100.0%  0-1"), Contains(":2: this row lacks"));
}

TEST_CASE("status for another replication than the specified one is an error") {
  CHECK_THROWS_WITH(
      parse_nodetool_text(read_fixture("random/pairs.status.txt"), {{.per_dc = {{"dc1", 3}}}}),
      Contains(":8: the Owns column of dc1 adds up to 200.0%"));
}

TEST_CASE("describering is read with ports and IPv6, and takes states from status") {
  const std::string address = GENERATE("10.1.0.1:7000", "[2001:db8:0:0:0:0:0:1]:7000", "::1");
  const std::string range = fmt::format(
      "TokenRange: \n\tTokenRange(start_token:5, end_token:5, endpoints:[{0}], "
      "rpc_endpoints:[{0}], "
      "endpoint_details:[EndpointDetails(host:{0}, datacenter:east, rack:a)])\n",
      address);
  CHECK(parse_nodetool_text(range).ring.nodes.at(0).address == address);
  const std::string status = fmt::format("Datacenter: east\nDN  {}  ?  1  ?  0-1  a\n", address);
  CHECK(parse_nodetool_text(range + status).ring.nodes.at(0).is_down());
  CHECK_THROWS_WITH(parse_nodetool_text(range.substr(0, range.size() - 9)),
                    Contains(":2: this row is"));
}

}  // namespace
}  // namespace faultline
