#include "search/seed_search.h"

#include <filesystem>

#include <catch2/catch.hpp>

#include "databases/cassandra_database.h"
#include "search/first_success.h"
#include "search/search_statistics.h"
#include "tests/support/paths.h"

namespace faultline {
namespace {

TEST_CASE("the lowest successful index is returned for any thread count") {
  const unsigned thread_count = GENERATE(1, 4);
  const auto is_match = [](std::uint64_t index) { return index >= 37 && index % 2 == 1; };
  CHECK(find_first_success(1000, thread_count, is_match) == 37);
  CHECK_FALSE(find_first_success(37, thread_count, is_match));
}

TEST_CASE("an exception ends a search, unless a lower index has succeeded") {
  const auto make_attempt = [](std::uint64_t successful_index) {
    return [=](std::uint64_t index) {
      if (index == 10) throw HarnessError("attempt failed");
      return index == successful_index;
    };
  };
  CHECK(find_first_success(100, 4, make_attempt(9)) == 9);
  CHECK_THROWS_AS(find_first_success(100, 4, make_attempt(11)), HarnessError);
}

TEST_CASE("search statistics are valid if any seed is, and name the inconclusive ones") {
  SearchStatistics statistics;
  CHECK(statistics.get_total().reason == Reason::no_seed);
  Result inconclusive;
  inconclusive.reason = Reason::no_read;
  inconclusive.command = "faultline run --seed 1";
  statistics.add_run(inconclusive, {{"flush", 2}, {"purge", 0}});
  CHECK(statistics.get_total().reason == Reason::no_read);

  Result valid;
  valid.verdict = Verdict::valid;
  statistics.add_run(valid, {{"flush", 3}, {"purge", 0}});
  Result total = statistics.get_total();
  statistics.add_coverage_notes(total);
  CHECK(total.verdict == Verdict::valid);
  const SearchDetails& details = std::get<SearchDetails>(total.details);
  CHECK(details.seed_count == 2);
  CHECK(details.coverage == CoverageCounts{{"flush", 5}, {"purge", 0}});
  CHECK_THAT(total.notes.at(0), Catch::Contains(inconclusive.command));
  CHECK(total.notes.back() == "Never reached: purge.");
}

TEST_CASE("a search runs the seeds of its shard, and saves a result") {
  const testing::TestDirectory directory;
  const Result result = run_seed_search(
      get_cassandra_database(),
      {.store = directory.get_path(), .first_seed = 2, .stride = 3, .seed_count = 4});
  CHECK(result.verdict == Verdict::valid);
  CHECK(result.seed == 2);
  CHECK(std::get<SearchDetails>(result.details).seed_count == 4);
  CHECK(exists(directory.get_path() / "latest/result.json"));
}

TEST_CASE("a search reports the same failing seed for any thread count") {
  const auto search = [](unsigned thread_count) {
    const testing::TestDirectory directory;
    Result result =
        run_seed_search(get_cassandra_database(), {.test_options = {.bug = "quorum-off-by-one"},
                                                   .store = directory.get_path(),
                                                   .seed_count = 100,
                                                   .thread_count = thread_count});
    REQUIRE(result.verdict == Verdict::invalid);
    CHECK(std::filesystem::exists(std::get<SearchDetails>(result.details).scenario_file));
    return result.command;
  };
  CHECK(search(1) == search(3));
}

}  // namespace
}  // namespace faultline
