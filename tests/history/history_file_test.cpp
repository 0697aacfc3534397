#include <catch2/catch.hpp>

#include "base/errors.h"
#include "base/files.h"
#include "history/history_reader.h"
#include "history/history_writer.h"
#include "history/result_json.h"
#include "tests/support/paths.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

// Seven lines: the setup, a fault's two, a write that timed out, and a read of a list.
std::string write_small_history(const TestDirectory& directory) {
  HistoryWriter writer(directory.get_path() / "written");
  writer.record_metadata({.workload = "set",
                          .summary = "a \"quoted\"\nline",
                          .server_product = "cassandra",
                          .server_version = "5.0.9",
                          .non_stock_settings = {{"commitlog_sync", "batch"}},
                          .layout = {{"dc1", "rack1", {-5}}},
                          .epoch = 99});
  NemesisOperation clock{
      .name = "set-clock", .fault = "clock", .nodes = {0}, .offset = -2s, .start_time = 1s};
  writer.record_action_start(clock);
  PendingOperation write{{.invocation_time = 2s,
                          .value = 7,
                          .timestamp = 123,
                          .key = 4,
                          .function = OperationFunction::add}};
  PendingOperation read{{.invocation_time = 3s,
                         .key = 4,
                         .process = 1,
                         .level = ConsistencyLevel::all,
                         .is_final = true}};
  writer.record_invocation(write);
  writer.record_invocation(read);
  clock.end_time = 4s;
  clock.error = "no answer";
  writer.record_action_end(clock);
  write.op.completion_time = 5s;
  write.error = "write-timeout";
  writer.record_completion(write);
  read.op.completion_time = 6s;
  read.op.outcome = Outcome::ok;
  read.results = {7, -8};
  writer.record_completion(read);
  writer.flush_output();
  return read_file(directory.get_path() / "written");
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t offset = 0; (offset = text.find(from, offset)) != std::string::npos;
       offset += to.size()) {
    text.replace(offset, from.size(), to);
  }
  return text;
}

}  // namespace

TEST_CASE("a history round-trips with any line endings") {
  const TestDirectory directory;
  const std::string clean = write_small_history(directory);
  const std::array texts{clean, "\xEF\xBB\xBF" + replace_all(clean, "\n", "\r\n\r\n"),
                         clean.substr(0, clean.size() - 1)};
  const std::string& text = texts.at(GENERATE(0, 1, 2));
  const auto file = directory.create_file("history.jsonl", text);
  CHECK(is_native_history(file));
  const History history = read_history(file);

  CHECK(history.truncated_line == 0);
  CHECK(history.setup.summary == "a \"quoted\"\nline");
  CHECK(history.setup.server_product == "cassandra");
  CHECK(history.setup.server_version == "5.0.9");
  CHECK(history.setup.non_stock_settings == Settings{{"commitlog_sync", "batch"}});
  CHECK(history.setup.layout == Layout{{"dc1", "rack1", {-5}}});
  REQUIRE(history.actions.size() == 1);
  CHECK(history.actions[0].offset == -2s);
  CHECK(history.actions[0].end_time == 4s);
  CHECK_FALSE(history.actions[0].succeeded);

  const Operation& write = *history.find_operation(2);
  CHECK((write.value == 7 && write.timestamp == 123 && write.key == 4 && write.end_index == 5));
  CHECK(write.outcome == Outcome::info);
  CHECK(history.get_error(write) == "write-timeout");
  const Operation& read = *history.find_operation(3);
  CHECK((read.is_ok() && read.is_final && read.level == ConsistencyLevel::all &&
         read.completion_time == 6s));
  CHECK(std::ranges::equal(history.get_results(read), std::vector{7, -8}));
}

TEST_CASE("the order of an event's fields does not matter") {
  const TestDirectory directory;
  const std::string clean = write_small_history(directory);
  const std::string text = replace_all(clean, R"("process":"nemesis","f":"set-clock")",
                                       R"("f":"set-clock","process":"nemesis")");
  REQUIRE(text != clean);
  CHECK(read_history(directory.create_file("reordered", text)).actions.size() == 1);
}

TEST_CASE("a truncated history is read up to its last complete line") {
  const TestDirectory directory;
  const std::string text = write_small_history(directory);
  const History history =
      read_history(directory.create_file("cut", text.substr(0, text.size() - 20)));
  CHECK(history.truncated_line == 7);
  CHECK(history.find_operation(3)->outcome == Outcome::info);
}

