#include "reports/run/excerpt.h"

#include <algorithm>

#include <fmt/core.h>

#include "history/items.h"
#include "reports/run/excerpt_selection.h"

namespace faultline {
namespace {

constexpr std::size_t max_operation_count = 15'000;
constexpr std::size_t max_list_length = 60;
constexpr std::size_t max_witness_list_length = 1000;

// Elides the middle of a list that is longer than `max_length` characters.
std::string format_value(std::int64_t value, ItemSpan items, std::size_t max_length) {
  if (items.empty()) return value == no_value ? "" : std::to_string(value);
  std::string text = format_items(items);
  std::erase(text, '"');
  std::ranges::replace(text, ',', ' ');
  if (text.size() <= max_length) return text;
  return fmt::format(
      "{} …{}", text.substr(0, text.rfind(' ', max_length / 2)),
      text.substr(std::min(text.find(' ', text.size() - max_length / 2), text.size() - 1)));
}

ExcerptOperation make_excerpt_operation(const History& history, const Operation& op,
                                        bool is_unabridged) {
  const std::size_t max_length = is_unabridged ? max_witness_list_length : max_list_length;
  const bool has_found_value = op.is_read() || op.function == OperationFunction::cas;
  ExcerptOperation row{.index = op.index,
                       .begin = to_micros(op.invocation_time),
                       .process = std::to_string(op.process),
                       .node = format_node_name(op.node),
                       .function = std::string(get_name(op.function)),
                       .key = format_key(op.key),
                       .argument = format_value(has_found_value ? no_value : op.value,
                                                history.get_arguments(op), max_length),
                       .result = format_value(has_found_value ? op.value : no_value,
                                              history.get_results(op), max_length),
                       .level = get_name(is_serial(op.serial) ? op.serial : op.level),
                       .outcome = get_name(op.outcome),
                       .error = history.get_error(op),
                       .is_final = op.is_final};
  if (op.is_read() && op.is_ok() && row.result.empty()) row.result = "nothing";
  if (op.completion_time != Time::max()) row.end = to_micros(op.completion_time);
  if (op.timestamp != no_value) row.timestamp = op.timestamp;
  return row;
}

}  // namespace

HistoryExcerpt make_excerpt(const History& history, const Result& result) {
  HistoryExcerpt excerpt{.total_count = history.operations.size()};
  for (const auto& [index, is_witness_operation] :
       select_excerpt_indexes(history.operations, result, max_operation_count)) {
    excerpt.operations.push_back(
        make_excerpt_operation(history, history.operations[index], is_witness_operation));
  }
  return excerpt;
}

}  // namespace faultline
