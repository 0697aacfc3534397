#pragma once

#include <array>
#include <string_view>

namespace faultline {

// Throws HarnessError if the OpenSSL configuration disables MD5.
std::array<char, 16> compute_md5_digest(std::string_view text);

}  // namespace faultline
