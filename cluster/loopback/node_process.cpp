#include "cluster/loopback/node_process.h"

#include <csignal>

#include <fmt/core.h>
#include <sys/wait.h>

#include "cluster/loopback/addresses.h"
#include "platform/temporary_directory.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

// Enough for a node that streams its data while a dozen others share the machine.
constexpr Duration start_timeout = 5min;

// A thread in uninterruptible I/O, such as an fsync, stops only when that has returned.
constexpr Duration stop_timeout = 30s;

bool is_stopped(int pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

}  // namespace

bool is_nearly_full(const fs::path& directory) {
  std::error_code ignored;
  return fs::space(directory, ignored).available < (1 << 20);
}

Status NodeProcess::check_responsive() {
  if (!is_running()) return Status::make_failure(format_node_name(setup.id) + " is not running");
  if (is_paused_) return Status::make_failure(format_node_name(setup.id) + " is paused");
  return {};
}

void NodeProcess::start_process(StatusCallback done) {
  if (!is_running()) {
    kill_process();
    try {
      make_directory(setup.get_data_directory());
      LaunchOptions launch = backend_.prepare_launch(setup);
      launch.directory = setup.directory;
      launch.log = log_;
      child_ = std::make_unique<ChildProcess>(launch);
    } catch (const HarnessError& error) {
      return post_completion(
          host_, std::move(done),
          Status::make_failure(
              fmt::format("{} did not start: {}", format_node_name(setup.id), error.what())));
    }
  }
  if (has_served_) return post_completion(host_, std::move(done));
  wait_until_serving(std::move(done));
}

void NodeProcess::wait_until_serving(StatusCallback done) {
  const auto attempt = [this, incarnation = incarnation_](const StatusCallback& on_complete,
                                                          const RetryCallback& retry) {
    const std::string name = format_node_name(setup.id);
    if (incarnation != incarnation_)
      return on_complete(Status::make_failure(name + " was killed during startup"));
    if (!is_running()) {
      backend_.remove_startup_resources(child_->get_pid());
      return on_complete(Status::make_failure(format_start_failure()));
    }
    const auto retry_not_serving = [=, this] {
      retry(fmt::format("{} does not serve clients; see {}", name, log_.string()));
    };
    // Probes the port first, because status requests would slow down a starting node.
    probe_port([=, this](bool is_open) {
      if (!is_open || is_paused_ || incarnation != incarnation_) return retry_not_serving();
      backend_.remove_startup_resources(child_->get_pid());
      backend_.get_status(setup, [=, this](const std::optional<server::NodeStatus>& status) {
        if (!status || !status->is_serving || incarnation != incarnation_)
          return retry_not_serving();
        has_served_ = true;
        setup.join_mode = JoinMode::immediate;
        on_complete({});
      });
    });
  };
  poll_until(host_, backend_.get_poll_interval(), start_timeout, attempt, std::move(done));
}

void NodeProcess::probe_port(std::function<void(bool is_open)> handler) {
  const auto stream = std::make_shared<std::unique_ptr<Stream>>(
      host_.open_connection({setup.listen_address, cql_port}));
  // The timer owns the stream, so the stream is closed if the event loop is destroyed first.
  const TimerId timer = host_.schedule_task(10s, [stream, handler] { handler(false); });
  const auto complete_probe = [this, timer, handler](bool is_open) {
    host_.cancel_timer(timer);
    handler(is_open);
  };
  (*stream)->start_reading(
      {.on_connect = [complete_probe] { complete_probe(true); },
       .on_receive = [](std::string_view) {},
       .on_close = [complete_probe](const CloseReason&) { complete_probe(false); }});
}

std::string NodeProcess::format_start_failure() {
  std::string cause;
  try {
    cause = backend_.parse_exit_reason(setup, child_->read_output());
  } catch (const InputError& error) {
    cause = error.what();
  }
  // A node may be unable to log that its disk is full.
  for (const fs::path& directory : {setup.directory, log_.parent_path()}) {
    if (is_nearly_full(directory))
      cause = fmt::format("the disk of {} is full", directory.string());
  }
  return fmt::format("{} did not start: {} (it {}; its log is {})", format_node_name(setup.id),
                     cause.empty() ? "no error was logged" : cause, child_->format_exit_status(),
                     log_.string());
}

void NodeProcess::throw_if_settings_rejected() {
  if (child_ && !is_running()) backend_.parse_exit_reason(setup, child_->read_output());
}

void NodeProcess::kill_process() {
  if (child_) {
    child_->kill_process();
    backend_.remove_startup_resources(child_->get_pid());
  }
  child_.reset();
  ++incarnation_;
  is_paused_ = has_served_ = false;
}

void NodeProcess::pause_process(StatusCallback done) {
  if (is_running()) {
    is_paused_ = true;
    child_->send_signal(SIGSTOP);
  }
  const auto check_stopped = [this](const StatusCallback& on_complete, const RetryCallback& retry) {
    const std::string name = format_node_name(setup.id);
    if (!is_running()) return on_complete(Status::make_failure(name + " is not running"));
    if (!is_paused_)
      return on_complete(Status::make_failure(name + " was resumed before it had stopped"));
    if (is_stopped(child_->get_pid())) return on_complete({});
    retry(name + " has not stopped on SIGSTOP");
  };
  poll_until(host_, 1ms, stop_timeout, check_stopped, std::move(done));
}

void NodeProcess::resume_process() {
  if (!is_running()) return;
  is_paused_ = false;
  child_->send_signal(SIGCONT);
}

void NodeProcess::wipe_data() { fs::remove_all(setup.get_data_directory()); }

}  // namespace faultline
