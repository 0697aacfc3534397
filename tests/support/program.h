#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace faultline::testing {

struct ProcessResult {
  int code = 0;
  std::string out;
  std::string err;
};

// A program under test, running in the background. It is killed if it outlives this object.
class TestProcess {
 public:
  // `command[0]` is a path, or a name to look for on PATH.
  TestProcess(const std::vector<std::string>& command, const std::filesystem::path& directory,
              const std::string& input = "");
  ~TestProcess();

  int get_pid() const;
  void send_signal(int signal_number) const;
  ProcessResult wait_for_exit();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Runs the built faultline in `directory` and waits for it to exit.
ProcessResult run_faultline(std::vector<std::string> arguments,
                            const std::filesystem::path& directory, const std::string& input = "");

}  // namespace faultline::testing
