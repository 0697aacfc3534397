#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faultline {

using TableRows = std::vector<std::vector<std::string>>;

// Lines of padded columns for a terminal. `alignment` has `l` or `r` for each column; its last
// letter holds for any further ones.
std::string format_table(const TableRows& rows, std::string_view alignment);

}  // namespace faultline
