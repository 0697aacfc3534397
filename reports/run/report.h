#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "history/history.h"
#include "history/result.h"
#include "history/trace.h"
#include "reports/run/excerpt.h"

namespace faultline {

// What a report shows in addition to the result. Every field is optional.
struct ReportInputs {
  const History* history = nullptr;
  std::optional<HistoryExcerpt> imported;  // in place of `history`
  std::vector<MessageTrace> traces;
  // For a suite: the traces of some of `Result::scenarios`, by index.
  std::map<std::size_t, std::vector<MessageTrace>> scenario_traces;
};

// The text of report.html. Its size is bounded, however long the history.
std::string render_run_report(const Result& result, const ReportInputs& inputs);

}  // namespace faultline
