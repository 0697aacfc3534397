#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/repair/stream_request.h"
#include "server/replica.h"

namespace faultline::server {

// The token spans of one table to stream.
struct StreamRequest {
  TableId table = 0;
  std::vector<TokenSpan> spans;
};

void encode_stream_request(ByteWriter& out, const StreamRequest& stream_request);
StreamRequest decode_stream_request(ByteReader& in);

// Copies data in bulk between nodes, with all its tombstones. As in Cassandra, the source flushes
// first, and a blocked stream resumes. What arrives is durable before the copy counts as done.
class Streamer {
 public:
  explicit Streamer(const ReplicaContext& replica);

  void fetch_data(NodeId source, const StreamRequest& stream_request, PeerDownPolicy policy,
                  StatusCallback done);
  void push_data(NodeId target, const StreamRequest& stream_request, PeerDownPolicy policy,
                 StatusCallback done);

 private:
  using ChunkList = std::vector<std::string>;
  // A fetch or push that this node started.
  struct StreamTransfer {
    NodeId peer = 0;
    PeerDownPolicy policy = PeerDownPolicy::wait;
    StatusCallback done;
    std::uint64_t session_id = 0;
    std::size_t chunk_index = 0;
    StreamRequest stream_request;
    ChunkList chunks;  // of a push
  };
  using TransferPtr = std::shared_ptr<StreamTransfer>;
  // A transfer that a peer started. It is kept until no retransmission can arrive.
  struct StreamSession {
    ChunkList chunks;  // of a fetch
    TimerId expiry = 0;
  };

  // Flushes, and then fills `chunks`, which must stay valid until `done`.
  void read_chunks(const StreamRequest& stream_request, ChunkList& chunks,
                   const StatusCallback& done) const;
  void apply_chunk(std::string_view chunk, const StatusCallback& done) const;
  void fetch_next_chunk(const TransferPtr& transfer);
  void push_next_chunk(const TransferPtr& transfer);
  void handle_fetch(const RequestHeader& request, ByteReader in);
  void handle_push(const RequestHeader& request, ByteReader in);
  void send_chunk(const RequestHeader& request, std::uint64_t session_id, std::size_t chunk_index);
  // Creates the session if it is new, and restarts its expiry timer.
  StreamSession& touch_session(std::uint64_t session_id);
  Status make_stream_error(NodeId peer) const;

  const ReplicaContext& replica_;
  std::map<std::uint64_t, StreamSession> sessions_;
};

}  // namespace faultline::server
