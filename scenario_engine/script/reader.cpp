#include "scenario_engine/script/reader.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "config/toml_file.h"
#include "scenario_engine/script/cql_text.h"
#include "scenario_engine/script/node_state_tracker.h"
#include "scenario_engine/script/toml_conversion.h"
#include "scenario_engine/script/verbs.h"

namespace faultline::scenario {
namespace {

constexpr std::int64_t max_iteration_count = 1'000'000;

// Returns the keys that a step may have besides `verb` itself.
std::vector<std::string> list_option_keys(const VerbSyntax& verb) {
  std::vector<std::string> keys = verb.keys;
  if (verb.type == StepType::fault) keys.emplace_back("fails");
  keys.insert(keys.end(), {"note", "repeat", "eventually"});
  return keys;
}

const VerbSyntax& get_step_syntax(const TomlValue& table) {
  const VerbSyntax* found = nullptr;
  for (const VerbSyntax& verb : get_verbs()) {
    if (table.find(verb.name) == nullptr) continue;
    if (found != nullptr) {
      table.reject_value(fmt::format("expected one verb in a step, got both '{}' and '{}'",
                                     found->name, verb.name));
    }
    found = &verb;
  }
  if (found != nullptr) return *found;
  // A key that is not an option of any verb is probably a misspelled verb.
  for (const TomlValue& member : table.items) {
    const bool is_option = std::ranges::any_of(get_verbs(), [&](const VerbSyntax& verb) {
      return contains(list_option_keys(verb), member.key);
    });
    if (!is_option) {
      table.reject_value(format_unknown_name_error("verb", member.key, get_names(get_verbs())));
    }
  }
  table.reject_value("this step has no verb; the verbs are " +
                     join_text(get_names(get_verbs()), ", "));
}

Expectation read_expectation(const TomlValue& table) {
  Expectation expectation;
  if (const TomlValue* rows = table.find("rows")) {
    expectation.rows.emplace();
    for (const TomlValue* row : rows->get_list()) {
      if (!row->is_table())
        row->reject_value("expected a table of column values, such as { v = 1 }");
      expectation.rows->push_back(*row);
    }
  }
  if (const TomlValue* applied = table.find("applied"))
    expectation.applied = applied->get_boolean();
  if (const TomlValue* error = table.find("error")) {
    if (expectation.rows || expectation.applied) {
      error->reject_value(
          "error cannot be combined with rows or applied; to accept either, use one_of");
    }
    expectation.error = error->parse_with(cql::parse_error_code);
  }
  return expectation;
}

std::vector<Expectation> read_expectations(const TomlValue& table) {
  const Expectation inline_expectation = read_expectation(table);
  const TomlValue* one_of = table.find("one_of");
  if (one_of == nullptr) return {inline_expectation};
  if (inline_expectation.rows || inline_expectation.applied || inline_expectation.error)
    one_of->reject_value("rows, applied and error must be inside one_of");
  std::vector<Expectation> alternatives;
  for (const TomlValue* alternative : one_of->get_list()) {
    alternative->validate_keys({"rows", "applied", "error"});
    alternatives.push_back(read_expectation(*alternative));
  }
  if (alternatives.empty())
    one_of->reject_value("expected at least one outcome, got an empty list");
  return alternatives;
}

AppliedCount read_applied_count(const TomlValue& value) {
  if (!value.is_table()) {
    const std::int64_t count = value.get_integer(0, max_iteration_count);
    return {.min = count, .max = count, .counts_indeterminate = true};
  }
  value.validate_keys({"least", "most"});
  if (value.items.empty()) value.reject_value("expected a count, or bounds such as { most = 1 }");
  AppliedCount count;
  if (const TomlValue* min = value.find("least"))
    count.min = min->get_integer(0, max_iteration_count);
  if (const TomlValue* max = value.find("most"))
    count.max = max->get_integer(count.min, max_iteration_count);
  return count;
}

// Turns a `cql` step with several statements into a group. Each statement gets the step's options,
// and only the last gets its expectations.
void expand_statement_block(const TomlValue& text, Step& step) {
  const std::vector<std::string> statements = split_statements(step.statement.text);
  if (statements.empty()) text.reject_value("the statement is empty");
  const bool expects_syntax_error =
      contains(step.statement.alternatives, cql::ErrorCode::syntax, &Expectation::error);
  for (const std::string& statement : statements) {
    if (expects_syntax_error || !is_cqlsh_input(statement)) continue;
    text.reject_value(
        fmt::format("'{:.40}' is a command or prompt of cqlsh, not CQL; a step sets its "
                    "consistency levels with 'at' and 'serial'",
                    escape_control_characters(statement)));
  }
  if (statements.size() == 1) return;
  Statement options = std::exchange(step.statement, {});
  std::vector<Expectation> expectations =
      std::exchange(options.alternatives, Statement().alternatives);
  for (const std::string& statement : statements) {
    options.text = statement;
    step.steps.push_back({.line = step.line, .statement = options});
  }
  step.steps.back().statement.alternatives = std::move(expectations);
  step.type = StepType::steps;
}

class StepReader {
 public:
  StepReader(const Layout& layout, NodeStateTracker::NodeState initial_state)
      : node_states_(layout, initial_state) {}

