#include "cluster/sim/machine.h"

#include <utility>

#include <fmt/core.h>

#include "base/bytes.h"
#include "runtime/wait.h"

namespace faultline::sim {
namespace {

constexpr Duration admin_request_timeout = 5min;

}  // namespace

SimulatedMachine::SimulatedMachine(NodeId id, server::NodeConfig config, Simulation& world,
                                   SimulatedNetwork& network, Host& observer)
    : id_(id),
      config_(std::move(config)),
      world_(world),
      network_(network),
      observer_(observer),
      disk_(world.fork_random()) {}

SimulatedMachine::~SimulatedMachine() { destroy_process(); }

void SimulatedMachine::open_log(const std::filesystem::path& file) {
  log_.open(file, std::ios::app);
  if (!log_) throw HarnessError(fmt::format("cannot write {}", file.string()));
}

void SimulatedMachine::set_clock_offset(Duration offset) {
  clock_offset_ = offset;
  if (process_) process_->set_clock_offset(offset);
}

void SimulatedMachine::start_node() {
  process_ = std::make_unique<Process>(
      world_,
      Process::ProcessOptions{.log = [this](std::string_view line) { write_log_line(line); },
                              .on_crash = [this] { on_exception(); }});
  process_->set_clock_offset(clock_offset_);
  disk_.mount_on_host(*process_);
  transport_ = network_.attach_node(id_, *process_);
  try {
    server_ = std::make_unique<server::Node>(config_, *process_, disk_, *transport_);
  } catch (...) {
    on_exception();
  }
}

// A server may exit on a disk error or when it cannot join the ring. Any other exception is a bug
// in faultline, which must not be treated as a node failure.
void SimulatedMachine::on_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    stop_node(error.what());
    const bool is_expected_error =
        dynamic_cast<const DiskError*>(&error) != nullptr ||
        dynamic_cast<const HarnessError*>(&error) != nullptr ||
        (dynamic_cast<const MalformedBytesError*>(&error) != nullptr && disk_.was_damaged());
    if (!is_expected_error)
      throw HarnessError(fmt::format("{} crashed: {}", format_node_name(id_), error.what()));
  }
}

void SimulatedMachine::stop_node(const std::string& reason) {
  if (!is_running()) return;
  write_log_line("stopped: " + reason);
  stop_reason_ = reason;
  std::map<std::string, std::uint64_t> coverage_counts;
  add_coverage_counts(coverage_counts);
  previous_coverage_counts_ = std::move(coverage_counts);
  destroy_process();
  while (!requests_.empty()) {
    complete_request(
        requests_.begin()->first,
        Status::make_failure(fmt::format("{} stopped: {}", format_node_name(id_), reason)));
  }
}

// Kills the process first, so that the server's destructors cannot send anything to a client.
void SimulatedMachine::destroy_process() {
  if (process_) process_->kill_process();
  server_.reset();
  transport_.reset();
  process_.reset();
}

void SimulatedMachine::set_paused(bool is_paused) {
  if (!is_running()) return;
  write_log_line(is_paused ? "paused" : "resumed");
  if (is_paused) {
    process_->pause_process();
  } else {
    process_->resume_process();
  }
}

std::optional<server::NodeStatus> SimulatedMachine::get_status() const {
  if (!is_responsive()) return std::nullopt;
  return server_->get_status();
}

void SimulatedMachine::run_admin_request(const server::AdminRequest& request, StatusCallback done) {
  const std::uint64_t request_id = next_request_id_++;
  const TimerId timeout_timer =
      observer_.schedule_task(is_responsive() ? admin_request_timeout : 0s, [this, request_id] {
        complete_request(request_id,
                         Status::make_failure(format_node_name(id_) + " does not respond"));
      });
  requests_[request_id] = {std::move(done), timeout_timer};
  if (!is_responsive()) return;
  process_->schedule_task(0s, [this, request, request_id] {
    server_->execute_admin_request(request, [this, request_id](const Status& status) {
      complete_request(request_id, status);
    });
  });
}

void SimulatedMachine::complete_request(std::uint64_t request_id, const Status& status) {
  const auto entry = requests_.extract(request_id);
  if (!entry) return;
  observer_.cancel_timer(entry.mapped().timeout_timer);
  faultline::post_completion(observer_, std::move(entry.mapped().done), status);
}

void SimulatedMachine::add_coverage_counts(std::map<std::string, std::uint64_t>& counts) const {
  for (const auto& [path, count] : previous_coverage_counts_) counts[path] += count;
  if (!server_) return;
  for (const auto& [path, count] : server_->get_coverage_counts()) counts[path] += count;
}

void SimulatedMachine::write_log_line(std::string_view line) {
  if (log_.is_open()) log_ << fmt::format("{:12.6f} {}\n", to_seconds(world_.get_time()), line);
}

}  // namespace faultline::sim
