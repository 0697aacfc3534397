#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using Json = nlohmann::json;
using StringVector = std::vector<std::string>;

ProcessResult run_check(const std::string& flags, const std::string& history) {
  StringVector arguments = split_text("check - --model " + flags, ' ');
  return run_faultline(arguments, TestDirectory().get_path(), history);
}

// The names of the forbidden anomalies, or else the verdict.
std::string get_check_outcome(const std::string& flags, const std::string& history) {
  const ProcessResult exit = run_check(flags + " --json", history);
  if (exit.code > 2) return exit.err;
  const Json result = Json::parse(exit.out);
  StringVector names;
  for (const Json& anomaly : result["anomalies"]) {
    if (anomaly["allowed"] == false) names.push_back(anomaly["name"]);
  }
  int expected_code = result["verdict"] == "valid" ? 0 : 2;
  if (!names.empty()) expected_code = 1;
  CHECK(exit.code == expected_code);
  return names.empty() ? result["verdict"].get<std::string>() : join_text(names, " ");
}

// Each event is `process type f value`; a line of history.txt.
std::string format_events(const StringVector& lines) {
  std::string text;
  for (std::string line : lines) {
    line.replace(line.find(' ', line.find(' ') + 1), 1, "\t:").replace(line.find(' '), 1, "\t:");
    text += line + "\n";
  }
  return text;
}

// Transactions that all overlap, each from its own process.
std::string make_concurrent_history(const StringVector& transactions) {
  StringVector lines;
  for (const char* type : {" invoke txn [", " ok txn ["}) {
    for (std::size_t index = 0; index < transactions.size(); ++index)
      lines.push_back(std::to_string(index) + type + transactions[index] + "]");
  }
  return format_events(lines);
}

// Operations, `f argument > result`, one after another. A third part is the outcome.
std::string make_sequential_history(const StringVector& operations, bool one_process = false) {
  StringVector lines;
  for (const std::string& operation : operations) {
    const StringVector parts = split_text(operation, '>');
    const std::string process = std::to_string(one_process ? 0 : lines.size());
    const std::string f = parts[0].substr(0, parts[0].find(' ') + 1);
    lines.push_back(process + " invoke " + parts[0]);
    lines.push_back(process + " " + (parts.size() > 2 ? parts[2] : "ok") + " " +
                    (parts.size() > 1 ? f + parts[1] : parts[0]));
  }
  return format_events(lines);
}

const std::filesystem::path samples = get_source_directory() / "tests/data/histories";

TEST_CASE("public histories get their known verdicts") {
  const std::filesystem::path directory = get_source_directory() / "../shared/histories";
  if (!exists(directory)) {
    WARN("skipped: the public histories are not beside this checkout");
    return;
  }
  // Their sources call them valid, but none has a successful read, so they are unknown.
  const std::set<std::string> vacuous_files{
      "elle-cli/counter.edn", "knossos/mongodb-v0-ack-rollback-.edn",
      "knossos/mongodb-v0-ack-rollback-10.edn", "knossos/mongodb-v0-ack-rollback-11.edn"};
  for (const std::string& row : split_text(read_file(directory / "verdicts.tsv"), '\n')) {
    const StringVector cells = split_text(row, '\t');
    if (cells[0] == "file") continue;
    StringVector arguments{"check", directory / cells[0], "--model", cells[1]};
    if (cells.size() > 3 && cells[3].starts_with("--"))
      std::ranges::copy(split_text(cells[3], ' '), back_inserter(arguments));
    INFO(row);
    int expected_code = cells[2] == "valid" ? 0 : 1;
    if (vacuous_files.contains(cells[0])) expected_code = 2;
    CHECK(run_faultline(arguments, TestDirectory().get_path()).code == expected_code);
  }
}

