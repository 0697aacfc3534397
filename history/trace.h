#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "base/time.h"
#include "history/operation.h"
#include "history/test_metadata.h"

namespace faultline {

// Whether the coordinator sends `op` directly to the replicas, rather than through Paxos or a
// counter leader.
inline bool is_plain_write(const Operation& op, const TestMetadata& setup) {
  return !op.is_read() && !is_serial(op.serial) && setup.workload != "counter";
}

// One message between nodes.
struct TracedMessage {
  Time send_time{};
  std::optional<Time> arrival_time;  // nullopt if dropped, or if the receiver was down
  NodeId from = 0;
  NodeId to = 0;
  std::string verb;  // `write`, `read-reply`, `hint`
  bool is_reply = false;
  std::optional<std::uint64_t> op;            // the client operation it belongs to; none for a hint
  std::vector<std::uint64_t> carried_writes;  // the witness's writes that its payload contains
};

// The internode messages of one witness or one scenario step.
struct MessageTrace {
  std::vector<std::uint64_t> ops;     // the witness's operations
  std::optional<std::uint64_t> step;  // an index into `Result::steps`
  NodeIds replicas;  // set if the witness concerns one cell whose replicas did not change
  // for each non-serial read, the replicas that responded
  std::map<std::uint64_t, NodeIds> responders;
  // Concurrent operations on the same key and coordinator, whose messages cannot be distinguished
  // from the witness's.
  std::vector<std::uint64_t> concurrent_ops;
  std::vector<TracedMessage> messages;  // in the order sent
  std::uint64_t omitted_count = 0;      // how many further messages were omitted
};

// Returns the contents of messages.json.
std::string to_json(const std::vector<MessageTrace>& traces);

// Throws InputError.
std::vector<MessageTrace> parse_traces(std::string_view text);

}  // namespace faultline
