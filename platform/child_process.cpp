#include "platform/child_process.h"

#include <csignal>
#include <mutex>
#include <set>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/search_path.hpp>
#include <boost/process/start_dir.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/errors.h"
#include "base/text.h"
#include "runtime/real/file_descriptor.h"

namespace faultline {
namespace {

namespace process = boost::process;

std::mutex hidden_variables_mutex;
std::set<std::string> hidden_variables;

process::environment make_environment(const LaunchOptions& options) {
  process::environment environment = boost::this_process::environment();
  const std::lock_guard lock(hidden_variables_mutex);
  for (const std::string& name : hidden_variables) environment.erase(name);
  for (const auto& [name, value] : options.environment) environment[name] = value;
  return environment;
}

FileDescriptor adopt_descriptor(int descriptor, const std::string& name) {
  if (descriptor < 0) {
    throw HarnessError(
        fmt::format("cannot open {}: {}", name, std::generic_category().message(errno)));
  }
  return FileDescriptor(descriptor);
}

// Runs between fork and exec, where only async-signal-safe calls are allowed.
void isolate_process(int input, int output, pid_t parent_pid) {
  setsid();
  if (parent_pid != 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent_pid) _exit(1);
  }
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  std::signal(SIGPIPE, SIG_DFL);
  // Otherwise Cassandra calls mlockall, which makes its entire heap resident.
  const rlimit zero_limit{};
  setrlimit(RLIMIT_MEMLOCK, &zero_limit);
  prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK);
}

}  // namespace

struct ChildProcess::Impl {
  FileDescriptor output;
  off_t output_start = 0;
  FileDescriptor stdin_writer;  // the write end of the child's stdin pipe
  process::child child;
};

ChildProcess::ChildProcess(const LaunchOptions& options) : impl_(std::make_unique<Impl>()) {
  const std::string& name = options.command.front();
  const std::optional<std::filesystem::path> program = find_program(name);
  if (!program) throw HarnessError(fmt::format("cannot run {}: no such program", name));

  constexpr int log_flags = O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC;
  impl_->output = options.log.empty()
                      ? adopt_descriptor(memfd_create("output", MFD_CLOEXEC), "a buffer")
                      : adopt_descriptor(open(options.log.c_str(), log_flags, 0644), options.log);
  impl_->output_start = lseek(impl_->output.get_number(), 0, SEEK_END);
  int pipe_ends[2] = {-1, -1};
  const FileDescriptor input =
      adopt_descriptor(pipe2(pipe_ends, O_CLOEXEC) == 0 ? pipe_ends[0] : -1, "a pipe");
  impl_->stdin_writer = FileDescriptor(pipe_ends[1]);

  process::environment environment = make_environment(options);
  const pid_t parent_pid = options.survives_parent ? 0 : getpid();
  std::error_code error;
  impl_->child = process::child(
      process::exe = program->string(),
      process::args = std::vector(options.command.begin() + 1, options.command.end()), environment,
      process::start_dir = options.directory.empty() ? "." : options.directory.string(), error,
      process::extend::on_exec_setup = [&](auto&) {
        isolate_process(input.get_number(), impl_->output.get_number(), parent_pid);
      });
  if (error) throw HarnessError(fmt::format("cannot run {}: {}", name, error.message()));
  if (!options.survives_parent) impl_->stdin_writer = FileDescriptor();
}

ChildProcess::~ChildProcess() { kill_process(); }

int ChildProcess::get_pid() const { return impl_->child.id(); }

bool ChildProcess::is_running() {
  std::error_code ignored;
  return impl_->child.valid() && impl_->child.running(ignored);
}

void ChildProcess::send_signal(int number) {
  if (is_running()) ::kill(-impl_->child.id(), number);
}

void ChildProcess::kill_process() {
  if (!is_running()) return;
  send_signal(SIGKILL);
  std::error_code ignored;
  impl_->child.wait(ignored);
}

void ChildProcess::detach_process() {
  impl_->child.detach();
  impl_->child = {};
}

int ChildProcess::get_exit_code() const {
  const int status = impl_->child.native_exit_code();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 255;
}

std::string ChildProcess::format_exit_status() const {
  const int status = impl_->child.native_exit_code();
  return WIFSIGNALED(status) ? fmt::format("was terminated by signal {}", WTERMSIG(status))
                             : fmt::format("exited with code {}", WEXITSTATUS(status));
}

std::string ChildProcess::read_output() const {
  struct stat file_status = {};
  fstat(impl_->output.get_number(), &file_status);
  const off_t size = std::clamp<off_t>(file_status.st_size - impl_->output_start, 0, 1 << 20);
  std::string text(size, '\0');
  text.resize(std::max<off_t>(
      0, pread(impl_->output.get_number(), text.data(), size, file_status.st_size - size)));
  return text;
}

void hide_environment_variable(const std::string& name) {
  const std::lock_guard lock(hidden_variables_mutex);
  hidden_variables.insert(name);
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  const std::string path = is_path ? name : process::search_path(name).string();
  if (access(path.c_str(), X_OK) != 0) return std::nullopt;
  return std::filesystem::absolute(path);
}

std::string get_last_line(const std::string& output) {
  const std::vector<std::string> lines = split_text(output, '\n');
  return lines.empty() ? "" : lines.back();
}

}  // namespace faultline