TEST_CASE("every layout of one history gives the same witness") {
  const TestDirectory test_directory;
  test_directory.create_file("history.edn", read_file(samples / "stale.edn"));
  TestProcess({"gzip", "history.edn"}, test_directory.get_path()).wait_for_exit();
  std::vector<std::filesystem::path> paths{test_directory.get_path(),
                                           test_directory.get_path() / "history.edn.gz"};
  for (const char* name :
       {"stale.edn", "stale-pretty.edn", "stale.json", "stale.jsonl", "stale.txt", "stale.log"}) {
    std::string windows = "\xEF\xBB\xBF";
    for (const char character : read_file(samples / name))
      windows += character == '\n' ? "\r\n" : std::string(1, character);
    paths.insert(paths.end(), {samples / name, test_directory.create_file(name, windows)});
  }
  for (const auto& path : paths) {
    INFO(path);
    const ProcessResult exit = run_faultline({"check", "--json", "--model", "cas-register", path},
                                             test_directory.get_path());
    REQUIRE(exit.code == 1);
    const Json result = Json::parse(exit.out);
    CHECK(result["ops"] == Json{{"ok", 3}, {"fail", 0}, {"info", 1}});
    const Json& witness = result["anomalies"][0]["witnesses"][0];
    CHECK(witness["ops"] == Json{0, 3, 7});
    CHECK(witness["details"][1]["text"] == "cas [1 2]");
    if (path.filename() == "stale.edn") CHECK(witness["lines"] == Json{1, 4, 8});
  }
}

TEST_CASE("no-break spaces and color sequences are ignored outside strings") {
  const std::string space = "\xC2\xA0";
  const std::string log = "\x1B[32mjepsen.util:" + space + "0\t:invoke\t:write\t1\x1B[0m\n" +
                          "jepsen.util:" + space + "0\t:ok\t:write\t1\n" + "\x1B[1;32m0" + space +
                          ":invoke :read nil\n0 :ok :read ";
  CHECK(get_check_outcome("register", log + "1\x1B[m\x1B[K\n") == "valid");
  CHECK(get_check_outcome("register", log + "nil\n") == "non-linearizable");
  CHECK(get_check_outcome(
            "set", make_sequential_history({"add 1", "add 2", "read nil > [1" + space + "2]"})) ==
        "valid");
  CHECK(get_check_outcome("register", make_sequential_history(
                                          {"write \"a b\"", "read nil > \"a" + space + "b\""})) ==
        "non-linearizable");
}

TEST_CASE("damaged input is rejected with its line") {
  const std::string good = "{:type :invoke, :f :write, :value 1, :process 0}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {good + "{:type :ok, :f :wri", ":2: the file ends inside the '{' on line 2"},
      {"[" + good, ":1: the file ends inside the '['"},
      {good + "{:type :ok, :error \"time", ":2: a string starts here"},
      {good + "{:type :ok, :value " + std::string(1'000'000, '['), ":2: values are nested"},
      {good + "{:type :ok, :other " + std::string(1'000'000, '{'), ":2: values are nested"},
      {std::string(1'000'000, '('), ":1: values are nested"},
      {good + "{:type :ok, :value [1}}", ":2: expected the end of the '['"},
      {good + "{:type :okay}", "did you mean 'ok'?"},
      {good + "{:f :read}", ":2: this operation has no type"},
      {good + good, ":2: process 0 invokes an operation while its last one, on line 1"},
      {good + "{:type :ok, :process 1}", ":2: this completes an operation"},
      {good + "oops", ":2: expected an operation"},
      {good + std::string("\0\0", 2), ":2: a NUL byte"},
      {"{\"type\": \"invoke\", \"value\": nul}", ":1: expected a JSON value"},
      {"0\t:invoke\t:read\tnil\n0\t:o", ":2: expected a process, a type"},
      {"0 :invoke :read nil\n0 ok :read 1\n", ":2: expected a process, a type"},
      {format_events({"0 invoke read nil", "0 ok write 1"}), "but on line 1 its process invoked"},
      {"0\t:invoke\t:cas\t[1\n0\t:ok\t:cas\t2]\n", ":1: the value does not end on this line"},
      {format_events({"0 invoke wirte 1"}), "did you mean 'write'?"},
      {format_events({"0 invoke cas 1"}), ":1: a cas needs [old new]"},
      {format_events({"0 invoke cas [:k 1 2]"}), "[key [old new]]: write [:k [1 2]]"},
      {make_sequential_history({"read [:k nil]", "cas [:k nil 2]"}),
       ":3: a cas on a key needs [key [old new]]"},
      {"(def a [])\n(def b [])", ":2: this is a second def"},
      {"(def a (reverse []))", ":1: expected an operation"},
      {"Dear diary\n", ":1: expected a history"},
      {"\x1F\x8B\x08", ":1: the gzip data is truncated"},
  };
  for (const auto& [history, message] : cases) {
    const ProcessResult exit = run_check("cas-register", history);
    CHECK(exit.code == 254);
    CHECK_THAT(exit.err, Contains(message));
  }
  CHECK(get_check_outcome("cas-register", "") == "unknown");
  CHECK(get_check_outcome("list-append", "[]") == "unknown");
  CHECK_THAT(run_check("cas-regster", "").err, Contains("did you mean 'cas-register'?"));
  CHECK_THAT(run_check("set --isolation serializable", "").err,
             Contains("does not apply to model set"));
}

