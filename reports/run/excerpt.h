#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/history.h"
#include "history/result.h"

namespace faultline {

// An operation formatted for display. Fields that the history lacks are empty.
struct ExcerptOperation {
  std::uint64_t index = 0;
  std::uint64_t line = 0;  // in an imported file
  std::int64_t begin = 0;  // on the excerpt's axis
  std::optional<std::int64_t> end;
  std::string process;
  std::string node;
  std::string function;
  std::string key;
  std::string argument;
  std::string result;
  std::string_view level;
  std::string_view outcome;
  std::string_view error;
  std::optional<Timestamp> timestamp;
  bool is_final = false;
};

// The subset of a history that a report includes.
struct HistoryExcerpt {
  std::uint64_t total_count = 0;
  bool is_timed = true;  // the axis is in microseconds, or else counts events
  std::vector<ExcerptOperation> operations;
};

HistoryExcerpt make_excerpt(const History& history, const Result& result);

}  // namespace faultline
