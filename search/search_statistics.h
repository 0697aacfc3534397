#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "history/result.h"
#include "runner/cluster_session.h"

namespace faultline {

// Aggregates the results of a hunt's runs. Thread-safe.
class SearchStatistics {
 public:
  // `paths` holds the hit count of each coverage point, if the target reports them.
  void add_run(const Result& run, const CoverageCounts& paths);

  std::uint64_t get_seed_count() const;
  // Returns the status line for the terminal.
  std::string format_progress() const;
  // The result of a hunt that found nothing forbidden.
  Result get_total() const;
  // Adds the seed count and the coverage to `result`.
  void add_coverage_notes(Result& result) const;

 private:
  mutable std::mutex mutex_;
  Result sum_;
  std::uint64_t seed_count_ = 0;
  std::map<std::string, std::uint64_t> unknown_;  // by reason
  std::string first_unknown_;                     // its command
  CoverageCounts paths_;
};

}  // namespace faultline
