#include "reports/run/imported_excerpt.h"

#include "reports/run/excerpt_selection.h"

namespace faultline {
namespace {

// Low enough that rendering the report takes no longer than checking the imported file.
constexpr std::size_t max_imported_operation_count = 2'000;

ExcerptOperation make_excerpt_operation(const jepsen::History& history, const jepsen::Operation& op,
                                        bool is_unabridged) {
  const auto format_edn = [&](jepsen::Value value) -> std::string {
    constexpr std::size_t max_length = 1000;
    if (value.is_nil()) return "";
    std::string full_text = is_unabridged ? history.values.format_value(value) : "";
    return is_unabridged && full_text.size() <= max_length
               ? full_text
               : history.values.format_abbreviated(value);
  };
  ExcerptOperation row{.index = op.index,
                       .line = op.line,
                       .begin = op.begin,
                       .process = format_edn(op.process),
                       .function = format_edn(op.f),
                       .key = format_edn(op.key),
                       .argument = format_edn(op.argument),
                       .result = format_edn(op.result),
                       .outcome = get_name(op.outcome),
                       .is_final = op.is_final};
  if (row.function.starts_with(':')) row.function.erase(0, 1);
  if (op.outcome == Outcome::ok && row.result.empty() && row.argument.empty()) row.result = "nil";
  if (row.result == row.argument) row.result.clear();
  if (op.end != jepsen::Operation::absent) row.end = op.end;
  return row;
}

}  // namespace

HistoryExcerpt make_excerpt(const jepsen::History& history, const Result& result) {
  HistoryExcerpt excerpt{.total_count = history.operations.size(), .is_timed = false};
  for (const auto& [index, is_witness_operation] :
       select_excerpt_indexes(history.operations, result, max_imported_operation_count)) {
    excerpt.operations.push_back(
        make_excerpt_operation(history, history.operations[index], is_witness_operation));
  }
  return excerpt;
}

}  // namespace faultline
