#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/node.h"
#include "base/time.h"

namespace faultline::server {

enum class CommitLogSync : std::uint8_t { periodic, batch, group };

// The part of cassandra.yaml that the server models, under Cassandra's names and with the
// values of its shipped file. Sizes are in bytes.
struct NodeSettings {
  CommitLogSync commitlog_sync = CommitLogSync::periodic;
  Duration commitlog_sync_period = 10s;
  Duration commitlog_sync_group_window = 1s;
  std::uint64_t commitlog_segment_size = 32 << 20;
  std::uint64_t memtable_heap_space = 64 << 20;
  std::uint64_t batch_size_fail_threshold = 50 << 10;
  std::uint64_t tombstone_failure_threshold = 100'000;

  Duration request_timeout = 10s;
  Duration read_request_timeout = 5s;
  Duration range_request_timeout = 10s;
  Duration write_request_timeout = 2s;
  Duration counter_write_request_timeout = 5s;
  Duration cas_contention_timeout = 1s;
  Duration truncate_request_timeout = 60s;
  Duration native_transport_timeout = 12s;
  bool internode_timeout = true;

  double phi_convict_threshold = 8;
  bool dynamic_snitch = true;
  double dynamic_snitch_badness_threshold = 1;

  bool hinted_handoff_enabled = true;
  std::vector<std::string> hinted_handoff_disabled_datacenters;
  Duration max_hint_window = 3h;
  bool hint_window_persistent_enabled = true;
  std::uint64_t hinted_handoff_throttle = 1 << 20;  // bytes per second
  Duration hints_flush_period = 10s;
  std::uint64_t max_hints_size_per_host = 0;  // 0 for no limit
  bool transfer_hints_on_decommission = true;

  // False under paxos_variant v1_without_linearizable_reads_or_rejected_writes.
  bool paxos_linearizable_reads = true;

  // The JVM properties cassandra.ignore_dc and cassandra.ignore_rack.
  bool ignore_dc = false;
  bool ignore_rack = false;

  bool operator==(const NodeSettings&) const = default;
};

// Throws InputError for an invalid value or an unsupported setting.
NodeSettings parse_settings(const Settings& settings);

// Returns the setting names that `parse_settings` accepts.
std::vector<std::string> list_supported_settings();

}  // namespace faultline::server
