#pragma once

#include <string>
#include <string_view>

namespace faultline::cql {

// The cases of parse_scalar and format_scalar for CQL's `duration`: months, days and nanoseconds.
std::string parse_period(std::string_view text);
std::string format_period(std::string_view bytes);

}  // namespace faultline::cql
