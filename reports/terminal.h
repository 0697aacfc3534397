#pragma once

#include <string>

#include "history/result.h"

namespace faultline {

// Returns the summary printed at the end of a run. Control characters in users' text are escaped.
std::string format_terminal_summary(const Result& result);

// `5,812 operations: ...; faults: 3 partition`.
std::string format_operation_counts(const Result& result);

// Returns `passed`, `failed`, `skipped` or `undecided`.
std::string_view get_scenario_status(const Result& result);
// A line for one of a suite's scenarios, and its summary if it has neither passed nor been skipped.
std::string format_suite_entry(const Result& result);

}  // namespace faultline
