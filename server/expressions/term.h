#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cql/type.h"
#include "runtime/host.h"
#include "server/data/columns.h"

namespace faultline::server {

// The value that a client bound to a marker, validated against the marker's type.
struct BoundValue {
  cql::Value value;
  bool unset = false;
};
using BoundValues = std::vector<BoundValue>;

// The inputs to the evaluation of an expression.
struct EvaluationContext {
  Host& host;
  const BoundValues& bindings;
  const RowView* row = nullptr;  // for a selector
  std::span<const cql::Value> aggregates;
};

// An expression whose names and types are resolved.
struct Term {
  cql::Type type;
  std::function<cql::Value(const EvaluationContext&)>
      evaluate;                    // throws `RequestError`; empty for an absent term
  int marker = -1;                 // set if the term is a bare marker
  const Column* column = nullptr;  // set if the term is a bare column

  explicit operator bool() const { return static_cast<bool>(evaluate); }
  cql::Value operator()(const EvaluationContext& scope) const { return evaluate(scope); }
  // Evaluating an unset marker throws, so statements that allow unset values must call this first.
  bool is_unset(const EvaluationContext& scope) const {
    return marker >= 0 && scope.bindings[marker].unset;
  }
};

inline Term make_constant_term(cql::Type type, cql::Value value) {
  return {std::move(type), [value = std::move(value)](const EvaluationContext&) { return value; }};
}

// Returns a term that applies `function(const std::string&)` to `argument`, and propagates null.
template <class Function>
Term map_term(Term argument, cql::Type type, Function function) {
  return {std::move(type),
          [argument = std::move(argument.evaluate), function](const EvaluationContext& scope) {
            const cql::Value value = argument(scope);
            return value ? cql::Value(function(*value)) : std::nullopt;
          }};
}

// One call of an aggregate function, which accumulates the non-null values of `argument`.
struct AggregateFunction {
  struct AggregateState {
    cql::Value value;
    std::int64_t count = 0;
  };

  Term argument;
  std::function<void(AggregateState&, const std::string& value)> add;
  std::function<cql::Value(const AggregateState&)> result;
};

}  // namespace faultline::server
