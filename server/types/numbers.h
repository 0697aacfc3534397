#pragma once

#include <string>
#include <string_view>

#include "cql/type.h"

// Arithmetic on CQL numeric types, with Java semantics. Values must not be empty.
namespace faultline::server {

bool is_number(cql::TypeId type);

// Returns the result type of an arithmetic operation on `left` and `right`.
cql::TypeId get_wider_number_type(cql::TypeId left, cql::TypeId right);

// Converts `value` with CAST semantics. Throws `RequestError`.
std::string convert_number(cql::TypeId from, std::string_view value, cql::TypeId to);

// `op` is one of + - * / %. Throws `RequestError` for an integer division by zero.
std::string evaluate_arithmetic(char op, cql::TypeId type, std::string_view left,
                                std::string_view right);

}  // namespace faultline::server
