#include "cql/value_text.h"

#include <catch2/catch.hpp>

#include "base/random.h"

namespace faultline::cql {
namespace {

std::string format_hex(std::string_view bytes) { return format_scalar(TypeId::blob, bytes); }

TEST_CASE("scalars have Cassandra's bytes and text") {
  using enum TypeId;
  const auto [type, input, bytes, formatted] =
      GENERATE(table<TypeId, std::string, std::string, std::string>({
          {tinyint, "-128", "0x80", "-128"},
          {int32, "+7", "0x00000007", "7"},
          {bigint, "-9223372036854775808", "0x8000000000000000", "-9223372036854775808"},
          {varint, "0", "0x00", "0"},
          {varint, "-0", "0x00", "0"},
          {varint, "010", "0x0a", "10"},
          {varint, "128", "0x0080", "128"},
          {varint, "-1", "0xff", "-1"},
          {varint, "-128", "0x80", "-128"},
          {varint, "-129", "0xff7f", "-129"},
          {varint, "18446744073709551616", "0x010000000000000000", "18446744073709551616"},
          {decimal, "1.50", "0x000000020096", "1.50"},
          {decimal, "-0.001", "0x00000003ff", "-0.001"},
          {decimal, "15e2", "0xfffffffe0f", "1.5E+3"},
          {decimal, "1e-7", "0x0000000701", "1E-7"},
          {float32, "0.1", "0x3dcccccd", "0.1"},
          {float32, "1e50", "0x7f800000", "Infinity"},
          {float64, "1e7", "0x416312d000000000", "1.0E7"},
          {float64, "-2", "0xc000000000000000", "-2.0"},
          {float64, "-NaN", "0x7ff8000000000000", "NaN"},
          {boolean, "TRUE", "0x01", "true"},
          {blob, "0xCAFE", "0xcafe", "0xcafe"},
          {blob, "0x", "0x", "0x"},
          {TypeId::text, "é", "0xc3a9", "é"},
          {inet, "10.0.0.1", "0x0a000001", "10.0.0.1"},
          {inet, "::ffff:10.0.0.1", "0x0a000001", "10.0.0.1"},
          {inet, "::1", "0x00000000000000000000000000000001", "0:0:0:0:0:0:0:1"},
          {timeuuid, "50554D6E-29bb-11e5-b345-feff819cdc9f", "0x50554d6e29bb11e5b345feff819cdc9f",
           "50554d6e-29bb-11e5-b345-feff819cdc9f"},
          {timestamp, "-1", "0xffffffffffffffff", "1969-12-31 23:59:59.999Z"},
          {timestamp, "1970-01-01T01:00+01:00", "0x0000000000000000", "1970-01-01 00:00:00.000Z"},
          {timestamp, "1970-1-1 0:0:1.5 UTC", "0x00000000000005dc", "1970-01-01 00:00:01.500Z"},
          {timestamp, "1970-01-02-0130", "0x000000000578c1c0", "1970-01-02 01:30:00.000Z"},
          {date, "1970-01-02", "0x80000001", "1970-01-02"},
          {date, "0", "0x00000000", "-5877641-06-23"},
          {TypeId::time, "0:0:1.5", "0x0000000059682f00", "00:00:01.500000000"},
          {duration, "1y2mo1w1ns", "0x1c0e02", "1y2mo7d1ns"},
          {duration, "-P1M2DT0M", "0x010300", "-1mo2d"},
          {duration, "P0001-00-01T00:00:00", "0x180200", "1y1d"},
      }));
  CAPTURE(input);
  const std::string parsed = parse_scalar(type, input);
  CHECK(format_hex(parsed) == bytes);
  CHECK(format_scalar(type, parsed) == formatted);
  CHECK(parse_scalar(type, formatted) == parsed);
}

TEST_CASE("text that is invalid for its type is rejected") {
  using enum TypeId;
  const auto [type, input] = GENERATE(table<TypeId, std::string>({
      {tinyint, "128"},
      {int32, "1.0"},
      {int32, "+-1"},
      {varint, "-"},
      {decimal, "1e"},
      {decimal, "."},
      {float64, "1x"},
      {boolean, "yes"},
      {blob, "0xabc"},
      {ascii, "é"},
      {TypeId::text, "\xFF"},
      {inet, "localhost"},
      {uuid, "1234"},
      {timeuuid, "50554d6e-29bb-41e5-b345-feff819cdc9f"},
      {timestamp, "2027-13-01"},
      {timestamp, "999999999-01-01"},
      {date, "2027-02-29"},
      {date, "2027-1-5"},
      {date, "-1"},
      {TypeId::time, "24:00:00"},
      {TypeId::time, "10:15"},
      {duration, "1d1y"},
      {duration, "1"},
      {duration, "9999999999y"},
  }));
  CAPTURE(input);
  CHECK_THROWS_AS(parse_scalar(type, input), InvalidValueError);
}

TEST_CASE("arbitrary bytes are either rejected or round-trip through text") {
  Random random(1);
  int accepted_count = 0;
  for (int round = 0; round < 20'000; ++round) {
    const auto type = static_cast<TypeId>(random.next_between(1, 0x15));
    std::string bytes(random.pick_element(std::array{1, 2, 3, 4, 8, 16}), '\0');
    for (char& byte : bytes)
      byte = static_cast<char>(random.next_bool(1, 2) ? random.next_uint64() : 0);
    std::string text;
    try {
      text = format_scalar(type, bytes);
    } catch (const MalformedBytesError&) {
      continue;
    }
    if (type == TypeId::duration && text.size() > 8) continue;  // perhaps beyond 32 bits of days
    ++accepted_count;
    CAPTURE(type, format_hex(bytes));
    REQUIRE(format_scalar(type, parse_scalar(type, text)) == text);
  }
  CHECK(accepted_count > 5'000);
}

TEST_CASE("decimals compare like the equivalent integers") {
  Random random(2);
  const auto draw_number = [&] {
    return static_cast<std::int32_t>(random.next_uint64()) >> random.next_below(32);
  };
  for (int round = 0; round < 5'000; ++round) {
    const std::int64_t left = draw_number();
    const std::int64_t right = draw_number();
    const std::string first = std::to_string(left);
    const std::string second = std::to_string(right);
    CAPTURE(left, right);
    const auto order = compare_decimals(parse_scalar(TypeId::decimal, first + "e1"),
                                        parse_scalar(TypeId::decimal, second + ".00"));
    REQUIRE(std::is_lt(order) == (left * 10 < right));
    REQUIRE(std::is_eq(order) == (left * 10 == right));
  }
}

TEST_CASE("nested values are written as CQL literals") {
  const Type list{TypeId::list, {{TypeId::int32}}};
  const Type map{TypeId::map, {{TypeId::text}, list}};
  const std::string one = pack_value(TypeId::list, {to_bytes(1)});
  CHECK(format_literal(map, pack_value(TypeId::map, {"it's", one})) == "{'it''s': [1]}");
  CHECK(format_literal({TypeId::tuple, {list, list}}, pack_value(TypeId::tuple, {one})) ==
        "([1], null)");
  CHECK_THROWS_AS(format_literal(list, "\x7F\xFF\xFF\xFF"), MalformedBytesError);
}

}  // namespace
}  // namespace faultline::cql