TEST_CASE("lines keep their order and their numbers in a history of many megabytes") {
  const TestDirectory directory;
  const std::string text =
      replace_all(write_small_history(directory), "}\n", std::string(400'000, ' ') + "}\n\n");
  CHECK(read_history(directory.create_file("whole", text)).find_operation(3)->end_index == 6);
  CHECK(
      read_history(directory.create_file("cut", text.substr(0, text.size() - 20))).truncated_line ==
      13);
  CHECK_THROWS_WITH(read_history(directory.create_file("bad", text + "{\n" + text)),
                    Contains("bad:15: "));
  CHECK_THROWS_WITH(read_history(directory.create_file("long", text + std::string(17 << 20, 'x'))),
                    Contains("long:15: the line is longer"));
}

TEST_CASE("an abort has a typed reason, also in the format of earlier releases") {
  const TestDirectory directory;
  const auto read_abort = [&](const std::string& value) {
    const std::string line =
        R"({"index":7,"time":9,"type":"info","process":"nemesis","f":"abort","value":)" + value +
        "}\n";
    return read_history(
               directory.create_file("aborted", write_small_history(TestDirectory()) + line))
        .actions.back();
  };
  const NemesisOperation current = read_abort(R"({"reason":"locked","text":"unhealthy: no"})");
  CHECK(current.abort_reason == Reason::locked);
  CHECK(current.text == "unhealthy: no");
  const NemesisOperation earlier = read_abort(R"({"text":"not-recovered: n1: down"})");
  CHECK(earlier.abort_reason == Reason::not_recovered);
  CHECK(earlier.text == "n1: down");
  const NemesisOperation unrecognized = read_abort(R"({"text":"stopped: by a script"})");
  CHECK(unrecognized.abort_reason == Reason::truncated);
  CHECK(unrecognized.text == "stopped: by a script");
}

TEST_CASE("server properties are stored, or derived from the target and product") {
  const TestDirectory directory;
  const auto read_properties = [&](const TestMetadata& metadata) {
    HistoryWriter writer(directory.get_path() / metadata.target);
    writer.record_metadata(metadata);
    writer.flush_output();
    return read_history(directory.get_path() / metadata.target).setup.properties;
  };
  const ServerProperties unusual{.has_virtual_time = true, .has_verified_hint_drain = true};
  CHECK(read_properties({.target = "other", .properties = unusual}) == unusual);

  TestMetadata scylla{.target = "cluster", .server_product = "scylladb", .existing_cluster = true};
  scylla.properties = {.reports_pending_handoffs = true};
  CHECK(read_properties(scylla) == scylla.properties);
  CHECK_THAT(read_file(directory.get_path() / "cluster"), !Contains("properties"));

  CHECK(get_default_server_properties({.target = "sim"}).has_virtual_time);
  CHECK_FALSE(get_default_server_properties({.existing_cluster = true}).has_verified_hint_drain);
  CHECK_FALSE(
      get_default_server_properties({.settings = {{"contact", "a"}}}).reports_pending_handoffs);
}

TEST_CASE("any other corruption is rejected with its line number") {
  const TestDirectory directory;
  const std::string text = write_small_history(directory);
  const auto read = [&](const std::string& damaged) {
    read_history(directory.create_file("bad", damaged));
  };
  CHECK_THROWS_WITH(read(replace_all(text, R"("key":4,"value":7)", "")), Contains("bad:3: "));
  CHECK_THROWS_WITH(read(replace_all(text, R"("node":"n1")", R"("node":"n2")")),
                    Contains(":3: there is no node n2"));
  CHECK_THROWS_WITH(read(replace_all(text, R"("process":1)", R"("process":0)")),
                    Contains(":4: process 0 invokes"));
  CHECK_THROWS_WITH(read(replace_all(text, R"("key":4)", R"("key":4000000000)")),
                    Contains(":3: key"));
  CHECK_THROWS_WITH(read(replace_all(text, R"("format":1)", R"("format":2)")), Contains("upgrade"));
  CHECK_THROWS_WITH(read(text + std::string(100'000, '[') + "\n"), Contains("bad:8: "));
  CHECK_THROWS_AS(read(""), InputError);
}

TEST_CASE("a result's JSON keeps a missing cause, and gives times in seconds") {
  const Result result{{.verdict = Verdict::invalid,
                       .faults = {{"kill", 2}},
                       .anomalies = {{.name = "stale-read",
                                      .count = 3,
                                      .witnesses = {{{4, 9}, "text"}},
                                      .duration = DurationStatistics{1ms, 2ms, 35ms}}}}};
  const std::string json = to_json(result);
  CHECK_THAT(json, Contains(R"("cause": null)") && Contains(R"("allowed": false)"));
  CHECK_THAT(json, Contains(R"("format": 1)") && Contains(R"("max": 0.035)"));
}

}  // namespace faultline::testing
