#include "daemon/step.h"

#include <array>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "config/toml_file.h"
#include "runtime/wait.h"
#include "scenario_engine/execution/script_interpreter.h"
#include "scenario_engine/script/reader.h"
#include "scenario_engine/script/verbs.h"

namespace faultline {
namespace {

// Whether `step` runs an admin command that applies to one keyspace.
bool needs_keyspace(const scenario::Step& step) {
  using enum AdminOperation;
  const auto* maintenance = scenario::find_operation<MaintenanceOperation>(step);
  return maintenance != nullptr &&
         contains(std::array{flush, compact, cleanup, repair}, maintenance->command);
}

TomlValue parse_argument_value(const std::string& argument) {
  if (argument.starts_with('[') || argument.starts_with('{'))
    return parse_toml("value = " + argument, "do").require_member("value");
  if (argument == "true" || argument == "false") return TomlValue::make_boolean(argument == "true");
  const std::size_t first_digit_index = argument.starts_with('-') ? 1 : 0;
  if (argument.size() > first_digit_index &&
      argument.find_first_not_of("0123456789", first_digit_index) == std::string::npos) {
    return TomlValue::make_integer(parse_integer(argument, INT64_MIN, INT64_MAX));
  }
  if (argument.find(',') == std::string::npos) return TomlValue::make_text(argument);
  std::vector<TomlValue> items;
  for (const std::string& item : split_text(argument, ','))
    items.push_back(TomlValue::make_text(item));
  return TomlValue::make_list(std::move(items));
}

std::vector<std::string> list_user_keyspaces(Target& target) {
  std::vector<std::string> names;
  for (NodeId node = 0; node < target.get_layout().size() && names.empty(); ++node) {
    const auto client = target.make_client(node, {.timeout = 3s});
    const auto response =
        wait_for_callback<cql::Response>(target.get_loop(), [&](const auto& handler) {
          client->send_query("SELECT keyspace_name FROM system_schema.keyspaces",
                             {.level = ConsistencyLevel::one}, handler);
        });
    for (const cql::Value& name : response.cells) names.push_back(*name);
  }
  std::erase_if(names, [](const std::string& name) {
    return name == "system" || name.starts_with("system_");
  });
  return names;
}

// A line for each step that ran, indented under its group.
std::string format_outcomes(std::span<const StepResult> steps) {
  std::vector<std::string> lines;
  for (const StepResult& step : steps) {
    if (step.execution_count > 0)
      lines.push_back(std::string(2 * step.depth, ' ') + step.text + ": " + step.outcome);
  }
  return join_text(lines, "\n");
}

}  // namespace

std::string convert_arguments_to_step(const std::vector<std::string>& arguments) {
  if (arguments.empty())
    throw InputError("expected a verb and its operand, such as `cluster do kill n3`");
  if (arguments[0].find('=') != std::string::npos) {
    const std::string text(trim_whitespace(join_text(arguments, " ")));
    return text.starts_with('{') ? text : "{ " + text + " }";
  }
  const scenario::VerbSyntax& verb = find_by_name(scenario::get_verbs(), "verb", arguments[0]);
  std::vector<TomlValue> operands;
  TomlValue step;
  for (std::size_t index = 1; index < arguments.size(); ++index) {
    const std::size_t equals_index = arguments[index].find('=');
    if (verb.type == scenario::StepType::cql && index == 1) {
      operands.push_back(TomlValue::make_text(arguments[index]));
    } else if (equals_index == std::string::npos) {
      operands.push_back(parse_argument_value(arguments[index]));
    } else {
      step.add_member(arguments[index].substr(0, equals_index),
                      parse_argument_value(arguments[index].substr(equals_index + 1)));
    }
  }
  if (operands.empty() && (verb.name == "heal" || verb.name == "settle"))
    operands.push_back(TomlValue::make_text("all"));
  if (operands.empty()) throw InputError(arguments[0] + " needs an operand");
  step.add_member(verb.name, operands.size() == 1 ? operands[0] : TomlValue::make_list(operands));
  return format_inline_toml(step);
}

scenario::Step parse_step(const std::string& toml, const Layout& layout) {
  return scenario::read_single_step(parse_toml("step = " + toml, "do").require_member("step"),
                                    layout);
}

std::pair<bool, std::string> execute_single_step(scenario::StepExecutor& executor,
                                                 const scenario::Step& step,
                                                 const std::string& keyspace) {
  const bool is_per_keyspace = keyspace.empty() && needs_keyspace(step);
  std::string text = "there is no keyspace yet";
  for (const std::string& name :
       is_per_keyspace ? list_user_keyspaces(executor.get_target()) : std::vector{keyspace}) {
    executor.use_keyspace(name);
    Result result;
    scenario::run_steps(executor, {step}, result);
    text = format_outcomes(result.get_steps());
    if (result.verdict != Verdict::valid) return {false, text};
  }
  return {true, text};
}

}  // namespace faultline
