#include "server/repair/repair.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "runtime/async.h"
#include "server/data/encoding.h"
#include "server/data/merge.h"
#include "server/repair/merkle_tree.h"

namespace faultline::server {
namespace {

using PartitionDigests = std::vector<std::pair<Token, std::uint64_t>>;

// Tombstones past gc_grace are left out, whether or not compaction has dropped them yet.
PartitionDigests compute_digests(const ReplicaContext& replica, TableId table, TokenSpan span,
                                 Seconds now) {
  const PurgeRule rule{now, now - replica.require_table(table)->options.gc_grace_seconds};
  PartitionDigests digests;
  replica.store.scan_partitions(table, span, [&](Partition partition) {
    purge_tombstones(partition, rule);
    if (partition.empty()) return;
    digests.emplace_back(
        partition.key.token,
        hash_bytes(partition.key.bytes, compute_digest(partition, replica.context.bug)));
  });
  return digests;
}

MerkleTree build_merkle_tree(const PartitionDigests& digests, TokenSpan span, int depth) {
  MerkleTree tree(span, depth);
  for (const auto& [token, digest] : digests) tree.add_digest(token, digest);
  return tree;
}

std::vector<TokenSpan> merge_overlapping_spans(std::vector<TokenSpan> spans) {
  std::ranges::sort(spans, {}, &TokenSpan::first);
  std::vector<TokenSpan> joined;
  for (const TokenSpan& span : spans) {
    if (joined.empty() || span.first > joined.back().last) joined.push_back(span);
    joined.back().last = std::max(joined.back().last, span.last);
  }
  return joined;
}

// Repairs one span of one table. This node fetches the subspans in which each peer differs, and
// then pushes the merged data of all those subspans to every peer.
class SpanRepair : public std::enable_shared_from_this<SpanRepair> {
 public:
  SpanRepair(const ReplicaContext& replica, Streamer& streamer, TableId table, TokenSpan span,
             NodeIds peers)
      : replica_(replica),
        streamer_(streamer),
        table_(table),
        span_(span),
        peers_(std::move(peers)) {}

  void run_session(const StatusCallback& done) {
    const Seconds now = to_epoch_seconds(replica_.context.host.get_wall_clock());
    PartitionDigests digests;
    try {
      digests = compute_digests(replica_, table_, span_, now);
    } catch (const std::runtime_error& error) {
      done(Status::make_failure(error.what()));
      return;
    }
    // About 16 leaves per partition, to limit overstreaming.
    const int depth = std::min<int>(std::bit_width(digests.size()) + 4, MerkleTree::max_depth);
    local_tree_ = build_merkle_tree(digests, span_, depth);
    validation_payload_ = write_to_bytes([&](ByteWriter& out) {
      encode_stream_request(out, StreamRequest{table_, {span_}});
      out.write_fixed(now);
      out.write_vint(depth);
    });
    run_sequentially(replica_.context.host,
                     {make_peer_step_job(&SpanRepair::compare_trees),
                      make_peer_step_job(&SpanRepair::fetch_differences),
                      make_peer_step_job(&SpanRepair::push_differences)},
                     done);
  }

 private:
  Job make_peer_step_job(void (SpanRepair::*step)(NodeId, const StatusCallback&)) {
    return [shared_this = shared_from_this(), step](const StatusCallback& done) {
      Jobs jobs;
      for (const NodeId peer : shared_this->peers_) {
        jobs.emplace_back([=](const StatusCallback& next) { (*shared_this.*step)(peer, next); });
      }
      run_concurrently(shared_this->replica_.context.host, jobs, done);
    };
  }

  void compare_trees(NodeId peer, const StatusCallback& done) {
    replica_.messenger.send_request(
        peer, Verb::validation, validation_payload_,
        replica_.get_time() + replica_.get_settings().request_timeout,
        [shared_this = shared_from_this(), peer, done](MessagingService::Response response) {
          if (!response) {
            done(Status::make_failure("validation failed on " +
                                      shared_this->replica_.members.format_address(peer)));
            return;
          }
          MerkleTree remote_tree = *shared_this->local_tree_;
          ByteReader in(*response);
          remote_tree.decode_hashes(in);
          shared_this->differences_[peer] = remote_tree.find_differences(*shared_this->local_tree_);
          done({});
        });
  }

