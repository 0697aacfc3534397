#pragma once

#include <string>
#include <string_view>

namespace faultline::workload_file {

// Rewrites a user's `statement`, which must parse, as one line without comments. The table becomes
// `copy_name`, each bind marker `?`, and `column.field` becomes `column`. In a SELECT, `*` becomes
// `all_columns`, and `extra_columns` is appended to the selection.
std::string rewrite_for_copy(std::string_view statement, const std::string& copy_name,
                             const std::string& all_columns = "",
                             const std::string& extra_columns = "");

}  // namespace faultline::workload_file
