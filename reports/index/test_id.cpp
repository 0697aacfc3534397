#include "reports/index/test_id.h"

#include <fstream>
#include <vector>

#include <simdjson.h>

#include "history/history_reader.h"
#include "history/result_json.h"

namespace faultline {
namespace {

std::optional<std::string> parse_test_id(simdjson::simdjson_result<simdjson::dom::element> object,
                                         std::string_view name_key) {
  std::string_view name;
  std::string_view command;
  if (object[name_key].get(name) != simdjson::SUCCESS ||
      object["command"].get(command) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  return make_test_id(name, command);
}

// Splits a shell command whose arguments were quoted by `quote_shell_argument`. Keeps the quotes.
std::vector<std::string_view> split_command_line(std::string_view command) {
  std::vector<std::string_view> arguments;
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t index = 0; index < command.size(); ++index) {
    if (command[index] == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && command[index] == '\\') {
      ++index;
    } else if (!is_quoted && command[index] == ' ') {
      arguments.push_back(command.substr(start, index - start));
      start = index + 1;
    }
  }
  arguments.push_back(command.substr(start));
  return arguments;
}

}  // namespace

std::string make_test_id(std::string_view name, std::string_view command) {
  std::string test_id = std::string(name) + '\n';
  const std::vector<std::string_view> arguments = split_command_line(command);
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index] == "--seed") {
      ++index;  // skips the value too
    } else {
      test_id.append(arguments[index]).push_back(' ');
    }
  }
  return test_id;
}

std::optional<std::string> read_result_test_id(const std::filesystem::path& run_directory) {
  simdjson::dom::parser parser;
  const auto result = parser.load(run_directory / "result.json");
  std::int64_t format = 0;
  if (result["format"].get(format) != simdjson::SUCCESS || format > result_format)
    return std::nullopt;
  return parse_test_id(result, "name");
}

std::optional<std::string> read_history_test_id(const std::filesystem::path& run_directory) {
  const std::filesystem::path file = run_directory / "history.jsonl";
  if (!is_native_history(file)) return std::nullopt;
  std::string first_line;
  std::getline(std::ifstream(file), first_line);
  simdjson::dom::parser parser;
  return parse_test_id(parser.parse(first_line)["value"], "workload");
}

}  // namespace faultline
