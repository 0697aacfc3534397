#pragma once

#include <string>

#include "history/result.h"

namespace faultline {

constexpr int result_format = 1;

// Returns the contents of result.json.
std::string to_json(const Result& result);

}  // namespace faultline
