#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace faultline {

// The fields of one run's result.json that the index shows.
struct ListedRun {
  struct ListedAnomaly {
    std::string name;  // `stale-read (local-levels)`
    bool allowed = false;
    bool operator==(const ListedAnomaly&) const = default;
  };

  std::string directory;  // NAME/TIME
  std::string time;
  std::string test_id;  // the same for runs that differ only in their seed
  std::string verdict;
  std::string reason;
  std::string summary;
  std::string command;
  std::vector<ListedAnomaly> findings;
};

struct RunListing {
  std::vector<ListedRun> runs;  // the newest first
  std::uint64_t omitted_count = 0;
};

// Returns the newest 300 runs, and at least the newest two of each name.
RunListing list_runs(const std::filesystem::path& store);

}  // namespace faultline
