#pragma once

#include <string>
#include <string_view>
#include <vector>

// Lexical analysis of a step's `cql`, which may be invalid, or use CQL that only Cassandra has.
namespace faultline::scenario {

// Splits at semicolons outside strings, quoted names, comments and BEGIN ... APPLY BATCH. The
// statements come without their semicolons and the comments between them.
std::vector<std::string> split_statements(std::string_view text);

// Whether it is a write with an IF clause.
bool is_conditional_statement(std::string_view statement);

// Whether it is a command or a prompt of cqlsh, which no server understands.
bool is_cqlsh_input(std::string_view statement);

}  // namespace faultline::scenario
