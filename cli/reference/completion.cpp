#include "cli/reference/completion.h"

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"

namespace faultline {
namespace {

// Returns a `case` statement that sets `choices` to the flags of the command in `command_variable`.
std::string format_flag_case_statement(std::span<const Command> commands,
                                       std::string_view command_variable) {
  std::string text = fmt::format("  case {} in\n", command_variable);
  for (const Command& command : commands) {
    std::string flags = "--help";
    for (const FlagDefinition& flag : command.flags) flags += " --" + flag.name;
    text += fmt::format("    {}) choices=({}) ;;\n", command.name, flags);
  }
  return text + "  esac\n";
}

}  // namespace

std::string generate_bash_completion(std::span<const Command> commands) {
  return fmt::format(
      "_faultline() {{\n"
      "  local word=${{COMP_WORDS[COMP_CWORD]}} choices=()\n"
      "{}"
      "  [[ $word == -* ]] || choices=()\n"
      "  ((COMP_CWORD > 1)) || choices=({})\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"${{choices[*]}}\" -- \"$word\")\n"
      "}}\n"
      "complete -o default -F _faultline faultline\n",
      format_flag_case_statement(commands, "${COMP_WORDS[1]}"),
      join_text(get_names(commands), " "));
}

std::string generate_zsh_completion(std::span<const Command> commands) {
  return fmt::format(
      "#compdef faultline\n"
      "local -a choices\n"
      "if ((CURRENT == 2)); then\n"
      "  compadd {}\n"
      "elif [[ $PREFIX == -* ]]; then\n"
      "{}"
      "  compadd -a choices\n"
      "else\n"
      "  _files\n"
      "fi\n",
      join_text(get_names(commands), " "), format_flag_case_statement(commands, "$words[2]"));
}

std::string generate_fish_completion(std::span<const Command> commands) {
  std::string text;
  for (const Command& command : commands) {
    text += fmt::format("complete -c faultline -n __fish_use_subcommand -f -a {} -d {}\n",
                        command.name, quote_shell_argument(command.summary));
    for (const FlagDefinition& flag : command.flags) {
      text += fmt::format(
          "complete -c faultline -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n", command.name,
          flag.name, flag.value_name.empty() ? "" : " -r", quote_shell_argument(flag.help));
    }
  }
  return text;
}

}  // namespace faultline
