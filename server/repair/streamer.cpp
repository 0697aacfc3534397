#include "server/repair/streamer.h"

#include <utility>

#include "runtime/wait.h"
#include "server/data/encoding.h"
#include "server/data/lists.h"

// A request contains the session ID and the chunk index, followed by the `StreamRequest` of a fetch
// or the chunk of a push. A chunk is an is-last byte, followed by length-prefixed mutations.
namespace faultline::server {
namespace {

constexpr std::size_t chunk_size = 256 << 10;

bool is_last_chunk(std::string_view chunk) { return ByteReader(chunk).read_vint() != 0; }

}  // namespace

void encode_stream_request(ByteWriter& out, const StreamRequest& stream_request) {
  out.write_fixed(stream_request.table);
  write_list(out, stream_request.spans, [&](const TokenSpan& span) {
    out.write_fixed(span.first);
    out.write_fixed(span.last);
  });
}

StreamRequest decode_stream_request(ByteReader& in) {
  return {in.read_fixed<TableId>(),
          read_list(in, [&] { return TokenSpan{in.read_fixed<Token>(), in.read_fixed<Token>()}; })};
}

Streamer::Streamer(const ReplicaContext& replica) : replica_(replica) {
  MessagingService& messaging = replica.messenger;
  messaging.register_handler(Verb::stream_fetch,
                             [this](const RequestHeader& request, std::string_view payload) {
                               handle_fetch(request, ByteReader(payload));
                             });
  messaging.register_handler(Verb::stream_push,
                             [this](const RequestHeader& request, std::string_view payload) {
                               handle_push(request, ByteReader(payload));
                             });
}

void Streamer::fetch_data(NodeId source, const StreamRequest& stream_request, PeerDownPolicy policy,
                          StatusCallback done) {
  fetch_next_chunk(std::make_shared<StreamTransfer>(
      StreamTransfer{.peer = source,
                     .policy = policy,
                     .done = std::move(done),
                     .session_id = replica_.context.host.get_random().next_uint64(),
                     .stream_request = stream_request}));
}

void Streamer::push_data(NodeId target, const StreamRequest& stream_request, PeerDownPolicy policy,
                         StatusCallback done) {
  const auto transfer = std::make_shared<StreamTransfer>(
      StreamTransfer{.peer = target,
                     .policy = policy,
                     .done = std::move(done),
                     .session_id = replica_.context.host.get_random().next_uint64()});
  read_chunks(stream_request, transfer->chunks, [this, transfer](const Status& status) {
    if (status.is_ok()) {
      push_next_chunk(transfer);
    } else {
      transfer->done(status);
    }
  });
}

void Streamer::read_chunks(const StreamRequest& stream_request, ChunkList& chunks,
                           const StatusCallback& done) const {
  replica_.store.flush_memtables([this, stream_request, &chunks, done](const Status& flushed) {
    if (!flushed.is_ok()) {
      done(flushed);
      return;
    }
    const std::string not_last(1, '\0');
    chunks = {not_last};
    try {
      const TableId table = replica_.require_table(stream_request.table)->id;
      for (const TokenSpan& span : stream_request.spans) {
        replica_.store.scan_partitions(table, span, [&](Partition partition) {
          if (chunks.back().size() >= chunk_size) chunks.push_back(not_last);
          ByteWriter(chunks.back())
              .write_length_prefixed(encode_mutation(Mutation{table, std::move(partition)}));
        });
      }
    } catch (const std::runtime_error& error) {
      done(Status::make_failure(error.what()));
      return;
    }
    chunks.back().front() = 1;
    done({});
  });
}

void Streamer::apply_chunk(std::string_view chunk, const StatusCallback& done) const {
  const bool is_last = is_last_chunk(chunk);
  std::vector<std::string_view> mutations;
  for (ByteReader in(chunk.substr(1)); !in.empty();) mutations.push_back(in.read_length_prefixed());
  if (mutations.empty()) {
    done({});
    return;
  }
  replica_.counter_cache.invalidate_table(ByteReader(mutations.front()).read_fixed<TableId>());
  const StatusCallback applied =
      make_countdown_callback(mutations.size(), [this, is_last, done](const Status& status) {
        if (status.is_ok() && is_last) {
          replica_.store.flush_memtables(done);
        } else {
          done(status);
        }
      });
  for (const std::string_view mutation : mutations)
    replica_.store.apply_mutation(mutation, applied);
}

void Streamer::fetch_next_chunk(const TransferPtr& transfer) {
  std::string payload = write_to_bytes([&](ByteWriter& out) {
    out.write_fixed(transfer->session_id);
    out.write_vint(transfer->chunk_index++);
    encode_stream_request(out, transfer->stream_request);
  });
  const auto on_response = [this, transfer](MessagingService::Response chunk) {
    if (!chunk) {
      transfer->done(make_stream_error(transfer->peer));
      return;
    }
    apply_chunk(*chunk, [this, transfer, is_last = is_last_chunk(*chunk)](const Status& status) {
      if (status.is_ok() && !is_last) {
        fetch_next_chunk(transfer);
      } else {
        transfer->done(status);
      }
    });
  };
  send_stream_request(replica_, transfer->peer, Verb::stream_fetch, std::move(payload),
                      transfer->policy, on_response);
}

void Streamer::push_next_chunk(const TransferPtr& transfer) {
  std::string payload = write_to_bytes([&](ByteWriter& out) {
    out.write_fixed(transfer->session_id);
    out.write_vint(transfer->chunk_index);
    out.write_raw(transfer->chunks[transfer->chunk_index]);
  });
  const auto on_response = [this, transfer](MessagingService::Response response) {
    if (!response) {
      transfer->done(make_stream_error(transfer->peer));
      return;
    }
    ++transfer->chunk_index;
    if (transfer->chunk_index == transfer->chunks.size()) {
      transfer->done({});
    } else {
      push_next_chunk(transfer);
    }
  };
  send_stream_request(replica_, transfer->peer, Verb::stream_push, std::move(payload),
                      transfer->policy, on_response);
}

void Streamer::handle_fetch(const RequestHeader& request, ByteReader in) {
  const auto session_id = in.read_fixed<std::uint64_t>();
  const std::size_t chunk_index = in.read_vint();
  if (sessions_.contains(session_id)) {
    send_chunk(request, session_id, chunk_index);
    return;
  }
  if (chunk_index > 0) {
    replica_.messenger.send_failure(request);
    return;
  }
  const auto chunks = std::make_shared<ChunkList>();
  read_chunks(decode_stream_request(in), *chunks, [=, this](const Status& status) {
    if (!status.is_ok()) {
      replica_.messenger.send_failure(request);
      return;
    }
    // A retransmitted request may have opened the session meanwhile.
    if (!sessions_.contains(session_id)) touch_session(session_id).chunks = std::move(*chunks);
    send_chunk(request, session_id, 0);
  });
}

void Streamer::send_chunk(const RequestHeader& request, std::uint64_t session_id,
                          std::size_t chunk_index) {
  ChunkList& chunks = touch_session(session_id).chunks;
  if (chunk_index >= chunks.size()) {
    replica_.messenger.send_failure(request);
    return;
  }
  if (chunk_index > 0) std::string().swap(chunks[chunk_index - 1]);  // acknowledged by this request
  replica_.messenger.send_response(request, chunks[chunk_index]);
}

void Streamer::handle_push(const RequestHeader& request, ByteReader in) {
  const auto session_id = in.read_fixed<std::uint64_t>();
  const std::size_t chunk_index = in.read_vint();
  // This node has restarted, and may have lost the earlier chunks.
  if (chunk_index > 0 && !sessions_.contains(session_id)) {
    replica_.messenger.send_failure(request);
    return;
  }
  touch_session(session_id);
  apply_chunk(in.get_remaining(), replica_.messenger.make_ack_callback(request));
}

Streamer::StreamSession& Streamer::touch_session(std::uint64_t session_id) {
  Host& host = replica_.context.host;
  StreamSession& session = sessions_[session_id];
  host.cancel_timer(session.expiry);
  session.expiry =
      host.schedule_task(stream_timeout, [this, session_id] { sessions_.erase(session_id); });
  return session;
}

Status Streamer::make_stream_error(NodeId peer) const {
  return Status::make_failure("the stream with " + replica_.members.format_address(peer) +
                              " failed");
}

}  // namespace faultline::server
