#include "cluster/existing/shell.h"

#include <thread>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "cluster/existing/templates.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline::existing {

namespace {

// Returns the last three lines of `output`, because a usage hint often follows the error message.
std::string extract_error_lines(const std::string& output) {
  std::vector<std::string> lines = split_text(output, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("at ") || line.starts_with('^');
  });
  if (lines.size() > 3) lines.erase(lines.begin(), lines.end() - 3);
  return join_text(lines, " / ").substr(0, 600);
}

}  // namespace

std::vector<std::string> expand_exec_arguments(const ConnectionPool& session, NodeId node) {
  const ClusterFile& file = session.get_file();
  if (file.exec.empty()) {
    throw InputError(file.name + ": running a command on a node requires the key `exec`");
  }
  return expand_arguments(file.exec, session.get_variables(node), file);
}

void CommandRunner::run_commands(NodeId node, const std::string& description, HostCommands commands,
                                 const StatusCallback& done) {
  Jobs jobs;
  for (HostCommand& command : commands) {
    jobs.emplace_back([=, this, command = std::move(command)](const StatusCallback& on_exit) {
      capture_output(node, description, command,
                     [on_exit](const Status& status, const std::string&) { on_exit(status); });
    });
  }
  run_sequentially(session_.get_loop(), std::move(jobs), done);
}

void CommandRunner::capture_output(NodeId node, const std::string& description,
                                   const HostCommand& command, const OutputCallback& on_complete) {
  if (command.is_local()) return spawn_process(node, description, command.arguments, on_complete);
  if (!exec_reparses_) {
    return detect_quoting(node, [=, this](const Status& status) {
      if (status.is_ok()) {
        capture_output(node, description, command, on_complete);
      } else {
        on_complete(status, "");
      }
    });
  }
  std::vector<std::string> arguments = expand_exec_arguments(session_, node);
  arguments.insert(
      arguments.end(),
      {"sh", "-c", *exec_reparses_ ? quote_shell_argument(command.script) : command.script});
  spawn_process(node, description, std::move(arguments), on_complete);
}

void CommandRunner::detect_quoting(NodeId node, const StatusCallback& done) {
  std::vector<std::string> arguments = expand_exec_arguments(session_, node);
  const std::string description = fmt::format("exec ({})", format_command_line(arguments));
  arguments.insert(arguments.end(), {"echo", "fault''line"});
  spawn_process(node, description, std::move(arguments),
                [=, this](const Status& status, const std::string& output) {
                  if (!status.is_ok()) return done(status);
                  const std::vector<std::string> lines = split_text(output, '\n');
                  const bool is_reparsed = contains(lines, "faultline");
                  if (!is_reparsed && !contains(lines, "fault''line")) {
                    return done(Status::make_failure(description +
                                                     " does not run the command that follows it"));
                  }
                  exec_reparses_ = is_reparsed;
                  done({});
                });
}

void CommandRunner::spawn_process(NodeId node, const std::string& description,
                                  std::vector<std::string> arguments,
                                  const OutputCallback& on_complete) {
  const auto report_failure = [=, this](std::string_view reason) {
    on_complete(Status::make_failure(fmt::format("{} failed for {}: {}", description,
                                                 session_.describe_node(node), reason)),
                "");
  };
  try {
    children_.emplace_front(LaunchOptions{std::move(arguments)});
  } catch (const HarnessError& error) {
    session_.get_loop().schedule_task(
        0s, [report_failure, reason = std::string(error.what())] { report_failure(reason); });
    return;
  }
  const auto child = children_.begin();
  const auto attempt = [child](const StatusCallback& done, const RetryCallback& retry) {
    if (child->is_running()) {
      retry("the command is still running");
    } else {
      done({});
    }
  };
  poll_until(session_.get_loop(), 10ms, admin_timeout, attempt, [=, this](const Status& status) {
    const std::string output = child->read_output();
    std::string reason = status.get_message();
    if (status.is_ok() && !child->has_succeeded()) {
      reason = output.empty() ? "it " + child->format_exit_status()
                              : fmt::format("{} (it {})", extract_error_lines(output),
                                            child->format_exit_status());
    }
    children_.erase(child);
    if (reason.empty()) {
      on_complete({}, output);
    } else {
      report_failure(reason);
    }
  });
}

void CommandRunner::wait_for_running_commands() {
  for (int round = 0; round < 200 && std::ranges::any_of(children_, &ChildProcess::is_running);
       ++round) {
    std::this_thread::sleep_for(50ms);
  }
  children_.clear();
}

}  // namespace faultline::existing
