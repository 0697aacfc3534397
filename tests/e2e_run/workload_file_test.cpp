#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

class WorkloadFileFixture {
 public:
  WorkloadFileFixture() { write_workload(example_); }

  void write_workload(const std::string& text) const {
    directory_.create_file("orders.toml", text);
  }
  // The example, with one piece of its text replaced.
  void write_variant(const std::string& from, const std::string& to) const {
    write_workload(std::string(example_).replace(example_.find(from), from.size(), to));
  }
  std::string run_command(int code, const std::string& arguments) const {
    const ProcessResult exit = run_faultline(split_text(arguments, ' '), directory_.get_path());
    INFO(arguments << "\n" << exit.out << exit.err);
    REQUIRE(exit.code == code);
    return exit.out + exit.err;
  }
  std::string run_workload(int code, const std::string& flags = "") const {
    return run_command(code, "run --workload orders.toml --seed 1 --time-limit 30 " + flags);
  }

 private:
  TestDirectory directory_;
  std::string example_ = read_file(get_source_directory() / "examples/nightly/orders.toml");
};

// With a wrong token, a single-replica read would find no row, which is reported as divergence.
void check_key_types(const std::string& flags) {
  const WorkloadFileFixture file;
  const std::vector<std::string> types = split_text(
      "ascii|bigint|blob|boolean|date|decimal|double|float|inet|int|smallint|text|time|timestamp|"
      "timeuuid|tinyint|uuid|varint|frozen<list<int>>|frozen<map<text, uuid>>|tuple<int, text>|"
      "frozen<address>",
      '|');
  std::vector<std::string> columns;
  std::vector<std::string> names;
  for (const std::string& type : types)
    columns.push_back(names.emplace_back(fmt::format("k{}", names.size())) + " " + type);
  file.write_workload(fmt::format(
      "format = 1\n"
      "table = 'CREATE TABLE t ({0}, v duration, e vector<float, 3>, PRIMARY KEY (({1})))'\n"
      "write = {{ cql = 'UPDATE t SET v = ? WHERE {2} = ?', at = 'all' }}\n"
      "read = {{ cql = 'SELECT v FROM t WHERE {2} = ?', at = 'one' }}\n",
      join_text(columns, ", "), join_text(names, ", "), join_text(names, " = ? AND ")));
  CHECK_THAT(
      file.run_workload(0, "--rf 2 --compare-replicas true --nemesis none --forbid all " + flags),
      Contains("lacks the type of k21 (it is blob)") && !Contains("divergence"));
}

}  // namespace

TEST_CASE("an application's statements show their stale reads, and only those") {
  const WorkloadFileFixture file;
  const std::string stale = "stale-read x";
  CHECK_THAT(file.run_workload(0, "--nemesis partition"),
             Contains("writes at LOCAL_QUORUM, reads at LOCAL_ONE") && Contains(stale));
  CHECK_THAT(file.run_command(1, "check store/latest --forbid stale-read"), Contains(stale));
  CHECK_THAT(file.run_command(0, "run store/latest/test.toml"), Contains(stale));
  file.run_workload(0, "--nemesis partition,kill --read-consistency local_quorum --forbid all");
}

TEST_CASE("an application's statements get the delete and cross-datacenter checks") {
  const WorkloadFileFixture file;
  CHECK_THAT(file.run_workload(0, "--topology eu:3,us:3 --nemesis none"),
             Contains("cross-dc-gap x"));
  file.write_variant("gc_grace_seconds = 864000", "gc_grace_seconds = 2");
  const std::string flags = "--read-consistency quorum --nemesis partition,admin --time-limit 60";
  CHECK_THAT(file.run_workload(0, flags),
             Contains("resurrection x") && Contains("gc-grace-passed"));
  CHECK_THAT(file.run_workload(0, flags + " --set gc_grace_seconds=1000"),
             !Contains("resurrection x"));
}

TEST_CASE("keys of every type are placed where the cluster places them") { check_key_types(""); }

TEST_CASE("keys of every type are placed where Cassandra places them", "[.long]") {
  check_key_types("--target cassandra --time-limit 5");
}

TEST_CASE("a workload file's statements run on a copy") {
  const WorkloadFileFixture file;
  file.write_variant("INSERT INTO orders", "insert /* it's ours */ into Shop.\"orders\"");
  CHECK_THAT(file.run_workload(0, "--dry-run"),
             Contains("insert into copy_of_orders (region,") && !Contains("hop") &&
                 Contains("tags, WRITETIME(status) FROM copy_of_orders WHERE"));
  CHECK_THAT(file.run_command(0, "matrix --workload orders.toml --forbid stale-read --trials 8"),
             Contains("those of orders.toml"));
}

