#pragma once

#include <string_view>

namespace faultline::cql {

// Whether a write that fails with Unavailable may still have been applied. If so, its outcome is
// `info`. `product` and `version` are as in TestMetadata::server_product and server_version.
bool may_apply_unavailable_write(std::string_view product, std::string_view version,
                                 bool is_counter_update);

}  // namespace faultline::cql
