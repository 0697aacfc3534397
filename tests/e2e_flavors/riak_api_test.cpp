#include <thread>

#include <catch2/catch.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

// The expected responses follow the HTTP API in the manual of Riak KV 2.2.3.
namespace faultline::testing {
namespace {

using Catch::Contains;
using Catch::EndsWith;
using Catch::StartsWith;

std::string get_header(const std::string& response, const std::string& name) {
  const std::size_t start = response.find('\n' + name + ": ");
  REQUIRE(start != std::string::npos);
  const std::size_t value = start + name.size() + 3;
  return response.substr(value, response.find('\r', value) - value);
}

struct RiakNodeFixture : TestDirectory {
  RiakNodeFixture() {
    for (int attempt = 0; !send_request("/buckets/b/props").starts_with("HTTP/1.1 200");
         ++attempt) {
      REQUIRE(attempt < 600);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }

  // Returns the response, including its status line and headers.
  std::string send_request(const std::string& target,
                           std::vector<std::string> arguments = {}) const {
    arguments.insert(arguments.begin(),
                     {"curl", "-si", "--noproxy", "*", "http://" + address + ":8098" + target});
    return TestProcess(arguments, get_path()).wait_for_exit().out;
  }

  std::string put_value(const std::string& target, const std::string& value,
                        const std::string& extra_header = "A: b") const {
    return send_request(
        target, {"-XPUT", "-H", "Content-Type: text/plain", "-H", extra_header, "-d", value});
  }

  std::string set_properties(const std::string& json) const {
    return send_request("/buckets/b/props",
                        {"-XPUT", "-H", "Content-Type: application/json", "-d", json});
  }

  // Unique to this process, and outside the address blocks that clusters reserve.
  const std::string address =
      fmt::format("127.0.{}.{}", 1 + getpid() / 250 % 250, 1 + getpid() % 250);
  const std::string key = "/buckets/b/keys/k";
  TestProcess node{
      {get_faultline_binary(), "node", "--flavor", "riak", "--address", address, "--data", "data"},
      get_path()};
};

TEST_CASE_METHOD(RiakNodeFixture, "curl can put, get, see siblings and resolve them") {
  CHECK_THAT(send_request(key), StartsWith("HTTP/1.1 404"));
  CHECK_THAT(put_value(key, "one", "X-Riak-Meta-By: me"), StartsWith("HTTP/1.1 204"));
  const std::string first = send_request(key);
  CHECK_THAT(first, StartsWith("HTTP/1.1 200") && EndsWith("\r\n\r\none") &&
                        Contains("Content-Type: text/plain") && Contains("x-riak-meta-by: me"));
  CHECK_THAT(send_request(key, {"-H", "If-None-Match: " + get_header(first, "ETag")}),
             StartsWith("HTTP/1.1 304"));

  put_value(key, "two");
  const std::string siblings_response = send_request(key);
  CHECK_THAT(siblings_response, StartsWith("HTTP/1.1 300"));
  const std::vector<std::string> tags =
      split_text(siblings_response.substr(siblings_response.find("Siblings:\n")), '\n');
  REQUIRE(tags.size() == 3);
  CHECK_THAT(send_request(key + "?vtag=" + tags[2]), StartsWith("HTTP/1.1 200") && EndsWith("two"));
  CHECK_THAT(send_request(key, {"-H", "Accept: multipart/mixed"}),
             Contains("multipart/mixed; boundary=") && Contains("\r\n\r\none\r\n--") &&
                 Contains("\r\n\r\ntwo\r\n--"));

  CHECK_THAT(put_value(key + "?returnbody=true", "both",
                       "X-Riak-Vclock: " + get_header(siblings_response, "X-Riak-Vclock")),
             StartsWith("HTTP/1.1 200") && EndsWith("both"));
  CHECK_THAT(send_request(key), StartsWith("HTTP/1.1 200") && EndsWith("both"));
  CHECK_THAT(put_value(key, "new", "If-None-Match: *"), StartsWith("HTTP/1.1 412"));

  CHECK_THAT(send_request(key, {"-XDELETE"}), StartsWith("HTTP/1.1 204"));
  CHECK_THAT(send_request(key), StartsWith("HTTP/1.1 404"));
  CHECK_THAT(send_request(key, {"-XDELETE"}), StartsWith("HTTP/1.1 404"));
}

TEST_CASE_METHOD(RiakNodeFixture, "a bucket's properties apply only to that bucket") {
  CHECK_THAT(set_properties(R"({"props": {"allow_mult": false, "n_val": 5}})"),
             StartsWith("HTTP/1.1 204"));
  CHECK_THAT(send_request("/buckets/b/props"),
             Contains(R"("allow_mult":false)") && Contains(R"("n_val":5)"));
  for (const std::string& target : {key, "/types/t" + key}) {
    put_value(target, "one");
    put_value(target, "two");
  }
  CHECK_THAT(send_request(key + "?r=5"), StartsWith("HTTP/1.1 200") && EndsWith("two"));
  CHECK_THAT(send_request("/types/t" + key), StartsWith("HTTP/1.1 300"));
  send_request("/buckets/b/props", {"-XDELETE"});
  CHECK_THAT(send_request("/buckets/b/props"), Contains(R"("n_val":3)"));
}

TEST_CASE_METHOD(RiakNodeFixture, "Riak generates a key, and rejects invalid requests") {
  const std::string created =
      send_request("/buckets/b/keys", {"-H", "Content-Type: text/plain", "-d", "mine"});
  CHECK_THAT(created, StartsWith("HTTP/1.1 201"));
  CHECK_THAT(send_request(get_header(created, "Location")), EndsWith("mine"));
  for (const std::string& response :
       {send_request(key + "?r=4"), put_value(key + "?w=some", "x"),
        put_value(key, "x", "X-Riak-Vclock: bm9wZQ=="),
        send_request(key, {"-XPUT", "-H", "Content-Type:", "-d", "x"}), set_properties("{"),
        set_properties(R"({"props": {"n_val": 0}})"),
        set_properties(R"({"props": {"allow_mult": "yes"}})")}) {
    CHECK_THAT(response, StartsWith("HTTP/1.1 400"));
  }
  CHECK_THAT(put_value("/buckets/b/props", "{}"), StartsWith("HTTP/1.1 415"));
  CHECK_THAT(send_request(key), StartsWith("HTTP/1.1 404"));
}

TEST_CASE_METHOD(RiakNodeFixture, "a cluster file points the harness at a Riak that is running") {
  create_file("riak.toml",
              fmt::format("format = 1\nprotocol = 'riak'\ncontact = ['{}']\n", address));
  const ProcessResult exit = run_faultline(
      {"run", "--target", "riak.toml", "--workload", "rmw", "--ops", "200", "--versioning", "lww"},
      get_path());
  INFO(exit.err);
  CHECK(exit.code == 0);
  CHECK_THAT(exit.out, Contains("as riak") && Contains("most-siblings 1,"));
  CHECK(run_faultline({"run", "--target", "riak.toml", "--nemesis", "kill"}, get_path()).code ==
        254);
}

}  // namespace
}  // namespace faultline::testing
