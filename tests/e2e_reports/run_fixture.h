#pragma once

#include <filesystem>
#include <string>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {

// A temporary directory to run faultline in.
struct RunFixture : TestDirectory {
  // Splits `command` at spaces, runs it, and returns the JSON result.
  nlohmann::json run_command(const std::string& command) const {
    const ProcessResult exit = run_faultline(split_text(command + " --json", ' '), get_path());
    INFO(command << ": " << exit.err);
    REQUIRE(exit.code <= 2);
    return nlohmann::json::parse(exit.out);
  }

  std::filesystem::path get_report_path(const nlohmann::json& result) const {
    return get_path() / result.at("report").get<std::string>();
  }
  std::filesystem::path get_run_directory(const nlohmann::json& result) const {
    return get_path() / result.at("store").get<std::string>();
  }
};

inline const std::string weak_consistency_run =
    "run --nemesis partition --read-consistency one --write-consistency one";

}  // namespace faultline::testing