TEST_CASE("keys are inferred, or --keyed is requested") {
  const StringVector writes{"write [1 5]", "write [2 6]"};
  const auto make_history_ending_with = [&](const std::string& last) {
    return make_sequential_history({writes[0], writes[1], last});
  };
  CHECK(get_check_outcome("register", make_history_ending_with("read [1 nil] > [1 5]")) == "valid");
  CHECK(get_check_outcome("register", make_history_ending_with("read [1 nil] > [1 6]")) ==
        "non-linearizable");
  CHECK(get_check_outcome("cas-register", make_history_ending_with("cas [1 [5 7]]")) == "valid");
  CHECK_THAT(get_check_outcome("register", make_history_ending_with("read nil > [1 5]")),
             Contains("--keyed yes"));
  CHECK(get_check_outcome("register --keyed yes", make_history_ending_with("read nil > [1 5]")) ==
        "valid");
  CHECK(get_check_outcome("register --keyed no", make_history_ending_with("read nil > [1 5]")) ==
        "non-linearizable");
  CHECK(get_check_outcome("cas-register",
                          make_sequential_history({"cas [nil 1]", "cas [1 nil]"})) == "valid");
}

TEST_CASE("a witness names the flag or client error that is its likely cause") {
  const std::string zero = make_sequential_history({"read nil > 0", "write 1", "write 0"});
  CHECK_THAT(run_check("register", zero).out, Contains("--initial 0"));
  CHECK(get_check_outcome("register --initial 0", zero) == "valid");
  const std::string vanished = make_sequential_history({"write 1", "read nil", "read nil > 1"});
  CHECK_THAT(run_check("register", vanished).out, Contains("--nil-matches-any"));
  CHECK(get_check_outcome("register --nil-matches-any", vanished) == "valid");
  CHECK_THAT(run_check("register", make_sequential_history({"write 1", "read nil > \"1\""})).out,
             Contains("mismatch of types"));
}

