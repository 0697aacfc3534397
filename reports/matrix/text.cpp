#include "base/text.h"

#include <cmath>

#include <fmt/core.h>

#include "base/contains.h"
#include "reports/matrix/report.h"
#include "reports/text_table.h"

namespace faultline {
namespace {

using Report = MatrixReport;

std::string format_outage(const Report::Outage& outage) {
  const std::string predicted = format_percent(1 - outage.unavailable_fraction);
  return outage.success_rate ? fmt::format("{} ({})", predicted,
                                           format_percent(outage.success_rate->get_fraction()))
                             : predicted;
}

void add_level_rows(TableRows& rows, std::string_view operation,
                    const std::vector<Report::LevelStatistics>& levels) {
  for (const Report::LevelStatistics& statistics : levels) {
    if (statistics.is_alias()) continue;
    auto& row = rows.emplace_back(std::vector{
        fmt::format("{} {}", operation, statistics.name),
        fmt::format("{}{}", statistics.reply_count, statistics.crosses_wan ? ", WAN" : ""),
        format_availability(statistics.availability),
        std::to_string(statistics.tolerated_failure_count)});
    for (const Report::Outage& outage : statistics.outages) row.push_back(format_outage(outage));
    row.insert(row.end(), {format_duration(statistics.p50), format_duration(statistics.p99)});
    if (statistics.slow_probability)
      row.push_back(fmt::format("{:.3g}%", 100 * *statistics.slow_probability));
  }
}

std::string format_level_table(const Report& report) {
  TableRows rows{{"Level", "Replies", "Availability", "Tolerates"}};
  for (const Report::Outage& outage : report.writes[0].outages)
    rows[0].push_back(outage.scope + " down");
  rows[0].insert(rows[0].end(), {"p50", "p99"});
  if (report.slow_probability) rows[0].emplace_back("Slow");
  add_level_rows(rows, "write", report.writes);
  add_level_rows(rows, "read", report.reads);
  std::string text = format_table(rows, "lllr");
  text += fmt::format(
      "Availability: with each node down {:g}% of the time. Tolerates: node failures.\n",
      100 * report.down_probability);
  text += "Down: the data that is available in the worst such outage";
  text += report.has_workload_runs() ? ".\n" : " (the measured success rate).\n";
  if (report.slow_probability) {
    text += fmt::format(
        "Slow: the probability of waiting for a slow replica, if {:g}% of replies are slow.\n",
        100 * *report.slow_probability);
  }
  return text;
}

std::string format_max_staleness(const Report::Cell& cell) {
  std::string text = "-";
  for (const Report::StalenessSample& point : cell.staleness) {
    if (point.same_dc.count + point.other_dc.count == 0) continue;
    text = point.delay == 0s ? "0 ms" : format_duration(point.delay);
  }
  return text;
}

std::vector<std::string> make_pair_row(const Report& report, const Report::Cell& cell) {
  std::string overlap = std::to_string(cell.overlap_within_dc);
  if (cell.overlap_across_dcs) overlap += fmt::format(" / {}", *cell.overlap_across_dcs);
  std::vector row{report.get_write(cell).name, report.get_read(cell).name, overlap,
                  format_percent(cell.max_stale_probability)};
  for (const Report::GuaranteeResult& guarantee : cell.guarantees)
    row.push_back(format_guarantee(guarantee));
  if (cell.workload_run) {
    row.push_back(cell.stale_read_cause.empty() ? "-" : cell.stale_read_cause);
    row.push_back(format_percent(cell.workload_run->failed_fraction));
  } else {
    row.push_back(format_max_staleness(cell));
  }
  row.push_back(format_duration(cell.latency));
  row.emplace_back(cell.unmet_requirements.empty() ? "met" : "-");
  return row;
}

std::string format_pair_table(const Report& report) {
  TableRows rows{{"Write", "Read", "Overlap", "Worst"}};
  for (const Report::GuaranteeResult& guarantee : report.cells[0].guarantees)
    rows[0].push_back(guarantee.anomaly);
  if (report.has_workload_runs()) {
    rows[0].insert(rows[0].end(), {"Cause", "Failed"});
  } else {
    rows[0].emplace_back("Stale until");
  }
  rows[0].insert(rows[0].end(), {"Latency", "Requirements"});
  for (const Report::Cell& cell : report.cells) {
    if (report.get_write(cell).is_alias() || report.get_read(cell).is_alias()) continue;
    rows.push_back(make_pair_row(report, cell));
  }
  std::string text = format_table(rows, "llr");
  text += fmt::format(
      "Overlap: the minimum of shared replicas{}. Worst: the maximum probability of a stale "
      "read.\n",
      report.cells[0].overlap_across_dcs ? ", within / across datacenters" : "");
  text += "Rates are from tests that provoke anomalies; \"guaranteed\" is from the model.\n";
  if (!report.has_workload_runs())
    text += "Stale until: the longest delay after a write that gave a stale read without faults.\n";
  return text;
}

std::string format_aliases(const Report& report) {
  std::vector<std::string> aliases;
  for (const auto* levels : {&report.writes, &report.reads}) {
    for (const Report::LevelStatistics& statistics : *levels) {
      const std::string alias = fmt::format("{} = {}", statistics.name, statistics.canonical_name);
      if (statistics.is_alias() && !contains(aliases, alias)) aliases.push_back(alias);
    }
  }
  return aliases.empty()
             ? ""
             : fmt::format("Equivalent on this cluster: {}.\n", join_text(aliases, ", "));
}

std::string format_choice(const Report& report, std::string_view label,
                          const Report::SelectedPair& choice) {
  const Report::Cell& cell = report.cells[choice.cell_index];
  return fmt::format("{}: {} ({})\n  {}\n{}", label, report.format_pair(cell),
                     format_duration(cell.latency), choice.text,
                     choice.command.empty() ? "" : "  " + choice.command + '\n');
}

std::string format_recommendation(const Report& report) {
  std::string text = fmt::format("Requirements: {}\n", report.requirements.empty()
                                                           ? "none specified"
                                                           : join_text(report.requirements, "; "));
  if (report.recommendation) {
    text += format_choice(report, "Recommended", *report.recommendation);
    text += fmt::format("  Flags: {}\n", report.cells[report.recommendation->cell_index].flags);
  } else {
    text += "No pair of levels meets these requirements.\n";
  }
  for (const std::string& line : report.remedies) text += fmt::format("  {}\n", line);
  for (const Report::SelectedPair& choice : report.alternatives)
    text += format_choice(report, "Alternative", choice);
  if (report.closest_rejected_pair) {
    text += format_choice(report, report.recommendation ? "Cheaper, but insufficient" : "Closest",
                          *report.closest_rejected_pair);
  }
  for (const std::string& line : report.contradictions)
    text += fmt::format("FORBIDDEN: {}\n", line);
  if (!report.cleanup_error.empty())
    text += fmt::format("not-recovered: {}\n", report.cleanup_error);
  return text;
}

}  // namespace

std::string MatrixReport::format_pair(const Cell& cell) const {
  return fmt::format("write {}, read {}", get_write(cell).name, get_read(cell).name);
}

std::string format_guarantee(const Report::GuaranteeResult& guarantee) {
  if (guarantee.observed.count > 0)
    return format_percent(guarantee.observed.get_fraction()) +
           (guarantee.guaranteed ? " FORBIDDEN" : "");
  return guarantee.guaranteed ? "guaranteed"
                              : "not seen in " + format_count(guarantee.observed.total, "read");
}

std::string format_availability(double availability) {
  if (availability >= 1) return "1";
  const int nines = static_cast<int>(std::floor(1e-3 - std::log10(1 - availability)));
  std::string text = fmt::format("{:.{}f}", availability, std::min(nines + 2, 14));
  return text.ends_with("900") ? text.substr(0, text.size() - 2) : text;
}

std::string format_matrix_report(const Report& report) {
  std::string text = fmt::format("{}; measured on {} with seed {}\n\n{}{}\n{}\n", report.cluster,
                                 report.target, report.seed, format_level_table(report),
                                 format_aliases(report), format_pair_table(report));
  for (const std::string& note : report.notes) text += fmt::format("Note: {}\n", note);
  return escape_control_characters(
      fmt::format("{}\n{}Report: {}\n", text, format_recommendation(report), report.html_path));
}

}  // namespace faultline
