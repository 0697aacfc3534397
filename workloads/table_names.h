#pragma once

#include <string>
#include <vector>

namespace faultline {

// The tables, views, indexes and types that these statements create.
std::vector<std::string> get_created_names(const std::vector<std::string>& schema);

// Prepends `prefix` to each of `names` in `statement`, for use in a shared keyspace.
std::string add_name_prefix(const std::string& statement, const std::vector<std::string>& names,
                            const std::string& prefix);

}  // namespace faultline
