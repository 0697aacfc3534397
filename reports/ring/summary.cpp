#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "reports/ring/report.h"

namespace faultline {
namespace {

using Outage = RingReport::Outage;

std::string format_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, units.at(unit));
}

Outage merge_worst_case(const std::vector<Outage>& outages, std::string name) {
  Outage worst = outages.front();
  worst.name = std::move(name);
  for (const Outage& outage : outages) {
    for (std::size_t i = 0; i < worst.unavailable_fractions.size(); ++i) {
      worst.unavailable_fractions[i] =
          std::max(worst.unavailable_fractions[i], outage.unavailable_fractions[i]);
    }
  }
  return worst;
}

}  // namespace

std::string format_ring_summary(const RingReport& report) {
  std::set<std::string_view> dcs;
  std::size_t node_count = 0;
  for (const auto& node : report.nodes) {
    if (node.state == "removed") continue;
    dcs.insert(node.dc);
    ++node_count;
  }
  return fmt::format(
      "{} in {}, {}{}{}", format_count(node_count, "node"), format_count(dcs.size(), "datacenter"),
      format_count(report.range_count, "token"),
      report.is_estimated ? "" : fmt::format(" of the {} partitioner", report.partitioner),
      report.streaming ? ", after the planned change" : "");
}

std::string format_streaming_estimate(const RingReport::StreamingEstimate& streaming) {
  return fmt::format("The change streams {} of one replica of the data{}.",
                     format_percent(streaming.replica_fraction),
                     streaming.bytes > 0
                         ? fmt::format(": about {} if the nodes' load is all of this keyspace",
                                       format_bytes(streaming.bytes))
                         : "");
}

std::vector<Outage> summarize_outages(const RingReport& report) {
  constexpr std::size_t max_listed_rack_count = 6;
  const auto filter_outages = [&](std::string_view scope, std::string_view dc) {
    std::vector<Outage> found;
    for (const Outage& outage : report.outages) {
      if (outage.scope == scope && outage.dc == dc) found.push_back(outage);
    }
    return found;
  };
  std::vector<Outage> summary = filter_outages("now", "");
  for (const Outage& dc_outage : report.outages) {
    if (dc_outage.scope != "dc") continue;
    summary.push_back(
        merge_worst_case(filter_outages("node", dc_outage.dc), "worst node of " + dc_outage.dc));
    const std::vector<Outage> racks = filter_outages("rack", dc_outage.dc);
    if (racks.size() > max_listed_rack_count) {
      summary.push_back(merge_worst_case(racks, "worst rack of " + dc_outage.dc));
    } else {
      for (const Outage& rack : racks) {
        summary.push_back(
            merge_worst_case({rack}, fmt::format("rack {} of {}", rack.name, dc_outage.dc)));
      }
    }
    summary.push_back(merge_worst_case({dc_outage}, "all of " + dc_outage.dc));
  }
  return summary;
}

}  // namespace faultline