TEST_CASE("each model flags its anomaly and passes a valid variant") {
  struct CheckCase {
    std::string flags;
    StringVector start;
    std::string bad;
    std::string anomaly;
    std::string good;
  };
  const StringVector bank{"read nil > {0 5, 1 5}", "transfer {:from 0 :to 1 :amount 6}"};
  const std::vector<CheckCase> cases{
      {"mutex", {"acquire nil"}, "acquire nil", "non-linearizable", "release nil"},
      {"kv",
       {"put \"a\"", "append \"b\""},
       "get nil > \"ba\"",
       "non-linearizable",
       "get nil > \"ab\""},
      {"register", {"write #{1 2}"}, "read nil > #{1}", "non-linearizable", "read nil > #{2 1}"},
      {"set", {"add 1", "add 2 > 2 > info"}, "read nil > #{2}", "lost-write", "read nil > #{1}"},
      {"set", {"add 1", "add 2 > 2 > fail"}, "read nil > [1 2]", "phantom", "read nil > [1]"},
      {"set",
       {"add 1 > 1 > info", "read nil > [1]"},
       "read nil > []",
       "lost-write",
       "read nil > [1]"},
      {"set-full", {"add 1"}, "read nil > [1 1]", "duplicate-elements", "read nil > [1]"},
      {"counter", {"add 2", "add 3 > 3 > info"}, "read nil > 6", "counter-drift", "read nil > 5"},
      {"counter",
       {"add 2", "add -3 > -3 > info"},
       "read nil > -2",
       "counter-drift",
       "read nil > -1"},
      {"bank", bank, "read nil > {0 5, 1 11}", "wrong-total", "read nil > {0 0, 1 10}"},
      {"bank", bank, "read nil > {0 -1, 1 11}", "negative-value", "read nil > {0 5, 1 5}"},
      {"bank --negative-balances", bank, "read nil > {0 nil, 1 10}", "nil-balance",
       "read nil > {0 -1, 1 11}"},
      {"list-append",
       {"txn [[:append 1 1]] > [] > fail"},
       "txn [[:r 1 [1]]]",
       "G1a",
       "txn [[:r 1 []]]"},
      {"list-append",
       {"txn [[:append 1 1]]"},
       "txn [[:r 1 nil]]",
       "G-single-realtime",
       "txn [[:r 1 [1]]]"},
      {"rw-register",
       {"txn [[:w :x 1]]", "txn [[:w :x 2]]"},
       "txn [[:r :x 1]]",
       "G-single-realtime",
       "txn [[:r :x 2]]"},
      {"rw-register", {"txn [[:w :x 1] [:w :x 2]]"}, "txn [[:r :x 1]]", "G1b", "txn [[:r :x 2]]"},
      {"rw-register", {"txn [[:w :x 1]]"}, "txn [[:r :x 3]]", "phantom", "txn [[:r :x 1]]"},
  };
  for (CheckCase test_case : cases) {
    INFO(test_case.flags << ": " << test_case.bad);
    test_case.start.push_back(test_case.bad);
    CHECK(get_check_outcome(test_case.flags, make_sequential_history(test_case.start)) ==
          test_case.anomaly);
    test_case.start.back() = test_case.good;
    CHECK(get_check_outcome(test_case.flags, make_sequential_history(test_case.start)) == "valid");
  }
  const std::string lagging = make_sequential_history({"add 1", "read nil > []", "read nil > [1]"});
  CHECK(get_check_outcome("set", lagging) == "valid");
  CHECK(get_check_outcome("set --forbid stale-read", lagging) == "stale-read");
  CHECK(get_check_outcome("set", make_sequential_history({"read nil > []", "add 1"})) == "unknown");
}

TEST_CASE("transaction anomalies have Elle's names, and the levels that allow them") {
  struct CheckCase {
    StringVector transactions;
    std::string anomalies;
    std::string allowed_by;
  };
  const std::vector<CheckCase> cases{
      {{"[:append 1 1] [:append 2 2]", "[:append 1 2] [:append 2 1]", "[:r 1 [1 2]] [:r 2 [1 2]]"},
       "G0",
       ""},
      {{"[:append 1 1] [:r 2 [1]]", "[:append 2 1] [:r 1 [1]]"}, "G1c", ""},
      {{"[:append 1 1] [:append 2 1]", "[:r 1 []] [:r 2 [1]]"}, "G-single", "read-committed"},
      {{"[:append 1 1]", "[:append 2 1]", "[:r 1 [1]] [:r 2 []]", "[:r 1 []] [:r 2 [1]]"},
       "G-nonadjacent",
       "read-committed"},
      {{"[:r 1 []] [:append 2 1]", "[:r 2 []] [:append 1 1]"}, "G2-item", "snapshot-isolation"},
      {{"[:r 1 []] [:append 1 1]", "[:r 1 []] [:append 1 2]"},
       "lost-update G2-item",
       "read-committed"},
      {{"[:append 1 1] [:r 1 []]"}, "internal", "read-committed"},
      {{"[:r 1 [1]] [:append 1 1]"}, "future-read", ""},
      {{"[:append 1 1]", "[:r 1 [1 1]]"}, "duplicate-elements", ""},
      {{"[:append 1 1]", "[:append 1 2]", "[:r 1 [1 2]]", "[:r 1 [2]]"}, "incompatible-order", ""},
  };
  for (const CheckCase& test_case : cases) {
    const std::string history = make_concurrent_history(test_case.transactions);
    CHECK(get_check_outcome("list-append", history) == test_case.anomalies);
    const std::string level =
        test_case.allowed_by.empty() ? "read-committed" : test_case.allowed_by;
    CHECK(get_check_outcome("list-append --isolation " + level, history) ==
          (test_case.allowed_by.empty() ? test_case.anomalies : "valid"));
  }
  const std::string own_write =
      make_sequential_history({"txn [[:append 1 1]]", "txn [[:r 1 []]]"}, true);
  CHECK(get_check_outcome("list-append", own_write) == "G-single-process");
  CHECK(get_check_outcome("list-append --isolation serializable", own_write) == "valid");
  CHECK(get_check_outcome("rw-register", make_concurrent_history({"[:w 1 1]", "[:w 1 1]"})) ==
        "unknown");
}

