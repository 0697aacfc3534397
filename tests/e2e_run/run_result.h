#pragma once

#include <string>
#include <string_view>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {

// Runs a command that must give a verdict, and returns its result.json.
inline nlohmann::json get_run_result(const TestDirectory& directory, const std::string& arguments) {
  const ProcessResult exit =
      run_faultline(split_text(arguments + " --json", ' '), directory.get_path());
  INFO(arguments << "\n" << exit.err);
  REQUIRE(exit.code <= 2);
  return nlohmann::json::parse(exit.out);
}

// Every event of the latest run's history.
inline std::vector<nlohmann::json> read_latest_events(const TestDirectory& directory) {
  std::vector<nlohmann::json> events;
  for (const std::string& line :
       split_text(read_file(directory.get_path() / "store/latest/history.jsonl"), '\n')) {
    events.push_back(nlohmann::json::parse(line));
  }
  return events;
}

}  // namespace faultline::testing