TEST_CASE("statements and tables from applications run on the copy") {
  struct StatementCase {
    std::string table;
    std::string write;
    std::string read;
    std::string expected;  // in the output of a dry run
  };
  const std::string insert = "INSERT INTO t (id, v) VALUES (?, ?)";
  const std::string select = "SELECT v FROM t WHERE id = ?";
  const std::vector<StatementCase> cases{
      {"(id int PRIMARY KEY, v text) WITH speculative_retry = '99.0PERCENTILE' AND compression = "
       "{'sstable_compression': 'org.apache.cassandra.io.compress.LZ4Compressor'} AND caching = "
       "{'keys': 'ALL', 'enabled': 'true'} AND tombstone_gc = {'mode': 'timeout'} AND compaction = "
       "{'class': 'IncrementalCompactionStrategy'}",
       insert, select, "compression = {'class': 'org.apache.cassandra.io.compress.LZ4Compressor'}"},
      {"(id int MASKED WITH DEFAULT PRIMARY KEY, masked text MASKED WITH mask_default(), "
       "v text masked with system.mask_inner(1, null))",
       insert, select, "(id int, masked text, v text, PRIMARY"},
      {"(id uuid PRIMARY KEY, key text)", "INSERT INTO t (id, key) VALUES (:id, :key)",
       "SELECT key FROM t WHERE id = :id", "WRITETIME(key)"},
      {"(value uuid PRIMARY KEY, v text)", "INSERT INTO t (value, v) VALUES (:value, :v)",
       "SELECT v FROM t WHERE value = :value", "WRITETIME(v)"},
      {"(id int PRIMARY KEY, at frozen<address>, v text)",
       "INSERT INTO t (id, at, v) VALUES (?, ?, ?)",
       "SELECT at.city.name AS city, v, at.zip FROM ks.t WHERE id = ?",
       "SELECT at AS city, v, at, W"},
      {"(id int PRIMARY KEY, at address, v text)", "UPDATE t SET at.city = ?, v = ? WHERE id = ?",
       select, "SET at = ?, v = ?"},
      {"(id int PRIMARY KEY, v text)", insert + " USING TTL 0", select, "USING TTL 0"},
  };
  const WorkloadFileFixture file;
  for (const StatementCase& test_case : cases) {
    file.write_workload(fmt::format(
        "format = 1\ntable = \"CREATE TABLE t {}\"\nwrite = {{ cql = '{}', at = 'quorum' }}\n"
        "read = {{ cql = '{}', at = 'quorum' }}\n",
        test_case.table, test_case.write, test_case.read));
    CHECK_THAT(file.run_workload(0, "--dry-run"), Contains(test_case.expected));
    file.run_workload(0, "--nemesis none --time-limit 3");
  }
}

TEST_CASE("a statement whose results cannot be checked is rejected with its location") {
  const WorkloadFileFixture file;
  const auto get_error_output = [&](const std::string& from, const std::string& to) {
    file.write_variant(from, to);
    return file.run_workload(254);
  };
  CHECK_THAT(get_error_output("INTO orders", "INTO users"),
             Contains("orders.toml:21: write") && Contains("another table"));
  CHECK_THAT(get_error_output("LIMIT 20", "LIMIT 20; DROP TABLE orders"),
             Contains("orders.toml:26"));
  CHECK_THAT(get_error_output(":total)", ":total) IF NOT EXISTS"), Contains("cannot have an IF"));
  CHECK_THAT(get_error_output(":total)", ":total) USING TTL 5"), Contains("remove the TTL"));
  CHECK_THAT(get_error_output(":total)", "'much')"), Contains("INSERT INTO copy_of_orders"));
  CHECK_THAT(get_error_output("('eu'", "('us'"), Contains("region has a different value"));
  CHECK_THAT(get_error_output("SELECT *", "SELECT total"), Contains("must select status"));
  CHECK_THAT(get_error_output("SELECT *", "SELECT staus"), Contains("did you mean 'status'"));
  CHECK_THAT(get_error_output(" AND customer = :key L", " L"),
             Contains("lacks the key column customer"));
  CHECK_THAT(get_error_output("DELETE FROM", "DELETE total FROM"),
             Contains("delete the row, or status"));
  CHECK_THAT(get_error_output("status text", "status boolean"), Contains("not a boolean"));
  CHECK_THAT(get_error_output("status text", "status tinyint"),
             Contains("only 256 different values"));
}

}  // namespace faultline::testing
