// The reports of scenarios, suites and imported histories, in a browser.
#include <fmt/core.h>

#include "tests/e2e_reports/browser.h"
#include "tests/e2e_reports/run_fixture.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using Json = nlohmann::json;
using StringVector = std::vector<std::string>;

const std::string markup = "</script><img src=x onerror=alert(1)><!--<script>{{data}}";

// Its third step fails.
std::string make_failing_scenario(const std::string& text) {
  return fmt::format(R"toml(format = 1
title = "{0}"
steps = [
  {{ cql = "CREATE TABLE t (k int PRIMARY KEY, v text)" }},
  {{ cql = "INSERT INTO t (k, v) VALUES (1, '{0}')", at = "ONE", reach = ["n1"], note = "{0}" }},
  {{ cql = "SELECT v FROM t WHERE k = 1", via = "n2", at = "ALL", rows = [{{ v = "other" }}] }},
  {{ kill = "n3" }},
]
)toml",
                     text);
}

}  // namespace

TEST_CASE("a failed scenario shows its step, the actual result, and the messages") {
  const RunFixture fixture;
  fixture.create_file("report.toml", make_failing_scenario("some words"));
  Browser& browser = Browser::get_shared();
  const std::string command = GENERATE("run report.toml", "suite report.toml");
  browser.open_page(fixture.get_report_path(fixture.run_command(command)));
  if (command.starts_with("run")) {
    CHECK_THAT(browser.get_text("header"),
               Contains("line 6") && Contains("other") && Contains("some words"));
  } else {
    CHECK(std::filesystem::exists(
        browser.evaluate_expression("one('.scenario .links a').pathname").get<std::string>()));
  }
  CHECK(browser.get_texts(".steps .badge") ==
        StringVector{"passed", "passed", "failed", "not run"});
  CHECK(browser.get_text(".steps .note") == "some words");
  CHECK_THAT(browser.get_text(".steps .failed .sequence"),
             Contains("n2 to n1") && Contains("read-repair"));
  browser.click_element(".steps > li:nth-child(2) summary");
  CHECK(browser.get_texts(".steps > li:nth-child(2) .lost").size() == 2);
  CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));
}

TEST_CASE("an imported cycle is drawn, and leads to its operations") {
  const RunFixture fixture;
  fixture.create_file(
      "history.edn",
      fmt::format(R"edn({{:type :invoke :process 0 :f :txn :value [[:r "{0}" nil] [:append :y 1]]}}
{{:type :invoke :process 1 :f :txn :value [[:r :y nil] [:append "{0}" 1]]}}
{{:type :ok :process 0 :f :txn :value [[:r "{0}" []] [:append :y 1]]}}
{{:type :ok :process 1 :f :txn :value [[:r :y []] [:append "{0}" 1]]}}
{{:type :invoke :process 2 :f :txn :value [[:r "{0}" nil] [:r :y nil]]}}
{{:type :ok :process 2 :f :txn :value [[:r "{0}" [1]] [:r :y [1]]]}}
)edn",
                  markup));
  const Json result = fixture.run_command("check --model list-append history.edn --out elsewhere");
  CHECK_THAT(result["report"], Catch::StartsWith("elsewhere/check/"));
  CHECK(result["command"] == "faultline check history.edn --model list-append");

  Browser& browser = Browser::get_shared();
  browser.open_page(fixture.get_report_path(result));
  CHECK_THAT(browser.get_text("h1"), Contains("G2"));
  CHECK_THAT(browser.get_text(".timeline"), Contains(markup));
  CHECK(browser.get_texts(".cycle .edge").size() == 2);
  browser.click_element(".cycle a");
  CHECK(browser.get_texts(".marked td.line") == StringVector{"1", "2"});
  CHECK(browser.get_texts("img").empty());
  CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));

  // If the output directory cannot be created, the report is omitted and the verdict is unchanged.
  const Json result_without_report =
      fixture.run_command("check --model list-append history.edn --out history.edn");
  CHECK(result_without_report["verdict"] == "invalid");
  CHECK(!result_without_report.contains("report"));
}

TEST_CASE("users' text is escaped in every report") {
  const RunFixture fixture;
  const std::string file = "<img src=x onerror=alert(1)>.toml";
  fixture.create_file(file, make_failing_scenario(markup + R"(\u001b[2J\u009b\r)"));
  const ProcessResult exit =
      run_faultline({"suite", file, "--junit", "junit.xml"}, fixture.get_path());
  REQUIRE(exit.code == 1);
  const std::string junit = read_file(fixture.get_path() / "junit.xml");
  for (const std::string& text : {exit.out + exit.err, junit}) {
    CHECK_THAT(
        text, Contains("onerror") && !Contains("\x1b") && !Contains("\xc2\x9b") && !Contains("\r"));
  }
  CHECK_THAT(junit, !Contains("<img") && !Contains("<script"));

  Browser& browser = Browser::get_shared();
  int page_count = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(fixture.get_path() / "store")) {
    if (entry.path().extension() != ".html") continue;
    ++page_count;
    browser.open_page(entry.path());
    CHECK_THAT(browser.get_text("main"), Contains(markup));
    CHECK(browser.get_texts("img").empty());
    CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));
  }
  CHECK(page_count == 3);
}

}  // namespace faultline::testing
