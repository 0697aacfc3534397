#include "runtime/endpoint.h"

#include <catch2/catch.hpp>

namespace faultline {
namespace {

TEST_CASE("an endpoint is parsed with or without a port") {
  CHECK(parse_endpoint(" db-1.example ", 9042) == Endpoint{"db-1.example", 9042});
  CHECK(parse_endpoint("10.0.0.1:65535", 9042) == Endpoint{"10.0.0.1", 65535});
  CHECK(parse_endpoint("::1", 9042) == Endpoint{"::1", 9042});
  CHECK(parse_endpoint("[fe80::1%eth0]", 9042) == Endpoint{"fe80::1%eth0", 9042});
  for (const char* text : {"[::1]:8098", "10.0.0.1:8098"}) {
    CHECK(format_endpoint(parse_endpoint(text, 9042)) == text);
  }
}

TEST_CASE("a malformed endpoint is an input error") {
  for (const char* text : {"", ":", ":9042", "a:", "a:0", "a:65536", "a:x", "a,b", "a b", "u@a",
                           "a?b", "a#b", "http://a", "http://a:1", "[::1", "[]"}) {
    INFO(text);
    CHECK_THROWS_AS(parse_endpoint(text, 9042), InputError);
  }
}

}  // namespace
}  // namespace faultline
