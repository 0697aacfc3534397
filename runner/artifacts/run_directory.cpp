#include "runner/artifacts/run_directory.h"

#include <algorithm>
#include <cctype>
#include <chrono>

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/progress.h"
#include "history/result_json.h"
#include "reports/html/page.h"
#include "reports/index/index.h"
#include "reports/terminal.h"
#include "runtime/real/file_descriptor.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view traces_file = "messages.json";

// A name from a user's file must stay one path component, and differ from the `latest` link.
// Non-ASCII characters are kept.
std::string sanitize_directory_name(std::string_view name) {
  std::string safe(name);
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '_'; }, '-');
  return safe.empty() || safe == "latest" ? safe + "-test" : safe;
}

fs::path create_timestamped_directory(const fs::path& parent) {
  fs::create_directories(parent);
  for (auto time = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());;
       time += 1ms) {
    fs::path directory =
        parent / fmt::format("{:%Y%m%dT%H%M%S}.{:03}",
                             fmt::gmtime(std::chrono::system_clock::to_time_t(time)),
                             time.time_since_epoch().count() % 1000);
    if (fs::create_directory(directory)) return directory;
  }
}

void record_report_failure(Result& result, const HarnessError& error) {
  result.report.clear();
  result.notes.push_back(fmt::format("The report was not written: {}.", error.what()));
}

// The verdict does not depend on traces, so a corrupt file only adds a note to `result`.
std::vector<MessageTrace> read_stored_traces(const fs::path& directory, Result& result) {
  const fs::path file = directory / traces_file;
  try {
    if (exists(file)) return parse_traces(strip_bom(read_file(file)));
  } catch (const InputError& error) {
    result.notes.push_back(
        fmt::format("The report shows no messages from {}: {}", file.string(), error.what()));
  }
  return {};
}

}  // namespace

// Locks the store, so that the last of several concurrent runs writes a complete index.
void write_index(const fs::path& store) {
  const FileDescriptor lock(open((store / ".").c_str(), O_RDONLY | O_CLOEXEC));
  flock(lock.get_number(), LOCK_EX);
  const fs::path index = store / "index.html";
  // The store may be a directory with the user's own files.
  if (is_regular_file(index) && !is_generated_page(read_file(index))) return;
  write_file(index, render_index(store));
}

RunDirectory::RunDirectory(const fs::path& store, std::string_view name, LatestLink latest) {
  try {
    path_ = create_timestamped_directory(store / sanitize_directory_name(name));
    if (latest == LatestLink::keep) return;
    // The link is created in the new directory and renamed, which is atomic for concurrent runs.
    fs::create_directory_symlink(sanitize_directory_name(name) / path_.filename(),
                                 path_ / "latest");
    fs::rename(path_ / "latest", store / "latest");
  } catch (const fs::filesystem_error& error) {
    throw HarnessError(fmt::format("cannot create a run directory in {}: {}", store.string(),
                                   error.code().message()));
  }
}

void RunDirectory::save_result(Result& result, const ReportInputs& evidence) const {
  result.store = path_.string();
  result.report = path_ / "report.html";
  write_file(path_ / "result.json", to_json(result));
  if (!evidence.traces.empty()) write_file(path_ / traces_file, to_json(evidence.traces));
  write_file(result.report, render_run_report(result, evidence));
  write_index(path_.parent_path().parent_path());
}

void RunDirectory::save_suite(Result& suite) const {
  constexpr std::size_t max_message_count = 20'000;
  ReportInputs evidence;
  std::size_t message_count = 0;
  for (std::size_t index = 0;
       index < suite.get_scenarios().size() && message_count < max_message_count; ++index) {
    const Result& scenario = suite.get_scenarios()[index];
    if (scenario.verdict != Verdict::invalid || scenario.get_steps().empty()) continue;
    evidence.scenario_traces[index] = read_stored_traces(scenario.store, suite);
    for (const MessageTrace& trace : evidence.scenario_traces[index])
      message_count += trace.messages.size();
  }
  save_result(suite, evidence);
}

void write_check_report(Result& result, const History& history, const fs::path& file) {
  const bool is_in_run_directory = file.filename() == "history.jsonl";
  ReportInputs evidence{.history = &history};
  if (is_in_run_directory) evidence.traces = read_stored_traces(file.parent_path(), result);
  result.report =
      is_in_run_directory ? (file.parent_path() / "check.html").string() : file.string() + ".html";
  try {
    write_file(result.report, render_run_report(result, evidence));
  } catch (const HarnessError& error) {
    record_report_failure(result, error);
  }
}

void write_import_report(Result& result, HistoryExcerpt excerpt, const fs::path& store) {
  try {
    RunDirectory(store, "check", LatestLink::keep)
        .save_result(result, {.imported = std::move(excerpt)});
  } catch (const HarnessError& error) {
    record_report_failure(result, error);
  }
}

int print_result(const Result& result, bool as_json) {
  show_progress("");
  fmt::print("{}", as_json ? to_json(result) : format_terminal_summary(result));
  return get_exit_code(result.verdict);
}

}  // namespace faultline
