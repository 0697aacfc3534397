#include "base/text.h"

#include <fmt/core.h>

#include "reports/ring/report.h"
#include "reports/text_table.h"

namespace faultline {
namespace {

std::string format_node_table(const RingReport& report) {
  TableRows rows{{"Address", "DC", "Rack", "State", "Tokens", "Owns"}};
  if (report.streaming) rows[0].insert(rows[0].end(), {"Before", "Gains", "Loses"});
  for (const auto& node : report.nodes) {
    auto& row = rows.emplace_back(
        std::vector{node.address, node.dc, node.rack, node.state + (node.up ? "" : ", down"),
                    std::to_string(node.token_count), format_percent(node.ownership)});
    if (!node.change) continue;
    row.insert(row.end(), {format_percent(node.change->owned_before),
                           format_percent(node.change->gains), format_percent(node.change->loses)});
  }
  return format_table(rows, "llllr");
}

std::string format_planned_change(const RingReport& report) {
  std::string text = format_streaming_estimate(*report.streaming) + '\n';
  for (const auto& node : report.nodes) {
    if (node.new_tokens.empty()) continue;
    text += fmt::format("initial_token of {}: {}\n", node.address, join_text(node.new_tokens, ","));
  }
  return text;
}

std::string format_key_table(const RingReport& report) {
  TableRows rows{{"Key", "Token", "Replicas"}};
  for (const auto& key : report.keys) {
    std::vector<std::string> replicas;
    for (const NodeId id : key.replicas) {
      const auto& node = report.nodes[id];
      replicas.push_back(fmt::format("{} ({}/{})", node.address, node.dc, node.rack));
    }
    rows.push_back({key.key, key.token, join_text(replicas, ", ")});
  }
  return format_table(rows, "lrl");
}

std::string format_outage_table(const RingReport& report) {
  TableRows rows{{"Outage"}};
  for (const ConsistencyLevel level : report.levels) rows[0].emplace_back(get_name(level));
  for (const auto& outage : summarize_outages(report)) {
    auto& row = rows.emplace_back(std::vector{outage.name});
    for (const double lost : outage.unavailable_fractions)
      row.push_back(lost == 0 ? "-" : format_percent(lost));
  }
  return fmt::format("Fraction of the data unavailable at each consistency level{}\n{}",
                     report.is_estimated ? " (estimated)" : "", format_table(rows, "lr"));
}

}  // namespace

std::string format_ring_report(const RingReport& report) {
  std::string text = fmt::format("{}\n{}\n\n{}\n", format_ring_summary(report), report.replication,
                                 format_node_table(report));
  if (report.streaming) text += format_planned_change(report) + '\n';
  if (!report.keys.empty()) text += format_key_table(report) + '\n';
  text += format_outage_table(report) + '\n';
  for (const std::string& note : report.notes) text += fmt::format("Note: {}\n", note);
  text += report.findings.empty() ? "No findings.\n"
                                  : format_count(report.findings.size(), "finding") + ":\n";
  for (const auto& finding : report.findings) {
    text += fmt::format("  {}: {}\n    {}\n", finding.name, finding.text, finding.remedy);
  }
  return escape_control_characters(text + fmt::format("Report: {}\n", report.html_path));
}

}  // namespace faultline
