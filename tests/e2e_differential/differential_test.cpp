#include <fstream>
#include <iostream>

#include <catch2/catch.hpp>

#include "base/text.h"
#include "tests/e2e_differential/differential_runner.h"
#include "tests/e2e_differential/generator.h"

namespace faultline::differential {
namespace {

constexpr std::size_t steps_per_table = 300;

// The runner is shared, because starting Cassandra takes longer than the tests.
DifferentialRunner& get_runner() {
  static DifferentialRunner shared;
  return shared;
}

// Shrinks the first difference, unless Catch2's -x option requests continuing after failures.
void compare_steps(const StepList& steps) {
  const std::vector<ResponseMismatch> differences = get_runner().run_steps(steps);
  for (const ResponseMismatch& difference : differences) {
    if (Catch::getCurrentContext().getConfig()->abortAfter() > 0) {
      FAIL_CHECK(difference.description);
    } else {
      FAIL(difference.description << "\n\n" << get_runner().shrink_steps(steps, difference));
    }
  }
}

void compare_random_tables(std::uint64_t first_seed, std::size_t count) {
  const std::size_t initial_statement_count = get_runner().statement_count;
  const std::size_t initial_rejected_count = get_runner().rejected_count;
  const std::size_t initial_nonempty_count = get_runner().nonempty_result_count;
  const std::size_t initial_error_count = get_runner().internal_error_count;
  for (std::uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
    const StepList steps = StatementGenerator(seed).generate_steps(steps_per_table);
    INFO("seed " << seed << ": " << steps[1].statement.text);
    compare_steps(steps);
  }
  // Matching only on errors and empty results would be weak evidence.
  CHECK((get_runner().rejected_count - initial_rejected_count) * 2 <
        get_runner().statement_count - initial_statement_count);
  CHECK((get_runner().nonempty_result_count - initial_nonempty_count) * 10 >
        get_runner().statement_count - initial_statement_count);
  CHECK((get_runner().internal_error_count - initial_error_count) * 200 <
        get_runner().statement_count - initial_statement_count);
  std::cout << get_runner().statement_count - initial_statement_count
            << " statements, of which both refused "
            << get_runner().rejected_count - initial_rejected_count << " and both answered "
            << get_runner().nonempty_result_count - initial_nonempty_count
            << " with rows; Cassandra failed on "
            << get_runner().internal_error_count - initial_error_count << "\n";
}

// The file has one statement per line. Each blank-line-separated block runs in a new keyspace.
TEST_CASE("the statement corpus gets the same responses as from Cassandra", "[.long]") {
  std::ifstream file(testing::get_source_directory() / "tests/data/cql/statements.cql");
  REQUIRE(file);
  std::vector<StepList> paragraphs(1);
  for (std::string line; std::getline(file, line);) {
    if (line.empty()) paragraphs.emplace_back();
    if (!line.empty() && !line.starts_with("--"))
      paragraphs.back().push_back({.statement = {line}});
  }
  for (const StepList& steps : paragraphs) compare_steps(steps);
}

TEST_CASE("random statements get the same responses as from Cassandra", "[cassandra]") {
  compare_random_tables(1, 8);
}

TEST_CASE("many random statements get the same responses as from Cassandra", "[.long]") {
  compare_random_tables(Catch::rngSeed(), 40);
}

}  // namespace
}  // namespace faultline::differential
