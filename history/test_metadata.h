#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/node.h"
#include "base/time.h"

namespace faultline {

// What a checker may assume about the servers under test, besides their settings. Each default is
// the weaker assumption.
struct ServerProperties {
  bool has_virtual_time = false;  // timers are never late
  // The commit log is memory-mapped, as Cassandra's is, unless a setting prevents that.
  bool can_map_commit_log = false;
  // A successful `drain` proves that no node has an undelivered hint.
  bool has_verified_hint_drain = false;
  // For a key-value store: a successful `drain` proves that all handoffs are complete.
  bool reports_pending_handoffs = false;

  bool operator==(const ServerProperties&) const = default;
};

// Describes the test. It is the first event of a history, and all that a checker knows besides the
// other events.
struct TestMetadata {
  std::string workload;
  std::string target;
  std::uint64_t seed = 0;
  std::string summary;  // a one-line description
  std::string command;  // reproduces the run

  // These three are empty in a history that was stored before they were recorded.
  std::string server_product;  // cassandra, scylladb, riak or bundled
  std::string server_version;
  // Each node setting and table option that differs from a stock installation, with its value.
  Settings non_stock_settings;

  Layout layout;
  std::string replication;  // the CQL map
  Settings settings;        // of cassandra.yaml, where they are known
  Settings table_options;
  // For a workload file's table, the bytes of its partition keys: see history/byte_pattern.h.
  std::string key_pattern;
  // faultline did not start the cluster, so failures that it did not inject are the operator's
  // concern.
  bool existing_cluster = false;

  std::uint32_t concurrency = 1;
  std::vector<std::string> faults;  // the requested fault kinds
  std::string forbid;               // the value of `--forbid`

  bool server_timestamps = false;
  Timestamp epoch = 0;  // the unskewed wall-clock time at time 0
  // The maximum error of a node's clock relative to the unskewed time plus its recorded offset.
  Duration clock_uncertainty = 0s;

  std::vector<std::string> notes;  // assumptions, which are copied to the result

  ServerProperties properties;
};

// The properties of the target and product that `metadata` names. A history file stores its
// properties only if they differ from these, and the files of earlier releases store none.
ServerProperties get_default_server_properties(const TestMetadata& metadata);

}  // namespace faultline
