#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace faultline {

struct LaunchOptions {
  std::vector<std::string> command;                // the first element is a path, or a name on PATH
  std::map<std::string, std::string> environment;  // added to the parent's environment
  std::filesystem::path directory;                 // if empty, the parent's working directory
  std::filesystem::path log;  // receives stdout and stderr; if empty, they are kept in memory
  // If true, the child is not killed when the parent exits, and reads EOF on stdin at that time. If
  // false, its stdin is empty.
  bool survives_parent = false;
};

// A child process in a new session, so Ctrl-C reaches only the parent. It is killed when this
// object is destroyed, and when the thread that started it exits, even by SIGKILL.
class ChildProcess {
 public:
  // Throws HarnessError.
  explicit ChildProcess(const LaunchOptions& options);
  ~ChildProcess();

  int get_pid() const;
  bool is_running();
  // Sends the signal `number` to the child's process group.
  void send_signal(int number);
  // Sends SIGKILL, and blocks until the child has exited.
  void kill_process();
  // Lets a child that was launched with `survives_parent` outlive this object.
  void detach_process();

  // These require that the child has exited.
  int get_exit_code() const;  // 255 after a signal
  bool has_succeeded() const { return get_exit_code() == 0; }
  // `exited with code 3`, `was terminated by signal 9`.
  std::string format_exit_status() const;

  // Returns the last 1 MiB of the child's stdout and stderr.
  std::string read_output() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Removes the environment variable `name`, which holds a secret, from every later child process.
void hide_environment_variable(const std::string& name);

std::optional<std::filesystem::path> find_program(const std::string& name);

// The last line of a program's output that is not blank.
std::string get_last_line(const std::string& output);

}  // namespace faultline
