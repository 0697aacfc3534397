#include "scenario_engine/script/writer.h"

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "config/toml_file.h"
#include "scenario_engine/script/toml_conversion.h"
#include "scenario_engine/script/verbs.h"

namespace faultline::scenario {
namespace {

constexpr std::size_t max_displayed_row_count = 20;

TomlValue serialize_expectation(const Expectation& expectation) {
  TomlValue table;
  if (expectation.applied)
    table.add_member("applied", TomlValue::make_boolean(*expectation.applied));
  if (expectation.rows) table.add_member("rows", TomlValue::make_list(*expectation.rows));
  if (expectation.error) table.add_member("error", make_text_value(get_name(*expectation.error)));
  return table;
}

TomlValue serialize_applied_count(const AppliedCount& count) {
  if (count.counts_indeterminate) return TomlValue::make_integer(count.min);
  TomlValue table;
  if (count.min > 0 || !count.max) table.add_member("least", TomlValue::make_integer(count.min));
  if (count.max) table.add_member("most", TomlValue::make_integer(*count.max));
  return table;
}

void add_statement(TomlValue& table, const Statement& statement) {
  if (statement.coordinator != 0)
    table.add_member("via", make_text_value(format_node_name(statement.coordinator)));
  if (statement.consistency_level != ConsistencyLevel::quorum)
    table.add_member("at", make_text_value(get_name(statement.consistency_level)));
  if (statement.serial_level != ConsistencyLevel::serial)
    table.add_member("serial", make_text_value(get_name(statement.serial_level)));
  if (statement.reachable_nodes)
    table.add_member("reach", serialize_nodes(*statement.reachable_nodes));
  if (statement.timestamp)
    table.add_member("timestamp", TomlValue::make_integer(*statement.timestamp));
  if (statement.clock_offset)
    table.add_member("timestamp", make_duration_value(*statement.clock_offset));
  if (statement.page_size > 0)
    table.add_member("page_size", TomlValue::make_integer(statement.page_size));
  if (statement.alternatives.size() == 1) {
    for (const TomlValue& part : serialize_expectation(statement.alternatives[0]).items)
      table.add_member(part.key, part);
  } else {
    table.add_member("one_of", make_list_value(statement.alternatives, [](const auto& alternative) {
                       return serialize_expectation(alternative);
                     }));
  }
}

// Returns a table with the verb of `step` first, and then the options that are specific to it.
TomlValue serialize_verb(const Step& step) {
  const VerbSyntax& verb = get_verb(step);
  TomlValue table;
  switch (step.type) {
    case StepType::cql:
      table.add_member(verb.name, make_text_value(step.statement.text));
      add_statement(table, step.statement);
      break;
    case StepType::steps:
    case StepType::parallel:
      table.add_member(verb.name, make_list_value(step.steps, [](const Step& inner) {
                         return to_table(inner);
                       }));
      break;
    case StepType::sleep:
      table.add_member(verb.name, make_duration_value(step.duration));
      break;
    case StepType::settle:
      table.add_member(verb.name, make_text_value("all"));
      break;
    case StepType::fault:
      table = verb.write_operation(step.operation).value();
      if (!step.waits_for_convergence && contains(verb.keys, "wait")) {
        table.add_member("wait", TomlValue::make_boolean(false));
      }
      break;
  }
  return table;
}

// A value without TOML's quotes and brackets: `n1, n2 | n3`.
std::string format_plain_value(const TomlValue& value) {
  if (!value.is_list()) return value.is_table() ? format_inline_toml(value) : value.text;
  std::vector<std::string> parts;
  parts.reserve(value.items.size());
  for (const TomlValue& item : value.items) parts.push_back(format_plain_value(item));
  return join_text(parts, !parts.empty() && value.items[0].is_list() ? " | " : ", ");
}

// Returns text such as `skew n2 by 1s`. For a group, only the verb.
std::string format_verb(const Step& step) {
  if (!step.steps.empty()) return std::string(get_verb(step).name);
  std::vector<std::string> parts;
  for (const TomlValue& member : serialize_verb(step).items) {
    parts.push_back(member.key + " " + format_plain_value(member));
  }
  return join_text(parts, " ");
}

std::string format_statement_options(const Statement& statement) {
  std::string description = fmt::format("via {} at {}", format_node_name(statement.coordinator),
                                        get_name(statement.consistency_level));
  if (statement.serial_level != ConsistencyLevel::serial) description += " and LOCAL_SERIAL";
  if (statement.reachable_nodes) {
    description +=
        ", reaching only " + format_plain_value(serialize_nodes(statement.reachable_nodes->empty()
                                                                    ? NodeIds{statement.coordinator}
                                                                    : *statement.reachable_nodes));
  }
  if (statement.timestamp) description += fmt::format(", with timestamp {}", *statement.timestamp);
  if (statement.clock_offset) {
    description +=
        ", from a client whose clock is off by " + format_duration(*statement.clock_offset);
  }
  if (statement.page_size > 0) description += fmt::format(", in pages of {}", statement.page_size);
  return description;
}

}  // namespace

TomlValue to_table(const Step& step) {
  TomlValue table = serialize_verb(step);
  if (step.applied) table.add_member("applied", serialize_applied_count(*step.applied));
  if (step.expects_failure) table.add_member("fails", TomlValue::make_boolean(true));
  if (step.repeat_count > 1) table.add_member("repeat", TomlValue::make_integer(step.repeat_count));
  if (step.retry_timeout > 0s)
    table.add_member("eventually", make_duration_value(step.retry_timeout));
  if (!step.note.empty()) table.add_member("note", make_text_value(step.note));
  return table;
}

TomlValue to_table(const Script& script) {
  const Script defaults;
  TomlValue table;
  table.add_member("format", TomlValue::make_integer(toml_format_version));
  if (!script.title.empty()) table.add_member("title", make_text_value(script.title));
  if (!script.source.empty()) table.add_member("source", make_text_value(script.source));
  if (script.topology != defaults.topology)
    table.add_member("topology", make_text_value(script.topology));
  if (script.rf != defaults.rf) table.add_member("rf", make_text_value(script.rf));
  if (script.wan_rtt) table.add_member("wan-rtt", make_duration_value(*script.wan_rtt));
  if (!script.settings.empty()) table.add_member("set", serialize_settings(script.settings));
  TomlValue requirements;
  const auto& [versions, features] = script.requirements;
  if (!versions.empty())
    requirements.add_member("versions", simplify_list(make_list_value(versions, make_text_value)));
  if (!features.empty())
    requirements.add_member("features", make_list_value(features, make_text_value));
  if (!requirements.items.empty()) table.add_member("requires", requirements);
  table.add_member("steps",
                   make_list_value(script.steps, [](const Step& step) { return to_table(step); }));
  return table;
}

std::string to_toml(const Script& script) { return format_toml_document(to_table(script)); }

std::string to_text(const Expectation& expectation) {
  std::vector<std::string> parts;
  for (TomlValue& part : serialize_expectation(expectation).items) {
    const std::size_t row_count = part.items.size();
    part.items.resize(std::min(row_count, max_displayed_row_count));
    parts.push_back(part.key + " = " + format_inline_toml(part));
    if (row_count > max_displayed_row_count)
      parts.back() += " and " + format_count(row_count - max_displayed_row_count, "more row");
  }
  return parts.empty() ? "success" : join_text(parts, ", ");
}

StepResult describe_step(const Step& step) {
  StepResult result{.line = step.line, .note = step.note};
  std::vector<std::string> options;
  if (step.type == StepType::cql) {
    result.text = trim_whitespace(step.statement.text);
    options.push_back(format_statement_options(step.statement));
    std::vector<std::string> alternatives;
    for (const Expectation& alternative : step.statement.alternatives)
      alternatives.push_back(to_text(alternative));
    result.expected = join_text(alternatives, ", or ");
  } else {
    result.text = format_verb(step);
    if (step.applied) {
      result.expected = "applied = " + format_inline_toml(serialize_applied_count(*step.applied));
    } else {
      result.expected = step.expects_failure ? "failure" : "success";
    }
  }
  if (step.repeat_count > 1) options.push_back(format_count(step.repeat_count, "time"));
  if (step.retry_timeout > 0s) options.push_back("within " + format_duration(step.retry_timeout));
  result.options = join_text(options, ", ");
  return result;
}

}  // namespace faultline::scenario
