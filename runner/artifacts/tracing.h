#pragma once

#include <vector>

#include "history/history.h"
#include "history/result.h"
#include "history/trace.h"
#include "runner/artifacts/message_spool.h"

namespace faultline {

// Both return no traces if `spool` lost messages, which would appear never to have been sent.

// A trace for each distinct witness of the result.
std::vector<MessageTrace> trace_witnesses(const Result& result, const History& history,
                                          MessageSpool& spool);

// A trace for each step of a scenario during which nodes exchanged anything but gossip.
std::vector<MessageTrace> trace_steps(const Result& result, MessageSpool& spool);

}  // namespace faultline
