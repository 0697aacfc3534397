#pragma once

#include <string>
#include <vector>

#include "checker/forbidden_anomalies.h"
#include "matrix/options.h"
#include "matrix/quorum_model.h"
#include "runner/test_config.h"

namespace faultline {

struct LevelPair {
  ConsistencyLevel write;
  ConsistencyLevel read;
};

// An anomaly that the model does not rule out, and its cause.
struct PossibleAnomaly {
  const AnomalyKind* kind;
  const Cause* cause;
};

// A requirement that a pair of levels does not meet.
struct UnmetRequirement {
  std::string text;                   // "allows stale-read (local-levels)"
  const AnomalyKind* kind = nullptr;  // nullptr for an availability requirement
  const Cause* cause = nullptr;
  OutageScope scope = OutageScope::node;
};

// Describes requests that fail for `fraction` of the data in an outage of `scope` or, without one,
// now.
std::string format_outage_failure(double fraction, std::optional<OutageScope> scope);

// An anomaly that no write or read level prevents.
struct LevelIndependentRequirement {
  std::string anomaly;  // "lost-write by clock-skew"
  std::string remedy;
  bool requires_serial = false;  // the remedy is conditional writes
};

// The requirements on a pair of levels: `--forbid` and `--survive`, under `--roam` and `--set`.
class ConsistencyRequirements {
 public:
  ConsistencyRequirements(const MatrixOptions& options, const TestConfig& test);

  // Returns the same requirements for nodes that sync the commit log before acknowledging a write.
  ConsistencyRequirements assume_synced_commit_log() const;

  const std::vector<LevelIndependentRequirement>& get_level_independent() const {
    return level_independent_;
  }
  bool must_survive(OutageScope scope) const;
  bool has_periodic_sync() const { return has_periodic_sync_; }

  // Assumes synchronized clocks and no data loss on replicas.
  std::vector<PossibleAnomaly> find_possible_anomalies(const QuorumModel& model,
                                                       LevelPair pair) const;
  std::vector<UnmetRequirement> find_unmet(const QuorumModel& model, LevelPair pair) const;
  // The subset of `find_unmet` in which requests fail, now or in an outage that must be survived.
  std::vector<UnmetRequirement> find_unmet_availability(const QuorumModel& model,
                                                        LevelPair pair) const;

 private:
  std::vector<PossibleAnomaly> find_data_loss_anomalies(const QuorumModel& model,
                                                        LevelPair pair) const;
  void collect_level_independent();
  bool is_forbidden(const AnomalyKind& kind) const;
  bool is_forbidden_by_cause(const AnomalyKind& kind, const Cause& cause) const;

  ForbiddenAnomalies forbidden_;
  std::vector<OutageScope> survive_;
  bool has_roaming_clients_;
  bool has_read_repair_;
  bool has_periodic_sync_;
  std::vector<LevelIndependentRequirement> level_independent_;
  std::vector<UnmetRequirement> always_unmet_;
};

}  // namespace faultline
