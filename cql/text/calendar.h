#pragma once

#include <string>
#include <string_view>

namespace faultline::cql {

// The cases of parse_scalar and format_scalar for dates and times.
std::string parse_timestamp(std::string_view text);
std::string format_timestamp(std::string_view bytes);
std::string parse_date(std::string_view text);
std::string format_date(std::string_view bytes);
std::string parse_time(std::string_view text);
std::string format_time(std::string_view bytes);

}  // namespace faultline::cql
