#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/consistency_level.h"
#include "base/node.h"

namespace faultline {

// The result of `faultline ring`. Ownership and unavailability are fractions of the keyspace's
// data. With a planned change, all fields describe the ring after that change.
struct RingReport {
  struct OwnershipChange {
    double owned_before = 0;
    double gains = 0;
    double loses = 0;
  };
  struct Node {
    std::string address;
    std::string dc;
    std::string rack;
    bool up = true;
    std::string state;
    std::size_t token_count = 0;
    double ownership = 0;
    std::optional<OwnershipChange> change;
    std::vector<std::string> new_tokens;  // of a node that the change adds
  };
  struct Key {
    std::string key;
    std::string token;
    double position = 0;
    NodeIds replicas;
  };
  struct Outage {
    std::string scope;  // `node`, `rack`, `dc`, or `now` for the ring as it is
    std::string dc;
    std::string name;
    std::vector<double> unavailable_fractions;  // for each of `levels`
  };
  struct RingDiagnostic {
    std::string name;
    std::string text;
    std::string remedy;
  };
  // A token range that starts at the previous arc's `end`. A large ring is sampled.
  struct ReportedTokenRange {
    double end = 0;
    NodeIds replicas;
  };
  struct StreamingEstimate {
    double replica_fraction = 0;  // 1.0 is one full replica of the keyspace
    double bytes = 0;             // assumes that all load is in this keyspace; 0 if unknown
  };

  std::string source;
  std::string partitioner;
  std::string replication;
  bool is_estimated = false;  // the tokens are unknown, so there are no arcs
  std::size_t range_count = 0;
  std::vector<Node> nodes;
  std::vector<Key> keys;
  std::vector<ConsistencyLevel> levels;
  std::vector<Outage> outages;
  std::optional<StreamingEstimate> streaming;
  std::vector<RingDiagnostic> findings;
  std::vector<std::string> notes;
  std::vector<ReportedTokenRange> arcs;
  std::string html_path;
};

std::string format_ring_report(const RingReport& report);
std::string serialize_ring_report(const RingReport& report);
std::string render_ring_page(const RingReport& report);

// Parts that the terminal and the page share.
std::string format_ring_summary(const RingReport& report);
std::string format_streaming_estimate(const RingReport::StreamingEstimate& streaming);
// Merges each datacenter's node outages, and its rack outages if there are more than six, into
// their worst case. Each `name` is a display label.
std::vector<RingReport::Outage> summarize_outages(const RingReport& report);

}  // namespace faultline
