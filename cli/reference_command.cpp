#include "cli/reference_command.h"

#include <array>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reference/completion.h"
#include "cli/reference/manual.h"

namespace faultline {
namespace {

struct ReferenceFormat {
  std::string_view name;
  std::string (*render)(std::span<const Command> commands);
};

constexpr auto formats = std::to_array<ReferenceFormat>({{"markdown", generate_markdown_manual},
                                                         {"man", generate_man_page},
                                                         {"bash", generate_bash_completion},
                                                         {"zsh", generate_zsh_completion},
                                                         {"fish", generate_fish_completion}});

int execute_reference_command(const Arguments& arguments) {
  if (arguments.positional.size() != 1) {
    throw InputError("reference takes one of: " + join_text(get_names(formats), ", "));
  }
  fmt::print("{}",
             find_by_name(formats, "format", arguments.positional.front()).render(get_commands()));
  return 0;
}

}  // namespace

Command make_reference_command() {
  return {.name = "reference",
          .usage = join_text(get_names(formats), "|"),
          .summary = "Print the manual of all commands, or a shell's completion script",
          .run = execute_reference_command};
}

}  // namespace faultline
