#pragma once

#include <filesystem>
#include <string_view>

#include "history/result.h"
#include "reports/run/report.h"

namespace faultline {

// Whether the STORE/latest link is updated to point to a new run directory.
enum class LatestLink : bool { keep, update };

// STORE/NAME/TIME, the directory of one run. Each method throws HarnessError if it cannot write.
class RunDirectory {
 public:
  // Creates a directory with a unique name.
  RunDirectory(const std::filesystem::path& store, std::string_view name,
               LatestLink latest = LatestLink::update);

  const std::filesystem::path& get_path() const { return path_; }
  std::filesystem::path get_history_path() const { return path_ / "history.jsonl"; }

  // Sets `result.store` and `result.report`. Writes result.json, messages.json if there are
  // traces, report.html, and the store's index.html.
  void save_result(Result& result, const ReportInputs& evidence = {}) const;
  // The same for a suite, whose report also has the messages of the scenarios that failed.
  void save_suite(Result& suite) const;

 private:
  std::filesystem::path path_;
};

// For a rechecked history.jsonl: writes check.html beside it, with the run's stored messages, and
// sets `result.report`. A file with another name gets NAME.html. The run's own files are not
// modified. An unwritable directory adds a note to `result` instead.
void write_check_report(Result& result, const History& history, const std::filesystem::path& file);

// For an imported history: saves `result` in a new directory under STORE/check. An unwritable store
// only adds a note to `result`. STORE/latest is not updated: it may be Jepsen's own link, or the
// path by which the history was specified.
void write_import_report(Result& result, HistoryExcerpt excerpt,
                         const std::filesystem::path& store);

// Regenerates the store's index.html. Throws HarnessError.
void write_index(const std::filesystem::path& store);

// Prints result.json or the terminal summary on stdout, and returns the exit code.
int print_result(const Result& result, bool as_json);

}  // namespace faultline
