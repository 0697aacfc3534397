#pragma once

#include <cstdint>
#include <string>

#include "history/result.h"

namespace faultline {

// A result as gauges in Prometheus's text format. `end_time` is in seconds since 1970.
std::string format_prometheus_metrics(const Result& result, std::int64_t end_time);

}  // namespace faultline
