#include "checker/txn/witness_formatter.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"

namespace faultline::txn {
namespace {

std::string capitalize_text(std::string text) {
  return text.replace(0, 1, to_upper(text.substr(0, 1)));
}

}  // namespace

WitnessFormatter::WitnessFormatter(const TransactionHistory& history,
                                   const WitnessFormatOptions& format_options)
    : history_(history), format_options_(format_options) {
  transaction_indexes_.reserve(history.steps.size());
  for (std::uint32_t index = 0; index < history.transactions.size(); ++index) {
    transaction_indexes_.resize(history.transactions[index].end_step, index);
  }
}

std::string WitnessFormatter::format_action(std::uint32_t step, std::uint32_t other) const {
  constexpr std::size_t max_shown_count = 10;
  const MicroOperation& micro_operation = history_.steps[step];
  const auto values = history_.get_values(micro_operation);
  if (micro_operation.is_write) {
    return fmt::format("{} {} to key {}", history_.is_list_append ? "appended" : "wrote",
                       format_value(values[0]), format_value(micro_operation.key));
  }
  std::size_t last = values.size();
  if (other != none && values.size() > max_shown_count) {
    const auto differs =
        std::ranges::mismatch(values, history_.get_values(history_.steps[other])).in1;
    last = std::clamp<std::size_t>(differs - values.begin() + 3, max_shown_count, last);
  }
  std::vector<std::string> parts;
  if (last > max_shown_count) parts.emplace_back("...");
  for (std::size_t index = last - std::min(last, max_shown_count); index < last; ++index) {
    parts.push_back(format_value(values[index]));
  }
  if (last < values.size()) parts.emplace_back("...");
  if (!history_.is_list_append && parts.empty())
    parts.push_back(history_.initial_value ? format_value(*history_.initial_value) : "nil");
  const std::string read_values =
      history_.is_list_append ? "[" + join_text(parts, " ") + "]" : parts[0];
  return fmt::format("read {} from key {}", read_values, format_value(micro_operation.key));
}

std::string WitnessFormatter::format_edge(const DependencyEdge& edge) const {
  const std::string from = format_options_.format_op(edge.from);
  const std::string to = format_options_.format_op(edge.to);
  if (edge.kind == EdgeKind::realtime) return fmt::format("{} ended before {} began", from, to);
  if (edge.kind == EdgeKind::process)
    return fmt::format("one process ran {} and then {}", from, to);
  if (edge.kind == EdgeKind::wr)
    return fmt::format("{}, and {}", format_step(edge.from_step), format_step(edge.to_step));
  return fmt::format(
      "{} before {}{}", format_step(edge.from_step), format_step(edge.to_step),
      edge.timing == OrderingConstraint::none ? "" : " (real time shows which value came first)");
}

Witness WitnessFormatter::make_witness(std::initializer_list<std::uint32_t> steps,
                                       std::string text) const {
  Witness witness{.text = capitalize_text(std::move(text))};
  for (const std::uint32_t step : steps) {
    if (!contains(witness.ops, get_transaction_index(step)))
      witness.ops.push_back(get_transaction_index(step));
  }
  return witness;
}

Witness WitnessFormatter::make_witness(const Cycle& cycle,
                                       const std::vector<std::uint32_t>& evidence_steps) const {
  constexpr std::array kinds{"ww", "wr", "rw", "process", "realtime"};
  constexpr std::size_t max_described_count = 8;
  Witness witness;
  std::vector<std::string> reasons;
  for (const DependencyEdge& edge : cycle) {
    witness.ops.push_back(edge.from);
    witness.edges.push_back(
        {edge.from, edge.to, kinds.at(static_cast<std::size_t>(edge.kind)), format_edge(edge)});
    if (reasons.size() < max_described_count) reasons.push_back(witness.edges.back().text);
  }
  if (cycle.size() > max_described_count)
    reasons.push_back(format_count(cycle.size() - max_described_count, "more step"));
  witness.text = capitalize_text(fmt::format("{}. So {} would have to come before itself.",
                                             join_text(reasons, "; "),
                                             format_options_.format_op(cycle.front().from)));
  std::vector<std::string> evidence;
  for (const std::uint32_t step : evidence_steps) {
    witness.ops.push_back(get_transaction_index(step));
    if (evidence.size() < max_described_count) evidence.push_back(format_step(step));
  }
  if (!evidence.empty())
    witness.text += fmt::format(" Evidence for that order: {}.", join_text(evidence, "; "));
  return witness;
}

Witness WitnessFormatter::make_witness(const std::vector<std::uint32_t>& transactions,
                                       const IsolationLevel& level, bool is_complete) const {
  Witness witness{.ops = {transactions.begin(), transactions.end()}};
  std::vector<std::string> names;
  for (const std::uint32_t transaction : transactions)
    names.push_back(format_options_.format_op(transaction));
  witness.text = fmt::format(
      "No read shows in which order some writes took effect, but every order breaks {}. {}: {}.",
      level.name,
      is_complete ? "These transactions alone show it"
                  : "The longest partial order ends where these wait for each other",
      join_text(names, ", "));
  return witness;
}

}  // namespace faultline::txn
