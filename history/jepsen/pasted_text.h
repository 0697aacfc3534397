#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace faultline::jepsen {

// Text copied from a terminal or a web page has ANSI color sequences or no-break spaces. Returns
// `text` without the former and with spaces for the latter, except inside quoted strings; or
// nullopt if it has neither. Line numbers are unchanged.
std::optional<std::string> normalize_pasted_text(std::string_view text);

}  // namespace faultline::jepsen