  void fetch_differences(NodeId peer, const StatusCallback& done) {
    if (differences_[peer].empty()) {
      done({});
      return;
    }
    replica_.context.coverage.record_hit(CoveragePoint::repair_stream);
    streamer_.fetch_data(peer, {table_, differences_[peer]}, PeerDownPolicy::fail, done);
  }

  void push_differences(NodeId peer, const StatusCallback& done) {
    std::vector<TokenSpan> all;
    for (const auto& [node, spans] : differences_)
      all.insert(all.end(), spans.begin(), spans.end());
    if (all.empty()) {
      done({});
      return;
    }
    streamer_.push_data(peer, {table_, merge_overlapping_spans(std::move(all))},
                        PeerDownPolicy::fail, done);
  }

  const ReplicaContext& replica_;
  Streamer& streamer_;
  TableId table_;
  TokenSpan span_;
  NodeIds peers_;
  std::optional<MerkleTree> local_tree_;
  std::string validation_payload_;
  std::map<NodeId, std::vector<TokenSpan>> differences_;
};

// Adds to `jobs` one job for each span of `table` that is replicated on this node and another.
Status plan_table_repair(const ReplicaContext& replica, Streamer& streamer, const Table& table,
                         Jobs& jobs) {
  const Placement& placement = replica.ring.get_placement(replica.get_replication(table));
  bool should_skip_range = replica.context.has_bug(Bug::repair_skips_range);
  for (std::size_t range = placement.get_range_count(); range-- > 0;) {
    NodeIds peers = replica.ring.sort_by_proximity(placement.get_range_replicas(range));
    const bool is_replica = std::erase(peers, self) > 0;
    if (!is_replica || peers.empty()) continue;
    if (should_skip_range) {
      should_skip_range = false;
      continue;
    }
    for (const NodeId peer : peers) {
      if (replica.members[peer].is_alive) continue;
      return Status::make_failure("Endpoint not alive: " + replica.members.format_address(peer));
    }
    for (const TokenSpan& span : to_token_spans(placement.get_range(range))) {
      jobs.emplace_back([&, id = table.id, span, peers](const StatusCallback& done) {
        std::make_shared<SpanRepair>(replica, streamer, id, span, peers)->run_session(done);
      });
    }
  }
  return {};
}

}  // namespace

void run_repair(const ReplicaContext& replica, Streamer& streamer, const std::string& keyspace,
                StatusCallback done) {
  Host& host = replica.context.host;
  const Job flush = [&replica](const StatusCallback& next) { replica.store.flush_memtables(next); };
  Jobs steps{flush};
  for (const auto& [id, table] : replica.catalog.get_tables()) {
    if (!keyspace.empty() && table->keyspace != keyspace) continue;
    Jobs spans;
    const Status planned = plan_table_repair(replica, streamer, *table, spans);
    if (!planned.is_ok()) {
      post_completion(host, std::move(done), planned);
      return;
    }
    steps.emplace_back(
        [&host, spans](const StatusCallback& next) { run_concurrently(host, spans, next); });
  }
  // This node's trees also count writes that arrived after the first flush.
  steps.push_back(flush);
  run_sequentially(host, std::move(steps), std::move(done));
}

void register_validation_handler(const ReplicaContext& replica) {
  replica.messenger.register_handler(Verb::validation, [&replica](const RequestHeader& request,
                                                                  std::string_view payload) {
    ByteReader in(payload);
    const StreamRequest stream_request = decode_stream_request(in);
    const auto now = decode_date(in);
    const std::uint64_t depth = in.read_vint();
    if (stream_request.spans.size() != 1 || depth > MerkleTree::max_depth)
      throw MalformedBytesError("invalid span count or depth in a validation request");
    const TokenSpan span = stream_request.spans.front();
    const MerkleTree tree = build_merkle_tree(
        compute_digests(replica, stream_request.table, span, now), span, static_cast<int>(depth));
    // Cassandra builds its trees from SSTables, so a repair leaves the memtables flushed.
    replica.store.flush_memtables([&replica, request, hashes = write_to_bytes([&](ByteWriter& out) {
                                                        tree.encode_hashes(out);
                                                      })](const Status& status) {
      if (status.is_ok()) {
        replica.messenger.send_response(request, hashes);
      } else {
        replica.messenger.send_failure(request);
      }
    });
  });
}

}  // namespace faultline::server
