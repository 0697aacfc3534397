// COUNT, MIN, MAX, SUM and AVG.

#include <cstring>

#include "cql/value_text.h"
#include "server/expressions/functions.h"
#include "server/types/numbers.h"
#include "server/types/request_error.h"
#include "server/types/sort_key.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using AggregateState = AggregateFunction::AggregateState;

void configure_count(AggregateFunction& aggregate) {
  aggregate.add = [](AggregateState& state, const std::string&) { ++state.count; };
  aggregate.result = [](const AggregateState& state) { return to_bytes(state.count); };
}

void configure_min_max(AggregateFunction& aggregate, RelationOperator preferred_order) {
  aggregate.add = [type = aggregate.argument.type, preferred_order](AggregateState& state,
                                                                    const std::string& value) {
    if (!state.value ||
        satisfies_ordering(preferred_order, compare_values(type, value, *state.value)))
      state.value = value;
  };
  aggregate.result = [](const AggregateState& state) { return state.value; };
}

// Accumulates in 128 bits, since the sum of bigints can overflow although their average cannot.
void configure_bigint_average(AggregateFunction& aggregate) {
  const auto get_total = [](const AggregateState& state) {
    __int128_t total = 0;
    if (state.value) std::memcpy(&total, state.value->data(), sizeof total);
    return total;
  };
  aggregate.add = [=](AggregateState& state, const std::string& value) {
    if (value.empty()) return;
    const __int128_t total = get_total(state) + ByteReader(value).read_fixed<std::int64_t>();
    state.value.emplace(reinterpret_cast<const char*>(&total), sizeof total);
    ++state.count;
  };
  aggregate.result = [=](const AggregateState& state) {
    return to_bytes(
        static_cast<std::int64_t>(state.count == 0 ? 0 : get_total(state) / state.count));
  };
}

// Accumulates in a wider type, and narrows the result to the argument's type.
void configure_sum(AggregateFunction& aggregate, bool is_average) {
  const TypeId type = aggregate.argument.type.id;
  if (!is_number(type))
    throw_invalid_request("Only numbers have a sum, not {}", cql::get_name(type));
  const TypeId accumulator_type = get_wider_number_type(type, TypeId::bigint);
  if (is_average && type == TypeId::bigint) {
    configure_bigint_average(aggregate);
    return;
  }
  const std::string zero = cql::parse_scalar(accumulator_type, "0");
  aggregate.add = [=](AggregateState& state, const std::string& value) {
    if (value.empty()) return;
    state.value = evaluate_arithmetic('+', accumulator_type, state.value.value_or(zero),
                                      convert_number(type, value, accumulator_type));
    ++state.count;
  };
  aggregate.result = [=](const AggregateState& state) {
    std::string total = state.value.value_or(zero);
    if (is_average && state.count > 0) {
      total = evaluate_arithmetic(
          '/', accumulator_type, total,
          convert_number(TypeId::bigint, to_bytes(state.count), accumulator_type));
    }
    return convert_number(accumulator_type, total, type);
  };
}

}  // namespace

std::optional<Term> compile_aggregate(ExpressionCompiler& compiler,
                                      const syntax::Expression& call) {
  const std::string& name = call.text;
  if (name != "count" && name != "min" && name != "max" && name != "sum" && name != "avg") {
    return std::nullopt;
  }
  AggregateFunction aggregate;
  const std::size_t index = compiler.aggregates.size();
  if (name == "count" && call.parts.empty()) {
    aggregate.argument = make_constant_term({}, "");
  } else {
    require_arguments(call, 1);
    aggregate.argument = compiler.compile_selector(call.parts[0], true);
  }
  if (compiler.aggregates.size() > index) {
    throw_invalid_request("Aggregate functions cannot be used as arguments of aggregate functions");
  }
  if (name == "count") configure_count(aggregate);
  if (name == "min") configure_min_max(aggregate, RelationOperator::less);
  if (name == "max") configure_min_max(aggregate, RelationOperator::greater);
  if (name == "sum" || name == "avg") configure_sum(aggregate, name == "avg");

  cql::Type type = name == "count" ? cql::Type{TypeId::bigint} : aggregate.argument.type;
  compiler.aggregates.push_back(std::move(aggregate));
  return Term{
      std::move(type), [index](const EvaluationContext& scope) {
        if (index >= scope.aggregates.size()) {
          throw_invalid_request("Aggregate functions are only allowed in the selection clause");
        }
        return scope.aggregates[index];
      }};
}

}  // namespace faultline::server
