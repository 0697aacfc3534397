#include "checker/models/model.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/stopwatch.h"
#include "base/text.h"
#include "checker/outcome_counts.h"
#include "history/operation.h"

namespace faultline::models {
namespace {

using jepsen::Operation;

WitnessOperation make_witness_op(const Operation& operation, const jepsen::ValueStore& values) {
  const auto to_optional_time = [](std::int64_t nanoseconds) {
    return nanoseconds == Operation::absent ? std::nullopt : std::optional(Time(nanoseconds));
  };
  std::string text(operation.f.is_nil() ? "txn" : values.get_text(operation.f));
  if (!operation.key.is_nil()) text += " " + values.format_abbreviated(operation.key);
  text += " " + values.format_abbreviated(operation.result.is_nil() ? operation.argument
                                                                    : operation.result);
  return {.process = values.format_abbreviated(operation.process),
          .outcome = std::string(get_name(operation.outcome)),
          .text = std::move(text),
          .begin = static_cast<std::uint64_t>(operation.begin),
          .end = operation.end == Operation::absent ? std::nullopt
                                                    : std::optional<std::uint64_t>(operation.end),
          .begin_time = to_optional_time(operation.begin_time),
          .end_time = to_optional_time(operation.end_time)};
}

// Converts indexes into `history.operations` to the file's operation indexes and line numbers.
void add_source_locations(Witness& witness, const jepsen::History& history) {
  for (std::uint64_t& op : witness.ops) {
    const Operation& operation = history.operations[op];
    op = operation.index;
    witness.lines.push_back(operation.line);
    witness.details.push_back(make_witness_op(operation, history.values));
  }
  for (WitnessEdge& edge : witness.edges) {
    edge.from = history.operations[edge.from].index;
    edge.to = history.operations[edge.to].index;
  }
}

void add_open_operations_note(const jepsen::History& history, Result& result) {
  const auto is_open = [](const Operation& operation) {
    return operation.end == Operation::absent;
  };
  const std::size_t open_count = std::ranges::count_if(history.operations, is_open);
  if (open_count == 0) return;
  const auto last = std::find_if(history.operations.rbegin(), history.operations.rend(), is_open);
  result.notes.push_back(fmt::format(
      "The history ends with {} open, the last invoked on line {}, so the file may be truncated. "
      "An open operation is treated as timed out.",
      format_count(open_count, "operation"), last->line));
}

Guarantee make_model_guarantee(const Model& model, const CheckResult& result) {
  Guarantee guarantee{.anomaly = std::string(model.name),
                      .description = std::string(model.guarantee),
                      .status = GuaranteeStatus::held};
  if (result.verdict == Verdict::invalid) {
    guarantee.status = GuaranteeStatus::broken;
  } else if (result.verdict == Verdict::unknown) {
    guarantee.status = GuaranteeStatus::not_tested;
    guarantee.note = get_name(result.reason);
  } else if (!result.anomalies.empty()) {
    guarantee.status = GuaranteeStatus::broken_as_allowed;
  }
  return guarantee;
}

}  // namespace

std::span<const Model> get_models() {
  constexpr std::string_view register_flags = "initial nil-matches-any keyed";
  constexpr std::string_view set_guarantee =
      "every acknowledged add stays, and nothing else appears";
  static constexpr std::array models{
      Model{"register", "reads and writes are linearizable", register_flags, prepare_register},
      Model{"cas-register", "reads, writes and compare-and-sets are linearizable", register_flags,
            prepare_register},
      Model{"mutex", "one client at a time holds the lock", "keyed", prepare_mutex},
      Model{"kv", "gets, puts and appends of strings are linearizable", register_flags, prepare_kv},
      Model{"set", set_guarantee, "keyed", prepare_set},
      Model{"set-full", set_guarantee, "keyed", prepare_set_full},
      Model{"counter", "each read lies within what the adds permit", "initial keyed",
            prepare_counter},
      Model{"bank", "transfers keep the total, and overdraw no account",
            "initial negative-balances keyed", prepare_bank},
      Model{"list-append", "transactions over lists are isolated", "isolation",
            prepare_list_append},
      Model{"rw-register", "transactions over registers are isolated", "isolation initial",
            prepare_rw_register},
  };
  return models;
}

Result check_history(jepsen::History& history, const Model& model, const ModelOptions& options,
                     const ForbiddenAnomalies& forbidden, const Budget& budget) {
  const Stopwatch parse_stopwatch;
  const PreparedCheck check = model.prepare(history, options);
  const double parse_seconds = parse_stopwatch.get_elapsed_seconds();
  const Stopwatch check_stopwatch;
  AnomalyCollector collector(forbidden);
  for (const std::string& note : history.notes) collector.add_note(note);
  check(budget, collector);

  Result result{collector.take_result()};
  result.name = history.file;
  result.seconds = {.parse = parse_seconds, .check = check_stopwatch.get_elapsed_seconds()};
  result.ops = count_outcomes(history.operations);
  if (result.ops.ok == 0) {
    result.notes.clear();
    mark_inconclusive(result, Reason::nothing_checked,
                      history.operations.empty()
                          ? "The history has no client operations, so nothing was checked."
                          : "No operation succeeded, so nothing was checked.");
  }
  add_open_operations_note(history, result);
  const bool has_isolation_level = model.flags.starts_with("isolation");
  result.summary =
      fmt::format("{} as {}{}", history.file, model.name,
                  has_isolation_level ? fmt::format(", {}", options.isolation.name) : "");
  for (Anomaly& anomaly : result.anomalies) {
    for (Witness& witness : anomaly.witnesses) add_source_locations(witness, history);
  }
  result.guarantees = {make_model_guarantee(model, result)};
  return result;
}

}  // namespace faultline::models
