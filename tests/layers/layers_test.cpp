#include <map>
#include <set>

#include <catch2/catch.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"

namespace faultline::testing {

TEST_CASE("a library includes only from lower layers") {
  const std::map<std::string, int> rows{
      {"base", 0},      {"history", 1},         {"topology", 1}, {"runtime", 1}, {"config", 1},
      {"cql", 2},       {"internode", 2},       {"platform", 2}, {"server", 3},  {"checker", 4},
      {"cluster", 4},   {"workloads", 5},       {"nemesis", 5},  {"reports", 5}, {"runner", 6},
      {"databases", 7}, {"scenario_engine", 8}, {"search", 9},   {"matrix", 9},  {"daemon", 9},
      {"cli", 10}};
  // `checker` and `reports` may depend only on what a run's files contain.
  const std::set<std::string> history_only_layers{"base", "history", "topology"};

  int include_count = 0;
  for (const auto& [directory, row] : rows) {
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(get_source_directory() / directory)) {
      if (file.path().extension() != ".h" && file.path().extension() != ".cpp") continue;
      for (const std::string& line : split_text(read_file(file), '\n')) {
        if (!line.starts_with("#include \"")) continue;
        const std::string included = line.substr(10, line.find('/') - 10);
        ++include_count;
        if (included == directory) continue;
        INFO(file.path() << ": " << line);
        CHECK(rows.at(included) < row);
        if (directory == "checker" || directory == "reports")
          CHECK(history_only_layers.contains(included));
      }
    }
  }
  CHECK(include_count > 1000);
}

}  // namespace faultline::testing
