#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/consistency_level.h"
#include "base/node.h"
#include "base/outcome.h"
#include "base/time.h"

namespace faultline {

// An event's position in its history. One thread records all events, so if an operation's
// completion has a lower index than another's invocation, it really completed first.
using Index = std::uint32_t;
inline constexpr Index no_index = std::numeric_limits<Index>::max();

// A run numbers its keys from 0.
using Key = std::uint32_t;
// Returns the default partition key of `key`.
inline std::string format_key(Key key) { return "key-" + std::to_string(key); }

inline constexpr std::int64_t no_value = std::numeric_limits<std::int64_t>::min();

inline constexpr Timestamp backdated_timestamp_limit = 1'000'000'000'000;

// The error of a conditional write whose condition did not hold.
inline constexpr std::string_view not_applied = "not-applied";

// What an operation does: Jepsen's `f`.
enum class OperationFunction : std::uint8_t { read, write, remove, add, cas, append };

std::string_view get_name(OperationFunction function);
// Throws InputError.
OperationFunction parse_function(std::string_view name);
std::string_view get_name(Outcome outcome);

// One request of one client. Its outcome is `info` until it completes.
struct Operation {
  Time invocation_time{};
  Time completion_time = Time::max();
  // The value that a write sent or a read returned, unless that is a list. For a `cas` that was not
  // applied, the current value.
  std::int64_t value = no_value;
  // The client timestamp of a write, or the WRITETIME that a read returned.
  Timestamp timestamp = no_value;
  Index index = 0;
  Index end_index = no_index;
  Key key = 0;
  // Identifies the client. As in Jepsen, it increases by the client count after each `info`.
  std::uint32_t process = 0;
  // Offsets into History::lists, and `error` into History::errors; 0 for none.
  std::uint32_t arguments = 0;
  std::uint32_t results = 0;
  NodeId node = 0;  // the coordinator
  std::uint8_t error = 0;
  OperationFunction function = OperationFunction::read;
  Outcome outcome = Outcome::info;
  ConsistencyLevel level = ConsistencyLevel::quorum;  // for an LWT, the commit consistency level
  ConsistencyLevel serial = ConsistencyLevel::any;    // the serial consistency level of an LWT
  // invoked after all faults were healed and all other operations had completed
  bool is_final : 1 = false;
  // With a sloppy quorum, how many of the required responses came from fallback nodes.
  std::uint8_t fallback_count : 7 = 0;

  bool is_ok() const { return outcome == Outcome::ok; }
  bool is_read() const { return function == OperationFunction::read; }
  // Whether this reads one replica's local state, for comparison with the other replicas.
  bool is_replica_read() const { return level == ConsistencyLevel::node_local; }
  // Whether this is a write with a deliberate timestamp in 1970, which loses to any other write.
  bool is_backdated() const {
    return !is_read() && timestamp >= 0 && timestamp < backdated_timestamp_limit;
  }
};
static_assert(sizeof(Operation) == 64, "histories of many millions are held in memory");

// An operation in flight, with its variable-size fields.
struct PendingOperation {
  Operation op;
  // Encoded as described in history/items.h.
  std::vector<std::int64_t> arguments;  // replaces `value` in the invocation
  std::vector<std::int64_t> results;    // replaces `value` in a read's completion
  std::string_view error;
};

}  // namespace faultline
