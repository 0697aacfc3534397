#include "scenario_engine/execution/response_matcher.h"

#include <catch2/catch.hpp>

#include "config/toml_file.h"
#include "cql/value_text.h"

namespace faultline::scenario {
namespace {

using cql::Type;
using cql::TypeId;

struct TypedCell {
  Type type;
  cql::Value bytes;
};

TypedCell make_scalar_cell(TypeId type, std::string_view text) {
  return {{type}, cql::parse_scalar(type, text)};
}
TypedCell make_int_cell(int value) { return {{TypeId::int32}, to_bytes(value)}; }

TypedCell make_composite_cell(TypeId type, const std::vector<TypedCell>& parts,
                              std::vector<std::string> names = {}) {
  TypedCell composite{{.id = type, .names = std::move(names)}};
  std::vector<cql::ValueView> values;
  for (const TypedCell& part : parts) {
    values.emplace_back(part.bytes);
    composite.type.parameters.push_back(part.type);
  }
  if (is_collection(type)) composite.type.parameters.resize(type == TypeId::map ? 2 : 1);
  composite.bytes = cql::pack_value(type, values);
  return composite;
}

bool matches_row(const std::string& row, const cql::Response& response) {
  return !find_mismatch(
      {.rows = parse_toml("rows = [" + row + "]", "").require_member("rows").items}, response);
}

TEST_CASE("a cell matches each equivalent literal, and not a similar one") {
  const TypedCell null{{TypeId::int32}};
  const auto [cell, matching,
              mismatching] = GENERATE_COPY(table<TypedCell, std::string, std::string>({
      {null, "{}", "{ v = 0 }"},
      {make_int_cell(0), "{ V = '0' }", "{}"},
      {make_int_cell(1), "{ v = 1 }", "{ v = 1, w = 1 }"},
      {make_int_cell(1), "{ v = 1 }", "{ v = 1.5 }"},
      {make_scalar_cell(TypeId::text, "1"), "{ v = '1' }", "{ v = 1 }"},
      {make_scalar_cell(TypeId::text, ""), "{ v = '' }", "{}"},
      {make_scalar_cell(TypeId::blob, "0x"), "{ v = '0x' }", "{ v = '0x00' }"},
      {make_scalar_cell(TypeId::float32, "0.1"), "{ v = 0.1 }", "{ v = 0.1000001 }"},
      {make_scalar_cell(TypeId::float64, "NaN"), "{ v = nan }", "{ v = inf }"},
      {make_scalar_cell(TypeId::float64, "1e7"), "{ v = 10_000_000 }", "{ v = 1e6 }"},
      {make_scalar_cell(TypeId::decimal, "1.50"), "{ v = 1.5 }", "{ v = '1.5000000000000000001' }"},
      {make_scalar_cell(TypeId::timestamp, "1000"), "{ v = 1970-01-01T01:00:01+01:00 }",
       "{ v = 1970-01-01 }"},
      {make_composite_cell(TypeId::list, {make_int_cell(1), make_int_cell(2)}), "{ v = [1, 2] }",
       "{ v = [2, 1] }"},
      {make_composite_cell(TypeId::list, {make_int_cell(1), make_int_cell(2)}), "{ v = [1, 2] }",
       "{ v = [1] }"},
      {make_composite_cell(TypeId::set, {make_int_cell(1), make_int_cell(2)}), "{ v = [2, 1] }",
       "{ v = [1, 1] }"},
      {make_composite_cell(TypeId::map, {make_int_cell(1), make_int_cell(2)}), "{ v = { 1 = 2 } }",
       "{ v = { 2 = 1 } }"},
      {make_composite_cell(
           TypeId::map, {make_composite_cell(TypeId::set, {make_int_cell(1)}), make_int_cell(2)}),
       "{ v = [[[1], 2]] }", "{ v = [[1, 2]] }"},
      {make_composite_cell(TypeId::tuple, {null, make_int_cell(2), null}), "{ v = [{}, 2] }",
       "{ v = [2] }"},
      {make_composite_cell(TypeId::udt, {null, make_int_cell(2)}, {"a", "b"}), "{ v = { b = 2 } }",
       "{ v = { a = 1, b = 2 } }"},
  }));
  const cql::Response response{
      .columns = std::make_shared<std::vector<cql::Column>>(1, cql::Column{"v", cell.type}),
      .cells = {cell.bytes}};
  CAPTURE(matching, mismatching);
  CHECK(matches_row(matching, response));
  CHECK(!matches_row(mismatching, response));
  CHECK(matches_row(format_inline_toml(make_expectation(response).rows->at(0)), response));
}

TEST_CASE("only a complete variable name is substituted") {
  CHECK(substitute_variable("$i, $id, $$i$$, 'k$i'", "i", "7") == "7, $id, $$i$$, 'k7'");
}

}  // namespace
}  // namespace faultline::scenario
