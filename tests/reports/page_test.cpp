#include "reports/html/page.h"

#include <catch2/catch.hpp>

#include "reports/index/test_id.h"

namespace faultline {
namespace {

TEST_CASE("a page escapes its title and data, and expands no placeholder in them") {
  const std::string html = render_page({.title = "<b>{{data}}", .data = R"(["</script>"])"});
  CHECK_THAT(html, Catch::Contains("<title>&lt;b&gt;{{data}}"));
  CHECK_THAT(html, Catch::Contains(R"(["\u003c/script>"])"));
}

TEST_CASE("a generated page is recognized by its generator tag, or as an older index") {
  CHECK(is_generated_page(render_page({.title = "Any title"})));
  CHECK(is_generated_page("<title>Runs · faultline</title>"));
  CHECK_FALSE(is_generated_page("<title>My notes · faultline</title>"));
}

TEST_CASE("a test ID ignores the --seed argument, and nothing else") {
  const auto make_id = [](const std::string& flags) {
    return make_test_id("register", "faultline run " + flags);
  };
  CHECK(make_id("--rf 3 --seed 1") == make_id("--seed 22 --rf 3"));
  CHECK(make_id("--rf 3 --seed 1") == make_id("--rf 3"));
  CHECK(make_id("--rf 3 --seed 1") != make_id("--rf 2 --seed 1"));
  CHECK(make_id("--set 'a --seed 1 b'") != make_id("--set 'a --seed 2 b'"));
  CHECK(make_id(R"(--set 'a'\''b' --seed 1)") == make_id(R"(--set 'a'\''b' --seed 2)"));
  CHECK(make_test_id("a", "faultline run") != make_test_id("b", "faultline run"));
}

}  // namespace
}  // namespace faultline
