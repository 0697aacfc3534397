#include "tests/e2e_differential/values.h"

#include <algorithm>

#include "base/text.h"

namespace faultline::differential {
namespace {

using TypeKind = ValueDomain::TypeKind;

// Edge cases for sort order and encoding.
const std::vector<std::pair<std::string, std::string>> scalars = {
    {"int", "0|1|2|3|-1|256|2147483647|-2147483648"},
    {"text", "''|'a'|'ab'|'b'|'B'|'it''s'|'é'|'a\"b'"},
    {"bigint", "0|1|-1|4294967296|-9223372036854775808|9223372036854775807"},
    {"smallint", "0|1|-1|255|-32768"},
    {"tinyint", "0|1|-1|127|-128"},
    {"varint", "0|1|-1|127|128|-128|-129|-256|123456789012345678901234567890"},
    {"decimal", "0|1.5|-1.5|15|0.015|-0.25|1e10|100.25|-100"},
    {"double", "0.0|-0.0|1.5|-2.25|1024|NaN|Infinity|-Infinity"},
    {"float", "0.0|1.5|-2.25|3|NaN"},
    {"boolean", "true|false"},
    {"ascii", "'a'|'Z'|'aa'|' '"},
    {"blob", "0x|0x00|0x0000|0x01|0x80|0xff|0x00ff"},
    {"inet", "'10.0.0.1'|'192.168.0.1'|'::1'|'fe80::1'"},
    {"date", "'1970-01-01'|'1969-12-31'|'2024-02-29'|'2100-01-01'"},
    {"time", "'00:00:00'|'12:30:01.5'|'23:59:59.999999999'|7"},
    {"timestamp", "0|-1|'2024-02-29 10:00:00+0000'|'2001-01-01T00:00:00.123Z'|1700000000000"},
    {"uuid",
     "00000000-0000-4000-8000-000000000001|ffffffff-0000-4000-8000-000000000000|"
     "ffffffff-0000-1000-8000-000000000000|00000000-0001-1000-8000-000000000000|"
     "00000000-0001-1000-7000-000000000000"},
    {"timeuuid",
     "ffffffff-0000-11e0-8000-000000000000|00000000-0001-11e0-8000-000000000000|"
     "00000000-0001-11e0-7000-000000000000|00000000-0001-11e0-8080-000000000000"},
};

ValueDomain make_indexed_domain(std::size_t index, Random& random) {
  ValueDomain domain{.type = scalars[index].first,
                     .literals = split_text(scalars[index].second, '|')};
  random.shuffle(domain.literals);
  domain.literals.resize(std::min<std::size_t>(domain.literals.size(), 4));
  return domain;
}

ValueDomain generate_composite_domain(Random& random, bool frozen, bool may_nest) {
  ValueDomain domain{.kind = static_cast<TypeKind>(random.next_between(1, 5))};
  domain.frozen = frozen || domain.kind == TypeKind::tuple;
  if (domain.kind == TypeKind::user) {
    domain.type = "pair";
    domain.parts = {make_indexed_domain(0, random), make_indexed_domain(1, random)};
  } else {
    std::vector<std::string> types;
    for (int remaining = domain.kind >= TypeKind::map ? 2 : 1; remaining > 0; --remaining) {
      const bool nests = may_nest && random.next_bool(1, 6);
      domain.parts.push_back(nests ? generate_composite_domain(random, true, false)
                                   : generate_scalar_domain(random));
      types.push_back(domain.parts.back().type);
    }
    const std::vector<std::string> names{"", "list", "set", "map", "tuple"};
    domain.type = names[static_cast<int>(domain.kind)] + "<" + join_text(types, ", ") + ">";
  }
  if (domain.frozen) domain.type = "frozen<" + domain.type + ">";
  return domain;
}

}  // namespace

std::string ValueDomain::generate_value(Random& random) const {
  if (kind == TypeKind::scalar) return random.pick_element(literals);
  std::vector<std::string> items;
  if (!is_collection()) {
    for (const ValueDomain& part : parts)
      items.push_back(random.next_bool(1, 6) ? "null" : part.generate_value(random));
    if (kind == TypeKind::tuple) return "(" + join_text(items, ", ") + ")";
    return "{a: " + items[0] + ", b: " + items[1] + "}";
  }
  for (auto remaining = random.next_below(frozen ? 3 : 4); remaining > 0; --remaining) {
    std::string item = parts[0].generate_value(random);
    if (kind == TypeKind::map) {
      // Cassandra keeps an arbitrary one of two values for the same key. Composite keys can be
      // equal although their literals differ.
      const bool may_repeat = std::ranges::any_of(items, [&](const std::string& earlier) {
        return parts[0].kind != TypeKind::scalar || earlier.starts_with(item + ": ");
      });
      if (may_repeat) continue;
      item += ": " + parts[1].generate_value(random);
    }
    items.push_back(item);
  }
  return kind == TypeKind::list ? "[" + join_text(items, ", ") + "]"
                                : "{" + join_text(items, ", ") + "}";
}

ValueDomain generate_scalar_domain(Random& random) {
  const std::size_t candidate_count = random.next_bool(1, 3) ? 2 : scalars.size();
  return make_indexed_domain(random.next_below(candidate_count), random);
}

ValueDomain generate_key_domain(Random& random) {
  return random.next_bool(1, 10) ? generate_composite_domain(random, true, false)
                                 : generate_scalar_domain(random);
}

ValueDomain generate_column_domain(Random& random) {
  if (random.next_bool(1, 30))
    return {.type = "duration", .literals = {"1h", "-2d", "1y2mo", "P2W"}};
  if (random.next_bool(1, 2)) return generate_scalar_domain(random);
  const bool frozen = random.next_bool(1, 4);
  return generate_composite_domain(random, frozen, true);
}

ValueDomain make_counter_domain() { return {.type = "counter", .literals = {"1", "5", "-3", "0"}}; }

}  // namespace faultline::differential
