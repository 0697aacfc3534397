// The report of a workload's run, in a browser.
#include <set>

#include <fmt/core.h>

#include "tests/e2e_reports/browser.h"
#include "tests/e2e_reports/run_fixture.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using Json = nlohmann::json;
using StringVector = std::vector<std::string>;

// Which seed shows an anomaly changes with the server's code.
Json run_until_anomaly(const RunFixture& fixture, const std::string& command,
                       const std::string& name) {
  for (int seed = 1; seed <= 60; ++seed) {
    Json result = fixture.run_command(fmt::format("{} --seed {}", command, seed));
    for (const Json& anomaly : result["anomalies"]) {
      if (anomaly["name"] == name) return result;
    }
  }
  throw std::runtime_error(fmt::format("`{}` never showed {}", command, name));
}

std::set<std::uint64_t> get_displayed_operations(Browser& browser) {
  return browser.evaluate_expression(
      "all('#history tbody tr').map((row) => Number(row.dataset.op))");
}

// Sets the value directly, because typing into a <select> depends on keystroke timing.
void select_option(Browser& browser, const std::string& list, const std::string& value) {
  browser.evaluate_expression(fmt::format(
      "Object.assign(one('[name={}]'), {{value: '{}'}}).dispatchEvent(new Event('change'))", list,
      value));
}

StringVector get_distinct(StringVector texts) {
  const std::set<std::string> set(texts.begin(), texts.end());
  return {set.begin(), set.end()};
}

// The distinct ranges of the charts' time axes.
Json get_time_ranges(Browser& browser) {
  return browser.evaluate_expression(
      "[...new Set(all('#charts .card:first-of-type .chart > div').map(({chart}) => "
      "JSON.stringify([chart.scales.x.min, chart.scales.x.max])))].map((it) => JSON.parse(it))");
}

double get_range_length(const Json& range) {
  return range[1].get<double>() - range[0].get<double>();
}

// From the first screen to the anomaly's card, and from there to its operations.
void check_witness_links(const std::filesystem::path& report, const Json& result,
                         const std::string& name) {
  Browser& browser = Browser::get_shared();
  browser.open_page(report);
  const Json& anomalies = result["anomalies"];
  const auto anomaly = std::ranges::find(
      anomalies, name, [](const Json& it) { return it["name"].get<std::string>(); });
  REQUIRE(anomaly != anomalies.end());
  const Json& witness = (*anomaly)["witnesses"][0];
  const std::string card = fmt::format("#anomaly-{}", anomaly - anomalies.begin());

  browser.click_element(fmt::format("header a[href='{}']", card));
  CHECK_THAT(browser.get_text(card), Contains(witness["text"]) &&
                                         Contains(witness.value("why", "")) &&
                                         Contains(anomaly->value("remedy", "")));
  const std::set<std::uint64_t> ops = witness["ops"];
  CHECK(browser.get_texts(card + " .bar").size() == ops.size());
  CHECK(browser.get_texts(card + " .sequence .client.begins").size() == ops.size());
  browser.click_element(card + " .links a");
  CHECK(get_displayed_operations(browser) == ops);
  CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));
}

}  // namespace

TEST_CASE("each anomaly's witness leads to its operations", "[.long]") {
  const auto [name, command] = GENERATE(table<std::string, std::string>({
      {"stale-read", weak_consistency_run},
      {"own-write-missed", weak_consistency_run + " --topology dc1:5"},
      {"non-monotonic-read", weak_consistency_run},
      {"cross-dc-gap", "run --workload cross-dc --nemesis none --time-limit 10"},
      {"lost-write", "run --nemesis clock --time-limit 20"},
      {"resurrection", "run --workload delete --nemesis partition,admin --set gc_grace_seconds=2"},
      {"lost-update", "run --workload rmw --nemesis none --time-limit 10"},
      {"torn-write", "run --workload batch"},
      {"counter-drift", "run --workload counter --bug counter-applied-twice"},
      {"non-linearizable", "run --workload cas --bug paxos-forgets-promise"},

      {"wrong-expiry", "run --workload wide --nemesis clock --timestamps server"},
      {"divergence", "run --workload divergence --bug repair-skips-range"},
  }));
  INFO(name);
  const RunFixture fixture;
  const Json result = run_until_anomaly(fixture, command, name);
  check_witness_links(fixture.get_report_path(result), result, name);
}

TEST_CASE("check reports a phantom, and leaves the run's files as they are") {
  const RunFixture fixture;
  const Json run = fixture.run_command("run --nemesis none --time-limit 5 --seed 1");
  const std::filesystem::path directory = fixture.get_run_directory(run);
  const std::string files =
      read_file(directory / "report.html") + read_file(directory / "result.json");

  std::string history = read_file(directory / "history.jsonl");
  const std::size_t read = history.rfind(R"("f":"read")", history.rfind(R"("timestamp":)"));
  const std::size_t value = history.find(R"("value":)", read) + 8;
  write_file(directory / "history.jsonl", history.insert(value, "99999"));

  const Json result = fixture.run_command("check store/latest");
  CHECK(result["report"] == "store/latest/check.html");
  CHECK(read_file(directory / "report.html") + read_file(directory / "result.json") == files);
  Browser& browser = Browser::get_shared();
  browser.open_page(fixture.get_report_path(result));
  CHECK_THAT(browser.get_text("h1"), Contains("invalid") && Contains("phantom"));
  browser.click_element("#anomaly-0 .links a");
  CHECK(get_displayed_operations(browser) ==
        result["anomalies"][0]["witnesses"][0]["ops"].get<std::set<std::uint64_t>>());
  CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));
}

