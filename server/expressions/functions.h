#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/expressions/compiler.h"

// CQL's native functions. All of these throw `RequestError`.
namespace faultline::server {

// Returns the name of `call` without underscores, so that `to_date` and `toDate` are equivalent.
std::string normalize_function_name(const syntax::Expression& call);

// `expected_type` is the type that the context requires, or null if unknown.
Term compile_call(ExpressionCompiler& compiler, const syntax::Expression& call,
                  const cql::Type* expected_type);
Term compile_cast(Term value, const cql::Type& to);
// `op` is one of + - * / %, on one operand or two.
Term compile_operation(char op, std::vector<Term> operands);

// These return nullopt if `call` names a function of another category.
std::optional<Term> compile_aggregate(ExpressionCompiler& compiler, const syntax::Expression& call);
std::optional<Term> compile_time_function(ExpressionCompiler& compiler,
                                          const syntax::Expression& call);

// Converts a timeuuid, timestamp or date to a timestamp, date or bigint. Returns nullopt for other
// types.
std::optional<Term> compile_time_conversion(Term value, cql::TypeId to);
// Adds `duration` to, or subtracts it from, the timestamp or date `time`.
std::string shift_time(char op, cql::TypeId type, std::string_view time, std::string_view duration);

// Throws `RequestError` unless `call` has `count` arguments.
void require_arguments(const syntax::Expression& call, std::size_t count);

}  // namespace faultline::server
