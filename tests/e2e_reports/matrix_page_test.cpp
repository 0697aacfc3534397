// The page of `faultline matrix`, in a browser.
#include "tests/e2e_reports/browser.h"
#include "tests/e2e_reports/run_fixture.h"

namespace faultline::testing {

TEST_CASE("the matrix page shows the recommendation and each pair, for every kind of database") {
  const auto [flags, recommended_pair, cell_count] =
      GENERATE(table<std::string, std::string, std::size_t>({
          {"--trials 8", "Write QUORUM, read QUORUM", 2},
          {"--flavor riak", "Write W=2 PW=2, read R=2 PR=2", 3},
      }));
  const RunFixture fixture;
  const nlohmann::json result = fixture.run_command(
      "matrix --seed 1 --forbid stale-read --write-consistency quorum --read-consistency "
      "one,quorum " +
      flags);
  Browser& browser = Browser::get_shared();
  browser.open_page(fixture.get_report_path(result));

  CHECK_THAT(browser.get_text(".card.good h3"), Catch::Contains(recommended_pair));
  CHECK(browser.get_text(".detail h3") == recommended_pair);
  CHECK(browser.get_texts(".grid button").size() == cell_count);
  browser.click_element(".grid button");
  CHECK_THAT(browser.get_text(".detail"), Catch::Contains("allows stale-read"));
  CHECK_THAT(browser.get_text("main"),
             !Catch::Contains("undefined") && !Catch::Contains("null") && !Catch::Contains("NaN"));
  CHECK_THAT(browser.get_errors(), Catch::Equals(std::vector<std::string>{}));
}

}  // namespace faultline::testing
