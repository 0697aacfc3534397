#include "reports/index/listing.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <simdjson.h>

#include "history/result_json.h"
#include "reports/index/test_id.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_run_count = 300;
constexpr std::size_t min_runs_per_name = 2;

// Skips symbolic links, such as `latest`.
std::vector<std::string> list_subdirectories(const fs::path& parent) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_symlink(ignored) && entry->is_directory(ignored))
      names.push_back(entry->path().filename());
  }
  return names;
}

std::string get_string_field(simdjson::dom::element object, std::string_view key) {
  std::string_view text;
  return object[key].get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

// Returns false if `file` is unreadable or has a newer format. Uses simdjson because every run
// reads hundreds of results.
bool read_result(simdjson::dom::parser& parser, const fs::path& file, ListedRun& run) {
  simdjson::dom::element result;
  simdjson::dom::array anomalies;
  std::int64_t format = 0;
  if (parser.load(file).get(result) != simdjson::SUCCESS ||
      result["format"].get(format) != simdjson::SUCCESS || format > result_format ||
      result["anomalies"].get(anomalies) != simdjson::SUCCESS) {
    return false;
  }
  run.verdict = get_string_field(result, "verdict");
  run.reason = get_string_field(result, "reason");
  run.command = get_string_field(result, "command");
  run.summary = get_string_field(result, "summary");
  if (run.summary.empty()) run.summary = get_string_field(result, "name");
  run.test_id = make_test_id(get_string_field(result, "name"), run.command);
  for (const simdjson::dom::element anomaly : anomalies) {
    ListedRun::ListedAnomaly finding{get_string_field(anomaly, "name")};
    const std::string cause = get_string_field(anomaly, "cause");
    if (!cause.empty()) finding.name += fmt::format(" ({})", cause);
    if (anomaly["allowed"].get(finding.allowed) == simdjson::SUCCESS)
      run.findings.push_back(finding);
  }
  return true;
}

}  // namespace

RunListing list_runs(const fs::path& store) {
  std::vector<std::pair<std::string, std::string>> directories;  // time and name
  for (const std::string& name : list_subdirectories(store)) {
    for (std::string& time : list_subdirectories(store / name))
      directories.emplace_back(std::move(time), name);
  }
  std::ranges::sort(directories, std::greater());

  RunListing listing;
  simdjson::dom::parser parser;
  std::map<std::string_view, std::size_t> listed_counts;
  for (const auto& [time, name] : directories) {
    if (listing.runs.size() >= max_run_count && listed_counts[name] >= min_runs_per_name) {
      ++listing.omitted_count;
      continue;
    }
    ListedRun run{.directory = fmt::format("{}/{}", name, time), .time = time};
    if (!read_result(parser, store / run.directory / "result.json", run)) continue;
    listing.runs.push_back(std::move(run));
    ++listed_counts[name];
  }
  return listing;
}

}  // namespace faultline
