#pragma once

#include <string>

#include "checker/evidence/clocks.h"
#include "history/history.h"

namespace faultline {

// "the write of 17 (op 118, QUORUM, coordinator n1)". With several datacenters, it includes the
// coordinator's.
std::string format_operation(const History& history, const Operation& op);
// "17", or "nothing".
std::string format_value(std::int64_t value);
// "timestamp 1799143200000123", or "a timestamp from ... to ...".
std::string format_timestamp_bounds(const TimestampBounds& bounds);

}  // namespace faultline
