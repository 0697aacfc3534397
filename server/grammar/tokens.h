#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cql/lexer.h"

namespace faultline::server {

using cql::Lexeme;
using cql::LexemeKind;

// Tokenizes `statement`. The last lexeme has the kind `end`. Throws `RequestError` for an
// `invalid` lexeme, or for too many.
std::vector<Lexeme> split_lexemes(std::string_view statement);

// Throws a syntax `RequestError` that reports the line and column of `offset`.
[[noreturn]] void throw_syntax_error(std::string_view statement, std::size_t offset,
                                     std::string_view problem);

bool is_reserved(std::string_view word);
// Returns `name` as a CQL identifier, in double quotes if necessary.
std::string quote_identifier(std::string_view name);

}  // namespace faultline::server
