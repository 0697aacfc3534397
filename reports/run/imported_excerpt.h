#pragma once

#include "history/jepsen/history.h"
#include "reports/run/excerpt.h"

namespace faultline {

// The excerpt's axis counts events, because checkers use the order of the file.
HistoryExcerpt make_excerpt(const jepsen::History& history, const Result& result);

}  // namespace faultline
