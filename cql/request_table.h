#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "cql/client.h"
#include "cql/frame.h"

namespace faultline::cql {

using StreamId = std::int16_t;

struct PendingRequest {
  enum class PendingRequestState : std::uint8_t {
    free,
    waiting,  // for the connection, or for its statement to be prepared
    sent,
    abandoned,  // timed out; the stream ID stays allocated for a late response
  };

  PendingRequestState state = PendingRequestState::free;
  Opcode opcode = Opcode::query;
  std::uint8_t reprepare_count = 0;  // Unprepared errors received so far
  std::uint64_t sequence_number = 0;
  Client::StatementId statement = 0;
  std::string body;                 // for an EXECUTE, only what follows the statement ID
  Client::ResponseHandler handler;  // empty for internal requests
};

// A connection's requests by stream id, and their deadlines. Entries and their buffers are reused.
class RequestTable {
 public:
  // `deadline` must not be earlier than that of the previous call. Invalidates references to
  // requests. Never returns 0, because Cassandra has sent errors on stream 0 that were meant for
  // other streams.
  StreamId allocate_stream(Opcode opcode, Time deadline);
  void release_stream(StreamId id);
  // Whether `count` more streams can be allocated.
  bool has_capacity(std::size_t count) const;

  PendingRequest& operator[](StreamId id) { return requests_[id]; }
  // Returns one more than the highest stream ID ever allocated.
  int get_stream_id_limit() const { return static_cast<int>(requests_.size()); }

  struct RequestDeadline {
    Time time;
    StreamId id;
    std::uint64_t sequence_number;
  };
  // Returns the earliest deadline among the waiting and sent requests.
  std::optional<RequestDeadline> get_first_deadline();

 private:
  std::vector<PendingRequest> requests_{1};
  std::vector<StreamId> free_ids_;
  std::deque<RequestDeadline> deadlines_;
  std::uint64_t opened_count_ = 0;
};

}  // namespace faultline::cql
