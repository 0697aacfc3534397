#include "workloads/workload.h"

#include <algorithm>
#include <map>
#include <set>

#include <catch2/catch.hpp>

#include "base/bytes.h"
#include "base/names.h"
#include "workloads/generators/key_pool.h"
#include "workloads/kv/workloads.h"
#include "workloads/table_names.h"
#include "workloads/table_options.h"

namespace faultline {
namespace {

struct GeneratedRun {
  std::vector<PendingOperation> operations;
  std::unique_ptr<OperationGenerator> generator;
};

// Generates 2,000 operations for four workers. Every tenth mutation is indeterminate.
GeneratedRun generate_run(const Workload& workload, std::uint64_t seed,
                          const WorkloadOptions& options = {.active_key_count = 3}) {
  GeneratedRun run{.generator = workload.create_generator(options, Random(seed))};
  for (std::uint32_t index = 0; index < 2000; ++index) {
    const WorkerSession session{.index = index % 4,
                                .node = static_cast<NodeId>(index % 4),
                                .is_in_first_dc = index % 4 < 2};
    PendingOperation& pending = run.operations.emplace_back();
    run.generator->generate_operation(session, pending);
    pending.op.node = session.node;
    pending.op.invocation_time = Time() + index * 10ms;
    pending.op.completion_time = pending.op.invocation_time + 5ms;
    pending.op.outcome = !pending.op.is_read() && index % 10 == 0 ? Outcome::info : Outcome::ok;
    run.generator->on_operation_completed(session, pending);
  }
  return run;
}

const Workload& get_workload(std::string_view name) {
  return find_by_name(get_workloads(), "workload", name);
}

TEST_CASE("every generator is determined by its seed, and reports all keys that it used") {
  const auto is_equal = [](const PendingOperation& a, const PendingOperation& b) {
    return a.op.function == b.op.function && a.op.key == b.op.key && a.op.value == b.op.value &&
           a.arguments == b.arguments;
  };
  for (const auto* workloads : {&get_workloads(), &kv::get_workloads()}) {
    for (const Workload& workload : *workloads) {
      INFO(workload.name);
      const GeneratedRun run = generate_run(workload, 1);
      CHECK(std::ranges::equal(run.operations, generate_run(workload, 1).operations, is_equal));
      CHECK_FALSE(
          std::ranges::equal(run.operations, generate_run(workload, 2).operations, is_equal));
      CHECK(std::ranges::all_of(run.operations, [&](const PendingOperation& pending) {
        return pending.op.key < run.generator->get_key_count();
      }));
    }
  }
}

TEST_CASE("every operation binds one value for each marker of its statement") {
  for (const Workload& workload : get_workloads()) {
    const std::unique_ptr<WorkloadTable> table = workload.create_table();
    const std::vector<WorkloadStatement> statements = table->get_statements();
    for (const PendingOperation& pending : generate_run(workload, 1).operations) {
      std::vector<cql::Value> values;
      const WorkloadStatement& statement = statements.at(table->bind_values(pending, values));
      INFO(statement.cql);
      REQUIRE(std::ranges::count(statement.cql, '?') == std::ssize(values));
      REQUIRE((statement.kind == cql::StatementKind::read) == pending.op.is_read());
    }
  }
}

TEST_CASE("written values are unique, so that a read identifies its write") {
  const std::string name = GENERATE("register", "set", "delete", "rmw", "mv", "divergence");
  INFO(name);
  std::set<std::int64_t> values;
  for (const PendingOperation& pending : generate_run(get_workload(name), 1).operations) {
    if (pending.op.value != no_value) REQUIRE(values.insert(pending.op.value).second);
  }
  CHECK(values.size() > 500);
}

TEST_CASE("each update of a counter has its own decimal digit") {
  std::map<Key, std::int64_t> next_magnitude;
  for (const PendingOperation& pending : generate_run(get_workload("counter"), 1).operations) {
    if (pending.op.is_read()) continue;
    std::int64_t& expected = next_magnitude.emplace(pending.op.key, 1).first->second;
    REQUIRE(std::abs(pending.op.value) == expected);
    expected *= 10;
  }
  CHECK(next_magnitude.size() > 50);
}

TEST_CASE("cross-dc writes only in the first datacenter") {
  std::set<NodeId> writers;
  for (const PendingOperation& pending : generate_run(get_workload("cross-dc"), 1).operations) {
    if (!pending.op.is_read()) writers.insert(pending.op.node);
  }
  CHECK(writers == std::set<NodeId>{0, 1});
}

TEST_CASE("the read fraction and the consistency levels are applied") {
  const WorkloadOptions options{.read_level = ConsistencyLevel::one,
                                .write_level = ConsistencyLevel::all,
                                .reads_per_million = 900'000};
  std::map<ConsistencyLevel, int> counts;
  for (const PendingOperation& pending :
       generate_run(get_workload("counter"), 1, options).operations) {
    ++counts[pending.op.level];
  }
  CHECK(counts.size() == 2);
  CHECK(counts[ConsistencyLevel::one] == Approx(1800).margin(60));
}

TEST_CASE("a key is retired after its maximum number of writes, or on request") {
  KeyPool pool({.active_key_count = 2}, Random(1), 5);
  std::map<Key, int> write_counts;
  for (int index = 0; index < 500; ++index) ++write_counts[pool.pick_write_key()];
  int max_write_count = 0;
  for (const auto& [key, count] : write_counts) max_write_count = std::max(max_write_count, count);
  CHECK(max_write_count == 5);

  const Key retired = pool.pick_write_key();
  pool.retire_key(retired);
  for (int index = 0; index < 50; ++index) REQUIRE(pool.pick_write_key() != retired);
}

TEST_CASE("an LWT that was not applied fails, and returns the current value") {
  cql::Response response{.columns = std::make_shared<const std::vector<cql::Column>>(
                             std::vector<cql::Column>{{"[applied]"}, {"v"}}),
                         .cells = {std::string(1, '\0'), to_bytes(std::int64_t{7})}};
  PendingOperation pending;
  pending.op.function = OperationFunction::cas;
  pending.op.outcome = Outcome::ok;
  get_workload("cas").create_table()->decode_response(response, pending);
  CHECK(pending.op.outcome == Outcome::fail);
  CHECK(pending.op.value == 7);
}

TEST_CASE("a table prefix is added to created names, but not inside strings") {
  const std::vector<std::string> names =
      get_created_names({"CREATE TABLE IF NOT EXISTS t (k int PRIMARY KEY)"});
  CHECK(add_name_prefix("SELECT tt FROM T WHERE k = 't'", names, "run_") ==
        "SELECT tt FROM run_T WHERE k = 't'");
}

TEST_CASE("a table option's value stays one literal") {
  const SettingOverrides settings = parse_set_flags({"speculative-retry=x' AND comment = 'y"});
  CHECK(format_table_options(settings.table) == "speculative_retry = 'x'' AND comment = ''y'");
}

}  // namespace
}  // namespace faultline
