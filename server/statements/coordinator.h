#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/consistency_level.h"
#include "base/node.h"
#include "cql/error.h"
#include "internode/message.h"
#include "runtime/host.h"
#include "server/data/read.h"

namespace faultline::server {

enum class WriteKind : std::uint8_t {
  simple,          // one mutation
  unlogged_batch,  // several, which succeed or fail independently
  logged_batch,    // several, through the batchlog
  counter,         // one or more, which hold counter deltas or tombstones
};

struct CasRequest {
  ReadCommand read;  // of one partition, without limit or filters
  ConsistencyLevel serial = ConsistencyLevel::serial;
  ConsistencyLevel commit = ConsistencyLevel::quorum;
  // Takes the result of `read` and the ballot timestamp. Returns the update to propose, or nullopt
  // if the condition fails. Called once per Paxos attempt; the last call determines the result.
  std::function<std::optional<Partition>(const ReadResult& current, Timestamp ballot)> decide;
};

// A row of system.local or system.peers.
struct NodeDescription {
  internode::Address address = 0;
  Endpoint cql;
  NodeInfo node_info;
  std::string host_id;         // 16 bytes
  std::string schema_version;  // 16 bytes; for this node the catalog's is used
};

// The cluster operations that statements use. Each handler is called once, possibly synchronously,
// with a null `error` on success. Callers have already rejected invalid consistency levels: ANY for
// reads and counters, SERIAL for writes and range reads.
class Coordinator {
 public:
  using WriteHandler = std::function<void(const cql::Error* error)>;
  using ReadHandler = std::function<void(const cql::Error* error, ReadResult result)>;

  virtual ~Coordinator() = default;

  // Returns the wall clock truncated to milliseconds, or the previous result plus one if that is
  // greater.
  virtual Timestamp generate_timestamp() = 0;

  virtual void write_mutations(std::vector<Mutation> mutations, WriteKind kind,
                               ConsistencyLevel level, WriteHandler done) = 0;
  virtual void compare_and_set(CasRequest request, WriteHandler done) = 0;
  // Reads a partition (also at a serial level) or a token span. The result may contain tombstones
  // and rows that fail the filters. It may end at any position after `command.after` if
  // `stopped_at` is set; the statement then continues from there.
  virtual void read_partitions(ReadCommand command, ConsistencyLevel level, ReadHandler done) = 0;
  virtual void truncate_table(TablePtr table, WriteHandler done) = 0;

  virtual const std::string& get_cluster_name() const = 0;
  // Returns this node, followed by the peers that own tokens, whether up or down.
  virtual std::vector<NodeDescription> get_nodes() const = 0;
};

}  // namespace faultline::server
