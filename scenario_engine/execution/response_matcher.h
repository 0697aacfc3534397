#pragma once

#include <optional>
#include <string>

#include "cql/response.h"
#include "scenario_engine/script/script.h"

namespace faultline::scenario {

// Returns the strictest expectation that `response` satisfies.
Expectation make_expectation(const cql::Response& response);

// Returns nullopt if `response` matches `expected`. Otherwise returns a description of the
// mismatch, which is empty if the expected and actual values need no explanation. In expected rows,
// "$i" is replaced by `iteration`.
std::optional<std::string> find_mismatch(const Expectation& expected, const cql::Response& response,
                                         std::int64_t iteration = 1);

// Returns `text` with each `$name` replaced by `value`.
std::string substitute_variable(std::string_view text, std::string_view name,
                                std::string_view value);

}  // namespace faultline::scenario
