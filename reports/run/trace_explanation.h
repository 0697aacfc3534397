#pragma once

#include <string>
#include <vector>

#include "history/history.h"
#include "history/trace.h"

namespace faultline {

// Explains a witness's `trace` in sentences: which replicas missed each write and why, and which
// responded to each read. States only what the trace contains.
std::vector<std::string> explain_trace(const MessageTrace& trace, const History& history);

}  // namespace faultline