TEST_CASE("the weaker isolation levels forbid what Elle's do") {
  const StringVector levels{"read-uncommitted", "read-committed", "consistent-view",
                            "repeatable-read"};
  // Each history with the index of the weakest level that forbids it.
  const std::vector<std::pair<StringVector, std::size_t>> cases{
      {{"[:append 1 1] [:append 2 2]", "[:append 1 2] [:append 2 1]", "[:r 1 [1 2]] [:r 2 [1 2]]"},
       0},
      {{"[:append 1 1]", "[:r 1 [1 1]]"}, 0},
      {{"[:append 1 1] [:append 1 2]", "[:r 1 [1]]"}, 1},
      {{"[:append 1 1] [:r 2 [1]]", "[:append 2 1] [:r 1 [1]]"}, 1},
      {{"[:append 1 1] [:append 2 1]", "[:r 1 []] [:r 2 [1]]"}, 2},
      {{"[:r 1 []] [:append 1 1]", "[:r 1 []] [:append 1 2]"}, 2},
      {{"[:append 1 1]", "[:append 2 1]", "[:r 1 [1]] [:r 2 []]", "[:r 1 []] [:r 2 [1]]"}, 3},
      {{"[:r 1 []] [:append 2 1]", "[:r 2 []] [:append 1 1]"}, 3},
      {{"[:append 1 1] [:r 1 []]"}, 4},
  };
  for (const auto& [transactions, weakest] : cases) {
    for (std::size_t index = 0; index < levels.size(); ++index) {
      INFO(levels[index] << ": " << join_text(transactions, ", "));
      CHECK(run_check("list-append --isolation " + levels[index],
                      make_concurrent_history(transactions))
                .code == (index < weakest ? 0 : 1));
    }
  }
  const std::string dirty_read = make_concurrent_history({"[:w 7 1] [:w 7 2]", "[:r 7 1]"});
  CHECK(get_check_outcome("rw-register --isolation read-uncommitted", dirty_read) == "valid");
  CHECK(get_check_outcome("rw-register --isolation read-committed", dirty_read) == "G1b");
}

TEST_CASE("a register's initial value may be written again") {
  const std::string flags = "rw-register --initial 0";
  CHECK(get_check_outcome(flags, make_sequential_history(
                                     {"txn [[:r :a 0] [:w :a 0]]", "txn [[:r :a 0] [:w :a 5]]"})) ==
        "valid");
  CHECK(get_check_outcome("rw-register",
                          make_sequential_history({"txn [[:w :a 1]]", "txn [[:w :a nil]]",
                                                   "txn [[:r :a nil]]"})) == "valid");
  CHECK(run_check(flags, make_sequential_history(
                             {"txn [[:w :a 0]]", "txn [[:w :a 1]]", "txn [[:r :a 0]]"}))
            .code == 1);
  CHECK_THAT(
      run_check(flags, make_concurrent_history({"[:r :a 0] [:w :a 1]", "[:r :a 0] [:w :a 5]"})).out,
      Contains("lost-update") && Contains("read 0 from key :a") && !Contains("nil"));
}

