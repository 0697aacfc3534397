#include <regex>

#include <catch2/catch.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> list_pages() {
  std::vector<fs::path> page_paths{get_source_directory() / "README.md"};
  for (const auto& file : fs::directory_iterator(get_source_directory() / "docs")) {
    if (file.path().extension() == ".md") page_paths.push_back(file);
  }
  return page_paths;
}

// Returns the faultline commands in the shell blocks of `page`, without comments.
std::vector<std::string> extract_commands(const fs::path& page) {
  std::vector<std::string> commands;
  bool in_shell = false;
  const std::string text = std::regex_replace(read_file(page), std::regex("\\\\\n"), " ");
  for (const std::string& line : split_text(text, '\n')) {
    if (line.starts_with("```")) in_shell = line == "```sh";
    if (in_shell && line.starts_with("faultline ")) {
      commands.emplace_back(trim_whitespace(line.substr(0, line.find(" # "))));
    }
  }
  return commands;
}

// Whether it starts no real node, and names only files that are there.
bool is_self_contained(const std::string& command, const fs::path& directory) {
  if (std::regex_search(command, std::regex("--target|faultline (cluster|node)|[$]"))) return false;
  return std::ranges::none_of(
      split_text(command.substr(0, command.find(" > ")), ' '), [&](const std::string& argument) {
        const bool is_path =
            std::regex_match(argument, std::regex(R"([\w./-]*(/[\w-]*|\.(toml|edn|gz|txt)))"));
        return is_path && !exists(directory / argument);
      });
}

}  // namespace

// Returns flags that make `command` deterministic and short.
std::string get_extra_flags(const std::string& command) {
  if (command.starts_with("faultline hunt")) {
    return command.find("--bug") == std::string::npos ? "--seeds 20" : "";
  }
  const bool takes_seed =
      command.starts_with("faultline run") || command.starts_with("faultline matrix");
  return takes_seed ? "--seed 1" : "";
}

// Whether `command` is an example of an invalid verdict.
bool is_expected_invalid(const std::string& command) {
  return std::regex_search(
      command,
      std::regex(
          "hunt --bug|stale.edn|--forbid lost-write:clock-skew|latest --forbid|uneven-racks"));
}

TEST_CASE("the commands that the docs show run, or at least have only flags that exist") {
  const TestDirectory test_directory;
  for (const char* directory : {"tests", "scenarios", "examples"}) {
    fs::create_directory_symlink(get_source_directory() / directory,
                                 test_directory.get_path() / directory);
  }
  REQUIRE(run_faultline({"run", "--seed", "1"}, test_directory.get_path()).code == 0);
  const fs::path first_run = fs::read_symlink(test_directory.get_path() / "store/latest");

  int executed_count = 0;
  for (const fs::path& page : list_pages()) {
    fs::remove(test_directory.get_path() / "store/latest");
    fs::create_directory_symlink(first_run, test_directory.get_path() / "store/latest");
    for (const std::string& command : extract_commands(page)) {
      const bool is_runnable = is_self_contained(command, test_directory.get_path());
      const std::string extra_flags = is_runnable ? get_extra_flags(command) : "--help";
      const std::string script = "faultline() { \"$0\" \"$@\" " + extra_flags + "; }; " + command;
      const ProcessResult exit =
          TestProcess({"sh", "-c", script, get_faultline_binary()}, test_directory.get_path())
              .wait_for_exit();
      INFO(page << ": " << command << "\n" << exit.err);
      CHECK(exit.code == (is_runnable && is_expected_invalid(command) ? 1 : 0));
      executed_count += is_runnable ? 1 : 0;
    }
  }
  CHECK(executed_count >= 15);
}

TEST_CASE("the docs' links lead to files") {
  const std::regex link(R"(\]\(([^):#]+)[)#])");
  for (const fs::path& page : list_pages()) {
    const std::string text = read_file(page);
    for (std::sregex_iterator found(text.begin(), text.end(), link), end; found != end; ++found) {
      INFO(page << ": " << found->str(1));
      CHECK(exists(page.parent_path() / found->str(1)));
    }
  }
}

TEST_CASE("the reference page is what the program prints") {
  INFO("build/faultline reference markdown > docs/reference.md");
  CHECK((run_faultline({"reference", "markdown"}, get_source_directory()).out ==
         read_file(get_source_directory() / "docs/reference.md")));
}

TEST_CASE("bash completes commands and their flags") {
  const auto get_completions = [](const std::string& command_line) {
    const std::string script = "source <(\"$0\" reference bash); COMP_WORDS=(" + command_line +
                               "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _faultline; "
                               "echo \"${COMPREPLY[@]}\"";
    return TestProcess({"bash", "-c", script, get_faultline_binary()}, get_source_directory())
        .wait_for_exit()
        .out;
  };
  CHECK(get_completions("faultline ch") == "check\n");
  CHECK(get_completions("faultline run --nem") == "--nemesis --nemesis-interval\n");
  CHECK(get_completions("faultline check sto") == "\n");
}

}  // namespace faultline::testing
