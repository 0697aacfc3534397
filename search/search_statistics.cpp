#include "search/search_statistics.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"

namespace faultline {
namespace {

// Witnesses refer to the operations of one run, so only the counts are accumulated.
void add_anomaly(std::vector<Anomaly>& sum, const Anomaly& anomaly) {
  auto existing = std::ranges::find_if(sum, [&](const Anomaly& other) {
    return other.name == anomaly.name && other.cause == anomaly.cause;
  });
  if (existing == sum.end()) {
    existing = sum.insert(
        existing,
        {.name = anomaly.name, .allowed = true, .cause = anomaly.cause, .remedy = anomaly.remedy});
  }
  existing->count += anomaly.count;
}

void add_guarantee(std::vector<Guarantee>& sum, const Guarantee& guarantee) {
  const auto existing = std::ranges::find(sum, guarantee.anomaly, &Guarantee::anomaly);
  if (existing == sum.end()) {
    sum.push_back(guarantee);
  } else if (existing->status == GuaranteeStatus::not_tested ||
             guarantee.status == GuaranteeStatus::broken_as_allowed) {
    *existing = guarantee;
  }
}

// Each seed draws its own settings, so the sum keeps those that all runs had.
void add_server_info(Result& sum, const Result& run) {
  if (run.server_product.empty()) return;  // its nodes did not start
  if (sum.server_product.empty()) {
    sum.server_product = run.server_product;
    sum.server_version = run.server_version;
    sum.non_stock_settings = run.non_stock_settings;
  }
  std::erase_if(sum.non_stock_settings,
                [&](const auto& setting) { return !contains(run.non_stock_settings, setting); });
}

std::vector<std::string> format_counts(const std::map<std::string, std::uint64_t>& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) {
    if (count > 0) parts.push_back(fmt::format("{} {}", format_thousands(count), name));
  }
  return parts;
}

}  // namespace

void SearchStatistics::add_run(const Result& run, const CoverageCounts& paths) {
  const std::scoped_lock lock(mutex_);
  ++seed_count_;
  sum_.ops = {sum_.ops.ok + run.ops.ok, sum_.ops.fail + run.ops.fail, sum_.ops.info + run.ops.info};
  add_server_info(sum_, run);
  sum_.seconds.check += run.seconds.check;
  for (const auto& [fault, count] : run.faults) sum_.faults[fault] += count;
  for (const auto& [path, count] : paths) paths_[path] += count;
  if (run.verdict == Verdict::invalid) return;
  for (const Anomaly& anomaly : run.anomalies) add_anomaly(sum_.anomalies, anomaly);
  for (const Guarantee& guarantee : run.guarantees) add_guarantee(sum_.guarantees, guarantee);
  if (run.verdict == Verdict::valid) {
    sum_.verdict = Verdict::valid;
    return;
  }
  const std::uint64_t reason_count = ++unknown_[std::string(get_name(run.reason))];
  if (reason_count == 1 && first_unknown_.empty()) first_unknown_ = run.command;
}

std::uint64_t SearchStatistics::get_seed_count() const {
  const std::scoped_lock lock(mutex_);
  return seed_count_;
}

std::string SearchStatistics::format_progress() const {
  const std::scoped_lock lock(mutex_);
  return fmt::format("{}, {}", format_count(seed_count_, "seed"),
                     format_count(sum_.ops.ok + sum_.ops.fail + sum_.ops.info, "operation"));
}

Result SearchStatistics::get_total() const {
  const std::scoped_lock lock(mutex_);
  Result result = sum_;
  std::ranges::sort(result.anomalies, {},
                    [](const Anomaly& anomaly) { return anomaly.name + ':' + anomaly.cause; });
  std::ranges::sort(result.guarantees, {}, &Guarantee::anomaly);
  if (result.verdict == Verdict::unknown)
    result.reason =
        unknown_.empty() ? Reason::no_seed : find_reason(unknown_.begin()->first).value();
  return result;
}

void SearchStatistics::add_coverage_notes(Result& result) const {
  const std::scoped_lock lock(mutex_);
  SearchDetails& details = result.ensure_details<SearchDetails>();
  details.seed_count = seed_count_;
  details.coverage = paths_;
  if (!unknown_.empty()) {
    result.notes.push_back(fmt::format("Some seeds were inconclusive ({}), such as: {}",
                                       join_text(format_counts(unknown_), ", "), first_unknown_));
  }
  if (paths_.empty() || result.verdict == Verdict::invalid) return;
  std::vector<std::string> missed;
  for (const auto& [path, count] : paths_) {
    if (count == 0) missed.push_back(path);
  }
  if (missed.size() == paths_.size()) {
    result.notes.emplace_back("This hunt is weak: it reached none of the nodes' rare paths.");
    return;
  }
  result.notes.push_back("Rare paths reached: " + join_text(format_counts(paths_), ", ") + ".");
  if (!missed.empty()) result.notes.push_back("Never reached: " + join_text(missed, ", ") + ".");
}

}  // namespace faultline
