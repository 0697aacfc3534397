#include "runner/artifacts/pruning.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <set>

#include "reports/index/test_id.h"
#include "runner/artifacts/run_directory.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

bool has_run_directory_name(const fs::path& path) {
  std::string pattern = path.filename();
  std::ranges::replace_if(
      pattern, [](unsigned char character) { return std::isdigit(character) != 0; }, '0');
  return pattern == "00000000T000000.000";
}

// Identifies the test of a finished run, by its result and by its history if it has one.
struct TestIds {
  std::optional<std::string> from_result;
  std::optional<std::string> from_history;
};

bool is_run_of_test(const fs::directory_entry& entry, const TestIds& test) {
  if (!has_run_directory_name(entry) || entry.is_symlink() || !entry.is_directory()) return false;
  if (exists(entry.path() / "result.json"))
    return test.from_result && read_result_test_id(entry) == test.from_result;
  return test.from_history && read_history_test_id(entry) == test.from_history;
}

// A run that was killed has no result either, but has stopped writing.
bool may_be_running(const fs::path& run_directory) {
  std::error_code error;  // set if a concurrent run has just removed the directory
  const auto modified = last_write_time(run_directory / "history.jsonl", error);
  return !exists(run_directory / "result.json") &&
         (error || fs::file_time_type::clock::now() - modified < 1h);
}

// `current_runs` are sibling directories of one test. They stay, and each counts towards
// `keep_count`.
void prune_test(const std::set<fs::path>& current_runs, std::size_t keep_count) {
  const fs::path& current = *current_runs.begin();
  const TestIds test{read_result_test_id(current), read_history_test_id(current)};
  std::set<fs::path, std::greater<>> other_runs;
  for (const fs::directory_entry& entry : fs::directory_iterator(current.parent_path())) {
    if (!current_runs.contains(entry) && is_run_of_test(entry, test)) other_runs.insert(entry);
  }
  std::size_t run_count = current_runs.size();
  for (const fs::path& run : other_runs) {
    ++run_count;
    if (run_count > keep_count && !may_be_running(run)) remove_all(run);
  }
}

}  // namespace

void prune_old_runs(const Result& result, std::size_t keep_count) {
  if (result.store.empty()) return;
  // A suite may run one scenario several times.
  std::map<std::optional<std::string>, std::set<fs::path>> runs_by_test;
  runs_by_test[read_result_test_id(result.store)].insert(result.store);
  for (const Result& scenario : result.get_scenarios()) {
    if (!scenario.store.empty())
      runs_by_test[read_result_test_id(scenario.store)].insert(scenario.store);
  }
  for (const auto& [test_id, runs] : runs_by_test) {
    if (test_id) prune_test(runs, keep_count * runs.size());
  }
  write_index(fs::path(result.store).parent_path().parent_path());
}

}  // namespace faultline
