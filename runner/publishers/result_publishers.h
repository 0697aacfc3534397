#pragma once

#include <functional>
#include <vector>

#include "base/errors.h"
#include "config/arguments.h"
#include "history/result.h"

namespace faultline {

// `--junit`, `--summary`, `--prometheus`, `--webhook`, `--notify-on` and `--keep`.
const std::vector<FlagDefinition>& get_publisher_flags();

// Validates those flags, calls `run`, and publishes its result. If `run` throws, a result with the
// error is published and the exception is rethrown. A publishing failure is printed to stderr, and
// throws HarnessError only if the verdict is valid, because exit code 255 would hide other
// verdicts.
Result run_and_publish_result(const Arguments& arguments, const std::function<Result()>& run);

// Publishes `usage_error` as a result, to each output whose flag is valid.
void publish_usage_error(const Arguments& arguments, const InputError& usage_error);

}  // namespace faultline
