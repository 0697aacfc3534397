#pragma once

#include <string>
#include <string_view>

namespace faultline::cql {

// The cases of parse_scalar and format_scalar for numbers of any size.
std::string parse_varint(std::string_view text);
std::string format_varint(std::string_view bytes);
std::string parse_decimal(std::string_view text);
std::string format_decimal(std::string_view bytes);

}  // namespace faultline::cql
