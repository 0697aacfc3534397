#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "cql/type.h"

namespace faultline::server {

// Appends a key whose unsigned byte order equals Cassandra's order for `type`. No key is a prefix
// of another or begins with 0xFF, so keys can be concatenated. `value` must be valid for `type`.
void append_sort_key(std::string& out, const cql::Type& type, std::string_view value,
                     bool descending = false);
std::string make_sort_key(const cql::Type& type, std::string_view value);

std::strong_ordering compare_values(const cql::Type& type, std::string_view left,
                                    std::string_view right);

}  // namespace faultline::server
