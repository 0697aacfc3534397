#pragma once

#include <chrono>
#include <fstream>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include <catch2/catch.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {

using Arguments = std::vector<std::string>;

inline Arguments operator+(Arguments arguments, const Arguments& extra_arguments) {
  arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
  return arguments;
}

inline Arguments make_faultline_command(std::string_view arguments) {
  return Arguments{get_faultline_binary()} + split_text(arguments, ' ');
}

// Runs `command`, requires the exit code `code`, and returns its stdout and stderr.
inline std::string expect_exit_code(int code, const Arguments& command,
                                    const TestDirectory& directory) {
  const ProcessResult exit = TestProcess(command, directory.get_path()).wait_for_exit();
  INFO(join_text(command, " ") << "\n" << exit.out << exit.err);
  REQUIRE(exit.code == code);
  return exit.out + exit.err;
}

inline bool wait_until(const std::function<bool()>& condition) {
  for (int round = 0; round < 6000; ++round) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return false;
}

// Whether the history of any run in `directory` contains `text`.
inline bool has_recorded(const TestDirectory& directory, std::string_view text) {
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(directory.get_path() / "store", ignored)) {
    if (entry.path().filename() == "history.jsonl" &&
        read_file(entry.path()).find(text) != std::string::npos)
      return true;
  }
  return false;
}

// Counts the processes whose command line contains `text`.
inline int count_processes(const std::string& text) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string line;
    std::getline(std::ifstream(entry.path() / "cmdline"), line);
    count += line.find(text) != std::string::npos ? 1 : 0;
  }
  return count;
}

}  // namespace faultline::testing
