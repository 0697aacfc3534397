#include "matrix/recommendation.h"

#include <algorithm>
#include <string>
#include <tuple>

#include <fmt/core.h>

#include "base/text.h"

namespace faultline {
namespace {

using Report = MatrixReport;

constexpr std::size_t max_alternative_count = 3;

// "Losing a node stops nothing; a rack stops 50.0% of writes; a dc stops writes and reads."
std::string format_outage_summary(const Report::LevelStatistics& write,
                                  const Report::LevelStatistics& read) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < write.outages.size(); ++i) {
    const double writes = write.outages[i].unavailable_fraction;
    const double reads = read.outages[i].unavailable_fraction;
    std::vector<std::string> stopped;
    for (const auto& [noun, lost] : {std::pair{"writes", writes}, {"reads", reads}}) {
      if (lost > 0)
        stopped.push_back(lost == 1 ? noun : fmt::format("{} of {}", format_percent(lost), noun));
    }
    parts.push_back(fmt::format("a {} stops {}", write.outages[i].scope,
                                stopped.empty() ? "nothing" : join_text(stopped, " and ")));
  }
  return fmt::format("Losing {}.", join_text(parts, "; "));
}

// A candidate with the criteria that are derived from its cell.
struct RankedPair : PairCandidate {
  std::size_t unmet_count = 0;
  bool has_overlap = false;
  double availability = 0;
  double outage_loss = 0;  // the sum of the unavailable fractions
  int failing_scope_count = 0;
  int read_reply_count = 0;
};

RankedPair make_ranked_pair(const Report& report, const PairCandidate& candidate) {
  const Report::Cell& cell = report.cells[candidate.cell_index];
  const Report::LevelStatistics& write = report.get_write(cell);
  const Report::LevelStatistics& read = report.get_read(cell);
  RankedPair pair{candidate};
  pair.unmet_count = cell.unmet_requirements.size();
  pair.has_overlap = cell.get_min_overlap() > 0;
  pair.availability = write.availability * read.availability;
  pair.read_reply_count = read.reply_count;
  for (std::size_t scope = 0; scope < write.outages.size(); ++scope) {
    const double loss =
        write.outages[scope].unavailable_fraction + read.outages[scope].unavailable_fraction;
    pair.outage_loss += loss;
    if (loss > 0) ++pair.failing_scope_count;
  }
  return pair;
}

// Removes the best of `pairs` and returns it. Among those within `cost_tolerance` of the cheapest,
// it prefers: no TWO or THREE, smaller outage losses, higher availability, fewer read replies.
RankedPair extract_best_pair(std::vector<RankedPair>& pairs, double cost_tolerance) {
  const double max_cost = std::ranges::min(pairs, {}, &RankedPair::cost).cost * cost_tolerance;
  const auto best = std::ranges::min_element(pairs, {}, [&](const RankedPair& pair) {
    return std::tuple(pair.cost > max_cost, pair.uses_fixed_count_level, pair.outage_loss,
                      -pair.availability, pair.read_reply_count, pair.preference_ranks);
  });
  const RankedPair best_pair = *best;
  pairs.erase(best);
  return best_pair;
}

Report::SelectedPair describe_sufficient_pair(const Report& report, const RankedPair& pair) {
  const Report::Cell& cell = report.cells[pair.cell_index];
  return {pair.cell_index, format_outage_summary(report.get_write(cell), report.get_read(cell))};
}

Report::SelectedPair describe_rejected_pair(const Report& report, const RankedPair& pair) {
  const Report::Cell& cell = report.cells[pair.cell_index];
  return {pair.cell_index, fmt::format("It {}.", join_text(cell.unmet_requirements, ", and "))};
}

}  // namespace

void select_pairs(Report& report, const PairCandidates& candidates) {
  std::vector<RankedPair> sufficient;
  std::vector<RankedPair> rejected;
  for (const PairCandidate& candidate : candidates.pairs) {
    const RankedPair pair = make_ranked_pair(report, candidate);
    std::vector<RankedPair>& group = pair.unmet_count == 0 ? sufficient : rejected;
    group.push_back(pair);
  }

  if (sufficient.empty()) {
    if (rejected.empty()) return;
    // The closest pair gives up availability before safety, and is never merely the cheapest.
    const RankedPair closest = std::ranges::min(rejected, {}, [](const RankedPair& pair) {
      return std::tuple(pair.unmet_count, pair.forbidden_anomaly_count, pair.uses_fixed_count_level,
                        !pair.has_overlap, pair.failing_scope_count, -pair.availability, pair.cost);
    });
    report.closest_rejected_pair = describe_rejected_pair(report, closest);
    return;
  }

  const double tolerance = candidates.cost_tolerance;
  const RankedPair best = extract_best_pair(sufficient, tolerance);
  report.recommendation = describe_sufficient_pair(report, best);
  while (!sufficient.empty() && report.alternatives.size() < max_alternative_count)
    report.alternatives.push_back(
        describe_sufficient_pair(report, extract_best_pair(sufficient, tolerance)));

  std::erase_if(rejected,
                [&](const RankedPair& pair) { return pair.cost * tolerance >= best.cost; });
  if (rejected.empty()) return;
  const RankedPair closest = std::ranges::min(rejected, {}, [](const RankedPair& pair) {
    return std::tuple(pair.unmet_count, pair.uses_fixed_count_level, -pair.cost);
  });
  report.closest_rejected_pair = describe_rejected_pair(report, closest);
}

}  // namespace faultline