TEST_CASE("a history that proves nothing is unknown") {
  const std::vector<std::array<std::string, 3>> cases{
      // The model, an update, and the read that decides.
      {"register", "write 1", "read nil > 1"},
      {"cas-register", "write 1", "cas [1 2] > [1 2]"},
      {"kv", "put \"a\"", "get nil > \"a\""},
      {"set", "add 1", "read nil > [1]"},
      {"set-full", "add 1", "read nil > [1]"},
      {"counter", "add 1", "read nil > 1"},
      {"bank --initial 5", "transfer {:from 0 :to 1 :amount 1}", "read nil > {0 4, 1 1}"},
      {"list-append", "txn [[:append 1 1]]", "txn [[:r 1 nil]] > [[:r 1 [1]]]"},
      {"rw-register", "txn [[:w 1 1]]", "txn [[:r 1 nil]] > [[:r 1 1]]"},
  };
  for (const auto& [model, update, read] : cases) {
    INFO(model);
    CHECK(get_check_outcome(model, make_sequential_history({update, read})) == "valid");
    CHECK(get_check_outcome(model, make_sequential_history({update, read + " > info"})) ==
          "unknown");
    CHECK(get_check_outcome(model, make_sequential_history(
                                       {update + " > nil > fail", read + " > fail"})) == "unknown");
    CHECK(get_check_outcome(model, format_events({":nemesis info start nil"})) == "unknown");
  }
  CHECK(get_check_outcome("mutex", make_sequential_history({"acquire nil > nil > fail"})) ==
        "unknown");
  CHECK(get_check_outcome("register --nil-matches-any",
                          make_sequential_history({"write 1", "read nil"})) == "unknown");
  CHECK(get_check_outcome("bank", make_sequential_history({"read nil > {0 4, 1 1}"})) == "unknown");
  CHECK(get_check_outcome("cas-register",
                          "INFO [jepsen test runner] jepsen.core: Run complete\n") == "unknown");

  const std::string unread_add = make_sequential_history({"add 1", "read nil > [1]", "add 2"});
  CHECK(get_check_outcome("set", unread_add) == "unknown");
  CHECK_THAT(run_check("set-full", unread_add).out, Contains("No successful read follows 1 ack"));
  for (const auto& [model, value] : {std::pair("counter", "1"), std::pair("set-full", "[1]")}) {
    const auto make_history = [&](const std::string& outcome) {
      const std::string read = std::string(" :process 0 :f :read :value ") + value;
      return "{:type :invoke :process 0 :f :add :value 1} {:type :ok :process 0 :f :add :value 1}"
             "{:type :invoke :process 0 :f :read} {:type :ok" +
             read + "}" + "{:type :invoke :process 0 :f :read :final? true} {:type " + outcome +
             read + "}";
    };
    CHECK(get_check_outcome(model, make_history(":ok")) == "valid");
    CHECK(get_check_outcome(model, make_history(":fail")) == "unknown");
  }
}

TEST_CASE("a history that ends with an open operation gets a note") {
  const std::string complete =
      make_sequential_history({"write 1", "read nil > 1", "write 2 > 2 > info"});
  CHECK_THAT(run_check("register", complete).out, !Contains("open"));
  const ProcessResult truncated =
      run_check("register", complete + format_events({"9 invoke read nil"}));
  CHECK(truncated.code == 0);
  CHECK_THAT(truncated.out, Contains("1 operation open") && Contains("line 7"));
}

TEST_CASE("a history may be wrapped in Clojure source") {
  const std::string history =
      "[{:process 0 :type :invoke :f :txn :value [[:r 1 nil]]}\n"
      " {:process 0 :type :ok :f :txn :value [[:r 1 [7]]]}]";
  for (const std::string& source :
       {"(def sample\n" + history + ")", "'" + history, "(h/history " + history + ")",
        "(ns a.b (:require [c :as h]))\n(def sample \"Text.\" (h/history '" + history + "))"}) {
    CHECK(get_check_outcome("list-append", source) == "phantom");
  }
}

