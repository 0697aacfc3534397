#include "tests/support/program.h"

#include <csignal>

#include <boost/process.hpp>

#include "base/files.h"
#include "tests/support/paths.h"

namespace faultline::testing {

namespace process = boost::process;

struct TestProcess::Impl {
  TestDirectory streams;
  process::child child;
};

TestProcess::TestProcess(const std::vector<std::string>& command,
                         const std::filesystem::path& directory, const std::string& input)
    : impl_(std::make_unique<Impl>()) {
  const std::string& name = command.front();
  const TestDirectory& streams = impl_->streams;
  impl_->child = process::child(
      process::exe = name.starts_with('/') ? name : process::search_path(name).string(),
      process::args = std::vector(command.begin() + 1, command.end()),
      process::start_dir = directory.string(),
      (process::std_in < streams.create_file("in", input).string()),
      (process::std_out > (streams.get_path() / "out").string()),
      (process::std_err > (streams.get_path() / "err").string()));
}

TestProcess::~TestProcess() = default;

int TestProcess::get_pid() const { return impl_->child.id(); }

void TestProcess::send_signal(int signal_number) const { kill(get_pid(), signal_number); }

ProcessResult TestProcess::wait_for_exit() {
  impl_->child.wait();
  return {impl_->child.exit_code(), read_file(impl_->streams.get_path() / "out"),
          read_file(impl_->streams.get_path() / "err")};
}

ProcessResult run_faultline(std::vector<std::string> arguments,
                            const std::filesystem::path& directory, const std::string& input) {
  arguments.insert(arguments.begin(), get_faultline_binary());
  return TestProcess(arguments, directory, input).wait_for_exit();
}

}  // namespace faultline::testing
