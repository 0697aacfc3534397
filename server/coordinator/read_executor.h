#pragma once

#include <optional>
#include <vector>

#include "server/coordinator/errors.h"
#include "server/coordinator/latency_histogram.h"
#include "server/replica.h"
#include "server/ring/dynamic_snitch.h"

// A read request's payload is the encoded command, followed by the `digest_only` byte.
namespace faultline::server {

// One read of a partition, or of a span of tokens that has one set of replicas.
struct ReadOperation {
  ReadCommand command;
  ReplicaPlanPtr plan;
  NodeIds candidates;               // the eligible live replicas, in contact order
  std::size_t contacted_count = 0;  // the length of the contacted prefix of `candidates`
  std::size_t data_read_count = 0;  // how many of those return data instead of a digest
  Time start_time{};
  Time deadline{};
  std::optional<Time> speculate_at;       // when to send the speculative read
  Duration repair_speculation_delay{};    // until read repair also uses extra replicas
  LatencyHistogram* latencies = nullptr;  // records the read's latency
  ReadHandler done;

  ResponseCounts make_response_counts(int received, int failure_count = 0) const {
    return {plan->level, get_block_for(plan->requirement), received, failure_count};
  }
  void complete_request(const cql::Error* error, ReadResult result, Time now) const {
    if (latencies != nullptr) latencies->record_latency(now - start_time);
    done(error, std::move(result));
  }
};

// One replica's data.
struct ReplicaResponse {
  NodeId from = self;
  ReadResult result;
};

// Sends `read` to its replicas. On a digest mismatch, requests data from all contacted replicas and
// reconciles the responses.
void send_read(const ReplicaContext& replica, DynamicSnitch& snitch, ReadOperation read);

void register_read_handlers(const ReplicaContext& replica);

std::string encode_read_payload(const ReadCommand& command, bool digest_only);

}  // namespace faultline::server
