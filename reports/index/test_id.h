#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace faultline {

// Identifies a test: equal for two runs whose names and commands differ at most in `--seed`.
std::string make_test_id(std::string_view name, std::string_view command);

// From the result.json in `run_directory`. Nullopt if that is missing or is not a result of ours.
std::optional<std::string> read_result_test_id(const std::filesystem::path& run_directory);

// From the first line of its history.jsonl, which a run that was killed also has.
std::optional<std::string> read_history_test_id(const std::filesystem::path& run_directory);

}  // namespace faultline
