#pragma once

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "checker/causes.h"
#include "matrix/outage_scopes.h"
#include "reports/matrix/report.h"
#include "topology/kv/ring.h"

namespace faultline {

// Predicts the guarantees and availability of a key-value store's quorums. The effects of outages
// are computed for a fixed sample of keys.
class KvQuorumModel {
 public:
  KvQuorumModel(const Layout& layout, const kv::StoreConfig& store);

  // Returns the minimum number of replicas shared by a write and a later read.
  int compute_overlap(const kv::Quorum& write, const kv::Quorum& read) const;
  // Returns nullptr if a read sees every acknowledged write.
  const Cause* find_stale_read_cause(const kv::Quorum& write, const kv::Quorum& read) const;
  // Assumes that only the acknowledging replicas have the write.
  double compute_max_stale_probability(const kv::Quorum& write, const kv::Quorum& read) const;
  // Whether a write may be acknowledged by one node, rack or datacenter alone.
  bool can_acknowledge_within(const kv::Quorum& write, OutageScope scope) const;

  // Returns the statistics of `quorum`, without its name and the measured fields.
  MatrixReport::LevelStatistics predict_statistics(const kv::Quorum& quorum,
                                                   double down_probability) const;

 private:
  // The number of sampled keys for each count of reachable replicas and of reachable primaries.
  using KeyCounts = std::map<std::pair<int, int>, int>;
  struct ScopeOutages {
    std::vector<KeyCounts> outages;
    int max_failed_primary_count = 0;
  };

  void add_outage(const kv::Ring& ring, OutageScope scope, const NodeIds& failed_nodes);
  int count_guaranteed_primaries(const kv::Quorum& quorum) const;
  ReplicaQuota get_required_hosts(const kv::Quorum& quorum) const;
  double compute_unavailable_fraction(const kv::Quorum& quorum, OutageScope scope) const;

  kv::StoreConfig store_;
  int host_count_;
  int min_local_primary_count_;  // over all keys and datacenters
  std::array<ScopeOutages, all_scopes.size()> scopes_;
};

}  // namespace faultline