TEST_CASE("a witness has every operation that its proof needs") {
  const auto get_witness_lines = [](const std::string& flags, const std::string& history) {
    return Json::parse(
        run_check(flags + " --json", history).out)["anomalies"][0]["witnesses"][0]["lines"];
  };
  const std::string overwritten_cas =
      format_events({"0 invoke write 7", "0 ok write 7", "1 invoke cas [7 8]", "2 invoke write 9",
                     "2 ok write 9", "1 ok cas [7 8]", "1 invoke read nil", "1 ok read 8"});
  CHECK(get_witness_lines("cas-register", overwritten_cas) == Json{1, 3, 4, 7});
  const std::string with_repeated_value = overwritten_cas + make_sequential_history({"write 9"});
  CHECK(get_witness_lines("cas-register", with_repeated_value) == Json{1, 3, 4, 7});
  CHECK(get_witness_lines(
            "list-append --isolation snapshot-isolation",
            make_concurrent_history({"[:r :p []] [:append :q 10]",
                                     "[:r :q []] [:append :q 20] [:append :p 30]"})) == Json{1, 2});
  CHECK(get_witness_lines(
            "list-append",
            make_concurrent_history({"[:append 1 1] [:append 2 2]", "[:append 1 2] [:append 2 1]",
                                     "[:r 1 [1 2]] [:r 2 [1 2]]"})) == Json{1, 2, 3});
}

TEST_CASE("an unreadable file has an entry in the JSON list") {
  const ProcessResult exit = run_faultline(
      {"check", "--json", "--model", "cas-register", "missing.edn", samples / "stale.txt"},
      TestDirectory().get_path());
  CHECK(exit.code == 254);
  const Json results = Json::parse(exit.out);
  REQUIRE(results.size() == 2);
  CHECK(results[0]["name"] == "missing.edn");
  CHECK(results[0]["verdict"] == "unknown");
  CHECK(results[0]["reason"] == "bad-input");
  CHECK(results[1]["verdict"] == "invalid");
}

TEST_CASE("of several files, the most severe verdict sets the exit code") {
  const TestDirectory test_directory;
  const StringVector arguments{"check",
                               "--json",
                               "--model",
                               "cas-register",
                               test_directory.create_file("empty", ""),
                               samples / "stale.txt"};
  const ProcessResult exit = run_faultline(arguments, test_directory.get_path());
  CHECK(exit.code == 1);
  CHECK(Json::parse(exit.out)[0]["verdict"] == "unknown");
}

TEST_CASE("a stored run is checked again, exported, and checked when truncated") {
  const TestDirectory test_directory;
  const auto run_command = [&](const std::string& arguments) {
    return run_faultline(split_text(arguments, ' '), test_directory.get_path());
  };
  REQUIRE(
      run_command("run --seed 1 --nemesis partition --read-consistency one --write-consistency one")
          .code == 0);
  test_directory.create_file("other.txt", make_sequential_history({"write 1", "read nil > 1"}));
  CHECK(run_command("check --model register other.txt").code == 0);
  CHECK(run_command("check store/latest").code == 0);
  CHECK(run_command("check store/latest/history.jsonl --forbid stale-read").code == 1);
  CHECK(get_check_outcome("register", run_command("check store/latest --export edn").out) ==
        "non-linearizable");

  const std::string full_text = read_file(test_directory.get_path() / "store/latest/history.jsonl");
  const std::size_t first_line_size = full_text.find('\n');
  Json first_event = Json::parse(full_text.substr(0, first_line_size));
  first_event["a-long-first-key"] = std::string(2'000, 'x');
  test_directory.create_file("reordered.jsonl",
                             first_event.dump() + full_text.substr(first_line_size));
  CHECK(run_command("check reordered.jsonl").code == 0);

  test_directory.create_file("store/latest/history.jsonl",
                             full_text.substr(0, full_text.find('\n', full_text.size() / 2) - 9));
  const ProcessResult cut = run_command("check store/latest");
  CHECK(cut.code == 2);
  CHECK_THAT(cut.out, Contains("line"));
}

}  // namespace
}  // namespace faultline::testing