TEST_CASE("a run's report") {
  static const RunFixture fixture;
  static const Json result = run_until_anomaly(fixture, weak_consistency_run, "stale-read");
  Browser& browser = Browser::get_shared();
  browser.open_page(fixture.get_report_path(result));

  SECTION("begins with the verdict, each guarantee and the command") {
    CHECK_THAT(browser.get_text("h1"), Contains("valid"));
    CHECK_THAT(browser.get_text("header"),
               Contains(result["summary"]) && Contains(result["command"]));
    CHECK(browser.get_texts(".guarantees > li").size() == result["guarantees"].size());
    CHECK(
        browser.evaluate_expression("one('header').getBoundingClientRect().bottom < innerHeight"));
  }
  SECTION("zooms all charts and the history by a drag on one, or by keyboard") {
    REQUIRE(browser.get_texts("#charts .card:first-of-type .chart").size() == 5);
    const Json full_range = get_time_ranges(browser);
    browser.drag_across_element(".chart:nth-of-type(3) .u-over", 0.25, 0.5);
    const Json zoomed = get_time_ranges(browser);
    REQUIRE(zoomed.size() == 1);
    CHECK(get_range_length(zoomed[0]) == Approx(get_range_length(full_range[0]) / 4).epsilon(0.02));
    CHECK(std::stod(browser.get_text("td.begin")) ==
          Approx(zoomed[0][0].get<double>()).margin(2.5));
    browser.press_enter("#charts button");
    CHECK(get_range_length(get_time_ranges(browser)[0]) == Approx(get_range_length(zoomed[0]) / 2));
    browser.press_enter("#charts button:last-of-type");
    CHECK(get_time_ranges(browser) == full_range);
  }
  SECTION("takes the keyboard from a sentence to its operation") {
    const std::string link = "#anomaly-0 dd a";
    const std::string index = browser.get_text(link).substr(3);
    browser.press_enter(link);
    CHECK(browser.evaluate_expression("document.activeElement.dataset.op") == index);
    CHECK(get_distinct(browser.get_texts("td.key")).size() == 1);
  }
  SECTION("fits a phone") {
    browser.open_page(fixture.get_report_path(result), 360);
    CHECK(browser.evaluate_expression("document.documentElement.scrollWidth <= innerWidth"));
  }
  CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));
}

TEST_CASE("the history is filtered by key, process, node and outcome", "[.long]") {
  const RunFixture fixture;
  const Json result = fixture.run_command(weak_consistency_run + " --seed 1");
  Browser& browser = Browser::get_shared();
  browser.open_page(fixture.get_report_path(result));
  browser.type_text("[name=key]", "3");
  CHECK(get_distinct(browser.get_texts("td.key")) == StringVector{"key-3"});
  browser.click_element("#history .buttons button");
  browser.type_text("[name=process]", "2");
  CHECK(get_distinct(browser.get_texts("td.process")) == StringVector{"2"});
  browser.click_element("#history .buttons button");
  select_option(browser, "node", "n2");
  CHECK(get_distinct(browser.get_texts("td.node")) == StringVector{"n2"});
  browser.click_element("#history .buttons button");
  select_option(browser, "outcome", "ok");
  CHECK_THAT(browser.get_text("#history [role=status]"),
             Contains(format_thousands(result["ops"]["ok"])));
  CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));
}

TEST_CASE("a large run keeps the operations around its witnesses, and says so") {
  const RunFixture fixture;
  const Json result =
      run_until_anomaly(fixture, weak_consistency_run + " --rate 1000", "stale-read");
  check_witness_links(fixture.get_report_path(result), result, "stale-read");
  Browser& browser = Browser::get_shared();
  CHECK_THAT(browser.get_text("#history p"), Contains("This report keeps"));
  browser.click_element("#history [type=checkbox]");
  CHECK(get_displayed_operations(browser).size() == 25);
  CHECK(file_size(fixture.get_report_path(result)) < 1'500'000);
}

TEST_CASE("an index.html that faultline did not generate is not overwritten") {
  const RunFixture fixture;
  const std::filesystem::path index = fixture.create_file("index.html", "<title>Mine</title>");
  fixture.run_command("run --nemesis none --time-limit 1 --out .");
  CHECK(read_file(index) == "<title>Mine</title>");
}

TEST_CASE("the index marks what is new since the same test last ran") {
  const RunFixture fixture;
  const std::string command = "run --nemesis clock --time-limit 20";
  const Json first = run_until_anomaly(fixture, command, "lost-write");
  fixture.run_command("run --nemesis none --time-limit 5");
  Json earlier = first;
  earlier["verdict"] = "invalid";
  earlier["anomalies"] = Json::parse(R"([{"name": "phantom", "allowed": false, "cause": null}])");
  earlier["command"] = fmt::format("faultline {} --seed 987", command);
  write_file(fixture.get_run_directory(first) / "result.json", earlier.dump());
  create_directories(fixture.get_path() / "store/register/unfinished");
  const Json last =
      fixture.run_command(fmt::format("{} --seed {}", command, first["seed"].get<int>()));

  Browser& browser = Browser::get_shared();
  browser.open_page(fixture.get_path() / "store/index.html");
  CHECK(browser.get_texts("ol:first-of-type .run").size() == 2);
  CHECK_THAT(browser.get_text(".run"), Contains("was invalid") &&
                                           Contains("new lost-write (clock-skew)") &&
                                           Contains("resolved: phantom"));
  CHECK_THAT(browser.evaluate_expression("one('.run a').href"), Catch::EndsWith(last["report"]));
  CHECK_THAT(browser.get_errors(), Catch::Equals(StringVector{}));
}

}  // namespace faultline::testing
