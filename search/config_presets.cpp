#include "search/config_presets.h"

namespace faultline {

const std::vector<ConfigPreset>& get_config_presets() {
  using enum ConsistencyLevel;
  using FaultNames = std::vector<std::string>;
  static const std::vector<ConfigPreset> presets{
      // Purging: a delete that every replica received must stay in effect past gc_grace.
      {.workloads = {"delete"},
       .options = {.write_consistency = all,
                   .faults = FaultNames{"admin:flush", "admin:compact-only"},
                   .nemesis_interval = 3s},
       .table_options = {{"gc_grace_seconds", "2"}}},
      // Compaction and repair of replicas that missed deletes.
      {.workloads = {"delete", "wide"},
       .options = {.faults = FaultNames{"partition", "admin"}},
       .disables_hints = true},
      // Read repair: writes reach few replicas, and quorum reads must still be monotonic.
      {.workloads = {"register", "delete", "set"},
       .options = {.write_consistency = one,
                   .read_consistency = quorum,
                   .faults = FaultNames{"message:write", "packet:loss"}},
       .disables_hints = true},
      {.workloads = {"register", "delete", "set"},
       .options = {.write_consistency = one,
                   .read_consistency = quorum,
                   .faults = FaultNames{"message:write", "message:read-repair", "packet:delay"}},
       .disables_hints = true},
      // Digests: a write misses one replica, and its delete reaches only another. Uses many
      // clients, because such a delete blocks its client until it times out.
      {.workloads = {"delete"},
       .options = {.write_consistency = quorum,
                   .read_consistency = quorum,
                   .faults = FaultNames{"message:write"},
                   .nemesis_interval = 2s,
                   .rate = 200,
                   .concurrency = Concurrency{.worker_count = 60, .is_per_node = true}},
       .disables_hints = true},
      // Streaming: each replica alone must have everything.
      {.workloads = {"set", "register"},
       .options = {.write_consistency = all,
                   .read_consistency = one,
                   .faults = FaultNames{"membership:join", "membership:decommission"}}},
      // The commit log.
      {.workloads = {"set", "register", "cas", "counter"},
       .options = {.faults = FaultNames{"power-loss", "admin"}}},
      // The batchlog: nothing else completes a partially applied batch.
      {.workloads = {"batch"},
       .options = {.topology = make_topology_spec({{"dc1", 5}}),
                   .faults = FaultNames{"message:write"}},
       .disables_hints = true},
      // Interrupted Paxos rounds, and the later rounds that complete them.
      {.workloads = {"cas", "list-append"},
       .options = {.faults = FaultNames{"message:paxos-propose", "message:paxos-commit"}}},
      // Rows whose cells are split across a bridge partition, and filters that query every replica.
      {.workloads = {"wide"},
       .options = {.write_consistency = quorum,
                   .read_consistency = quorum,
                   .faults = FaultNames{"partition:bridge"},
                   .nemesis_interval = 3s},
       .table_options = {{"speculative_retry", "ALWAYS"}},
       .target_anomaly = "missed-row"},
      // Local consistency levels while only remote replicas are reachable.
      {.workloads = {"cross-dc"},
       .options = {.write_consistency = local_quorum,
                   .read_consistency = local_quorum,
                   .faults = FaultNames{"partition:own-dc"}}},
  };
  return presets;
}

}  // namespace faultline
