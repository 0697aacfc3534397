#include "cli/reference/manual.h"

#include <fmt/core.h>

#include "checker/anomalies.h"
#include "checker/causes.h"
#include "cli/commands.h"

namespace faultline {
namespace {

std::string escape_characters(std::string_view text, std::string_view special_characters) {
  std::string result;
  for (const char character : text) {
    if (special_characters.find(character) != std::string_view::npos) result += '\\';
    result += character;
  }
  return result;
}

std::string format_flag_usage(const FlagDefinition& flag) {
  return fmt::format("--{}{}{}", flag.name, flag.value_name.empty() ? "" : " ", flag.value_name);
}

std::string format_command_usage(const Command& command) {
  return fmt::format("faultline {} [FLAGS]{}{}", command.name, command.usage.empty() ? "" : " ",
                     command.usage);
}

// Escapes `text` so that roff treats no line as a control line.
std::string escape_roff(std::string_view text) {
  std::string result = "\\&";
  for (const char character : escape_characters(text, "\\-")) {
    result += character;
    if (character == '\n') result += "\\&";
  }
  return result;
}

std::string format_roff_item(std::string_view term, std::string_view description) {
  return fmt::format(".TP\n\\fB{}\\fP\n{}\n", escape_roff(term), escape_roff(description));
}

}  // namespace

std::string generate_markdown_manual(std::span<const Command> commands) {
  const auto escape_cell = [](std::string_view text) { return escape_characters(text, "|*<"); };
  std::string text =
      "# Reference\n\n"
      "`faultline reference markdown` makes this page from the program's own lists.\n";
  for (const Command& command : commands) {
    text += fmt::format("\n## {}\n\n`{}`\n\n{}.\n", command.name, format_command_usage(command),
                        command.summary);
    if (!command.flags.empty()) text += "\n| Flag | Meaning |\n|---|---|\n";
    for (const FlagDefinition& flag : command.flags) {
      text += fmt::format("| `{}` | {} |\n", escape_characters(format_flag_usage(flag), "|"),
                          escape_cell(flag.help));
    }
    if (!command.details.empty()) text += fmt::format("\n```\n{}```\n", command.details);
  }
  text += "\n## Anomalies\n\n| Anomaly | What was seen | The guarantee that it breaks |\n";
  text += "|---|---|---|\n";
  for (const AnomalyKind* kind : anomaly::all) {
    text += fmt::format("| `{}` | {} | {} |\n", kind->name, escape_cell(kind->symptom),
                        escape_cell(kind->guarantee));
  }
  text += "\n## Causes\n\n| Cause | Evidence | Remedy |\n|---|---|---|\n";
  for (const Cause* listed_cause : cause::all) {
    text += fmt::format("| `{}` | {} | {} |\n", listed_cause->name,
                        escape_cell(listed_cause->evidence), escape_cell(listed_cause->remedy));
  }
  return text;
}

std::string generate_man_page(std::span<const Command> commands) {
  std::string text =
      ".TH FAULTLINE 1\n"
      ".SH NAME\n"
      "faultline \\- test Cassandra\\-family stores under faults\n"
      ".SH SYNOPSIS\n"
      ".B faultline\n"
      "COMMAND [FLAGS]\n"
      ".SH COMMANDS\n";
  for (const Command& command : commands) {
    text += fmt::format(".SS {}\n{}.\n", escape_roff(format_command_usage(command)),
                        escape_roff(command.summary));
    for (const FlagDefinition& flag : command.flags)
      text += format_roff_item(format_flag_usage(flag), flag.help);
    if (!command.details.empty())
      text += fmt::format(".PP\n.nf\n{}\n.fi\n", escape_roff(command.details));
  }
  text += ".SH ANOMALIES\n";
  for (const AnomalyKind* kind : anomaly::all) text += format_roff_item(kind->name, kind->symptom);
  text += ".SH CAUSES\n";
  for (const Cause* listed_cause : cause::all) {
    text += format_roff_item(listed_cause->name,
                             fmt::format("{}. {}", listed_cause->evidence, listed_cause->remedy));
  }
  return text + ".SH EXIT STATUS\n" + escape_roff(exit_codes_help) + "\n";
}

}  // namespace faultline
