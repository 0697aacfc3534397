#include "runner/cluster_session.h"

#include <algorithm>
#include <utility>

namespace faultline {

ClusterSession::ClusterSession(ClusterConfig config)
    : config_(std::move(config)), target_(make_target(config_)) {}

ClusterSession::~ClusterSession() = default;

void ClusterSession::start_cluster(const std::filesystem::path& log_directory) {
  if (is_started_) return;
  log_directory_ = log_directory;
  target_->start_cluster(log_directory);
  is_started_ = true;
}

bool ClusterSession::is_reusable() const {
  return is_started_ && !is_closed_ && !get_target_profile(config_).is_existing_cluster;
}

Status ClusterSession::close_session() {
  if (is_closed_) return {};
  is_closed_ = true;
  return target_->shut_down_cluster();
}

FaultInjector& ClusterSession::get_fault_injector() {
  if (!injector_) injector_ = std::make_unique<FaultInjector>(*target_);
  return *injector_;
}

CoverageCounts ClusterSession::take_coverage_counts() {
  CoverageCounts counts = target_->get_coverage_counts();
  for (auto& [name, count] : counts) {
    const std::uint64_t reported_count = std::exchange(reported_counts_[name], count);
    // A node's counts start from zero when it restarts.
    count -= std::min(count, reported_count);
  }
  return counts;
}

FaultInjectorScope::FaultInjectorScope(ClusterSession& session, HistoryRecorder& recorder,
                                       std::string keyspace, Replication replication,
                                       bool uses_server_timestamps)
    : session_(session) {
  session.injector_ =
      std::make_unique<FaultInjector>(session.get_target(), recorder, std::move(keyspace),
                                      std::move(replication), uses_server_timestamps);
}

FaultInjectorScope::~FaultInjectorScope() {
  session_.last_test_faults_ = session_.injector_->get_applied_operations();
  session_.injector_.reset();
}

}  // namespace faultline
