#include "cluster/existing/templates.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "cluster/existing/shell_scanner.h"
#include "platform/http_client.h"

namespace faultline::existing {
namespace {

// Literal text, or a placeholder.
struct TemplatePart {
  std::string text;  // of a placeholder, the variable's value
  std::string name;  // empty for literal text
};

bool is_defined_somewhere(const std::string& name, const ClusterFile& file) {
  const auto has_variable = [&](const auto& owner) { return owner.second.contains(name); };
  return std::ranges::any_of(file.node_variables, has_variable) ||
         std::ranges::any_of(file.datacenter_variables, has_variable);
}

// A script has braces of its own, as in awk '{print}'.
void check_unknown_variable(const std::string& name, const TemplateVariables& variables,
                            const ClusterFile& file, bool is_script) {
  if (is_defined_somewhere(name, file)) {
    throw InputError(fmt::format("{}: {{{}}} has no value for the node at {} (host ID {})",
                                 file.name, name, variables.at("address"),
                                 variables.at("host_id")));
  }
  std::vector<std::string> known_names;
  for (const auto& [variable, value] : variables) known_names.push_back(variable);
  if (is_script && (name == "print" || !find_nearest_name(name, known_names))) return;
  throw InputError(
      fmt::format("{}: {}", file.name, format_unknown_name_error("variable", name, known_names)));
}

std::vector<TemplatePart> parse_template(const std::string& text,
                                         const TemplateVariables& variables,
                                         const ClusterFile& file, bool is_script) {
  std::vector<TemplatePart> parts(1);
  for (std::size_t index = 0; index < text.size(); ++index) {
    const bool may_open = text[index] == '{' && (index == 0 || text[index - 1] != '$');
    const std::size_t end =
        may_open ? text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", index + 1)
                 : index;
    if (end != std::string::npos && end > index + 1 && text[end] == '}') {
      const std::string name = text.substr(index + 1, end - index - 1);
      if (const auto found = variables.find(name); found != variables.end()) {
        parts.push_back({found->second, name});
        parts.emplace_back();
        index = end;
        continue;
      }
      if (std::isalpha(name[0]) != 0) check_unknown_variable(name, variables, file, is_script);
    }
    parts.back().text += text[index];
  }
  return parts;
}

// Spaces do not count: they can split a value, but never make it code.
bool has_metacharacters(std::string value) {
  std::erase(value, ' ');
  return !value.empty() && quote_shell_argument(value) != value;
}

// Whether `script` pipes text to a shell's standard input, where quoting cannot be tracked.
bool is_piped_into_shell(const std::string& script) {
  const std::vector<std::string> stages = split_text(script, '|');
  for (std::size_t index = 1; index < stages.size(); ++index) {
    std::vector<std::string> arguments = split_text(stages[index], ' ');
    std::erase(arguments, "sudo");
    if (arguments.empty() || contains(arguments, "-c")) continue;
    const std::string program = std::filesystem::path(arguments.front()).filename();
    if (program == "sh" || program == "bash" || program == "dash" || program == "zsh") return true;
  }
  return false;
}

std::string quote_for_nested_shells(ShellScanner& scanner, const TemplatePart& placeholder,
                                    const ClusterFile& file) {
  if (has_metacharacters(placeholder.text) && !scanner.is_quoting_known()) {
    throw InputError(fmt::format(
        "{0}: the value of {{{1}}} has shell metacharacters, and cannot be quoted after a "
        "backslash, << or $', or inside backquotes or $((...)); begin the script with "
        "`value={{{1}}}` and use \"$value\"",
        file.name, placeholder.name));
  }
  return scanner.quote_for_nested_shells(placeholder.text);
}

}  // namespace

std::string expand_script(const std::string& script, const TemplateVariables& variables,
                          const ClusterFile& file) {
  ShellScanner scanner;
  std::string assignments;
  std::string result;
  int variable_count = 0;
  for (const TemplatePart& part : parse_template(script, variables, file, true)) {
    std::string source = part.text;
    std::string scanned = part.text;
    if (!part.name.empty() && quote_shell_argument(part.text) != part.text) {
      scanned = "x";
      if (has_metacharacters(part.text)) {
        if (is_piped_into_shell(script)) {
          throw InputError(fmt::format(
              "{}: the value of {{{}}} has shell metacharacters, and its script pipes text into a "
              "shell; use sh -c",
              file.name, part.name));
        }
        // The shell does not parse the result of an expansion, so even if the scanner has misread
        // the quotes, the value is not executed.
        const std::string variable = fmt::format("faultline_value{}", ++variable_count);
        assignments +=
            fmt::format("{}={}; ", variable,
                        quote_shell_argument(quote_for_nested_shells(scanner, part, file)));
        source = scanner.insert_word(fmt::format("\"${}\"", variable));
      } else if (scanner.is_unquoted()) {
        source = quote_shell_argument(part.text);
      } else {
        source = scanner.quote_for_nested_shells(part.text);
        if (source != part.text) source = scanner.insert_word(quote_shell_argument(source));
      }
    }
    result += source;
    for (const char character : scanned) scanner.append_source(character);
  }
  return assignments + result;
}

std::vector<std::string> expand_arguments(const std::vector<std::string>& arguments,
                                          const TemplateVariables& variables,
                                          const ClusterFile& file) {
  ShellScanner scanner;
  std::vector<std::string> results;
  for (const std::string& argument : arguments) {
    std::string& result = results.emplace_back();
    for (const TemplatePart& part : parse_template(argument, variables, file, false)) {
      const bool needs_quoting = !part.name.empty() && has_metacharacters(part.text);
      const std::string text =
          needs_quoting ? quote_for_nested_shells(scanner, part, file) : part.text;
      result += text;
      for (const char character : text) scanner.append_literal(character);
    }
    scanner.end_argument();
  }
  return results;
}

std::string expand_url(const std::string& url, const TemplateVariables& variables,
                       const ClusterFile& file) {
  std::string result;
  for (const TemplatePart& part : parse_template(url, variables, file, false)) {
    const bool is_ipv6 = !part.name.empty() && std::ranges::count(part.text, ':') > 1 &&
                         part.text.find_first_of("[/") == std::string::npos;
    if (part.name == "dc" || part.name == "rack") {
      result += encode_url_component(part.text);
    } else if (is_ipv6 && result.ends_with("//")) {
      result += '[' + part.text + ']';
    } else {
      result += part.text;
    }
  }
  return result;
}

}  // namespace faultline::existing