  std::vector<Step> read_list(const TomlValue& list) {
    std::vector<Step> steps;
    for (const TomlValue* item : list.get_list()) steps.push_back(read_step(*item));
    if (steps.empty()) list.reject_value("expected at least one step, got an empty list");
    return steps;
  }

  Step read_step(const TomlValue& table) {
    if (table.is_list())
      return {.type = StepType::steps, .line = table.line, .steps = read_list(table)};
    if (!table.is_table()) table.reject_value("expected a step table, such as { cql = \"...\" }");
    const VerbSyntax& verb = get_step_syntax(table);
    std::vector<std::string> keys = list_option_keys(verb);
    keys.emplace_back(verb.name);
    table.validate_keys(keys);

    Step step{.type = verb.type, .line = table.line};
    if (const TomlValue* note = table.find("note")) step.note = note->get_text();
    if (const TomlValue* fails = table.find("fails")) step.expects_failure = fails->get_boolean();
    if (const TomlValue* wait = table.find("wait"))
      step.waits_for_convergence = wait->get_boolean();
    if (const TomlValue* count = table.find("repeat"))
      step.repeat_count = count->get_integer(1, max_iteration_count);
    if (const TomlValue* duration = table.find("eventually"))
      step.retry_timeout = read_non_negative_duration(*duration);

    const NestingContext outer = context_;
    context_.is_repeated |= step.repeat_count > 1 || step.retry_timeout > 0s;
    context_.is_parallel |= step.type == StepType::parallel;
    const TomlValue& operand = table.require_member(verb.name);
    read_details(verb, table, operand, step);
    node_states_.apply_step(step, operand, !context_.is_parallel);
    context_ = outer;
    if (step.type == StepType::cql) expand_statement_block(operand, step);
    return step;
  }

 private:
  struct NestingContext {
    bool is_repeated = false;
    bool is_parallel = false;
  };

  void read_details(const VerbSyntax& verb, const TomlValue& table, const TomlValue& operand,
                    Step& step) {
    switch (step.type) {
      case StepType::cql:
        step.statement = read_statement(table, operand);
        break;
      case StepType::steps:
      case StepType::parallel:
        step.steps = read_list(operand);
        if (const TomlValue* count = table.find("applied"))
          step.applied = read_applied_count(*count);
        break;
      case StepType::sleep:
        step.duration = read_non_negative_duration(operand);
        break;
      case StepType::settle:
        if (!is_all(operand)) operand.reject_value(R"(expected "all")");
        break;
      case StepType::fault:
        step.operation = verb.read_operation({table, operand, node_states_});
        if (context_.is_repeated && find_operation<JoinOperation>(step) != nullptr) {
          operand.reject_value("a node joins once, so this cannot be repeated");
        }
        break;
    }
  }

  Statement read_statement(const TomlValue& table, const TomlValue& text) const {
    Statement statement{.text = text.get_text(), .alternatives = read_expectations(table)};
    if (const TomlValue* via = table.find("via"))
      statement.coordinator = node_states_.resolve_node(*via);
    if (const TomlValue* level = table.find("at"))
      statement.consistency_level = level->parse_with(parse_level);
    if (const TomlValue* level = table.find("serial")) {
      statement.serial_level = level->parse_with(parse_level);
      if (!is_serial(statement.serial_level))
        level->reject_value("expected SERIAL or LOCAL_SERIAL");
    }
    if (const TomlValue* reach = table.find("reach"); reach != nullptr && !is_all(*reach)) {
      statement.reachable_nodes =
          reach->is_list() && reach->items.empty() ? NodeIds() : node_states_.resolve_nodes(*reach);
    }
    if (const TomlValue* size = table.find("page_size")) {
      statement.page_size = static_cast<int>(size->get_integer(1, std::numeric_limits<int>::max()));
    }
    if (const TomlValue* timestamp = table.find("timestamp")) {
      if (timestamp->get_text().find_first_not_of("-0123456789") == std::string::npos) {
        statement.timestamp = timestamp->get_integer(std::numeric_limits<Timestamp>::min() + 1,
                                                     std::numeric_limits<Timestamp>::max());
      } else if (std::isdigit(static_cast<unsigned char>(timestamp->text.back())) != 0) {
        timestamp->reject_value(fmt::format(
            R"(expected an integer of microseconds, or an offset with a unit such as "+10s", got {})",
            escape_control_characters(timestamp->text)));
      } else {
        statement.clock_offset = timestamp->parse_with(parse_duration);
      }
    }
    return statement;
  }

  NodeStateTracker node_states_;
  NestingContext context_;
};

}  // namespace

std::vector<Step> read_steps(const TomlValue& steps, const Layout& layout) {
  return StepReader(layout, NodeStateTracker::NodeState::running).read_list(steps);
}

Step read_single_step(const TomlValue& step, const Layout& layout) {
  return StepReader(layout, NodeStateTracker::NodeState::unknown).read_step(step);
}

Replication read_rf(std::string_view text, const Layout& layout) {
  constexpr std::size_t max_replicas_per_node = 16;
  Layout expanded_layout;
  for (const NodeInfo& node : layout)
    expanded_layout.insert(expanded_layout.end(), max_replicas_per_node, node);
  return parse_rf(text, expanded_layout);
}

}  // namespace faultline::scenario
