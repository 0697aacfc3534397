#include "server/kv/anti_entropy.h"

#include <algorithm>

#include "base/contains.h"
#include "runtime/async.h"
#include "server/data/encoding.h"
#include "server/data/lists.h"
#include "server/kv/transfer.h"
#include "server/repair/merkle_tree.h"

namespace faultline::kv {
namespace {

using internode::Verb;
using server::MerkleTree;
using server::RequestHeader;
using server::TokenSpan;
using server::write_to_bytes;

constexpr int tree_depth = 8;
constexpr Duration sync_timeout = 20s;

// Calls `visit` for each local object for which both this node and `peer` are primaries.
void for_each_shared_object(const NodeContext& node_context, Address peer,
                            const std::function<void(const ObjectKey&, std::string_view)>& visit) {
  const Address local_address = node_context.peers.get_local_address();
  node_context.replica_store.for_each_object(
      [&](Address primary, const ObjectKey& name, std::string_view object) {
        if (primary != local_address) return;
        const auto primaries = node_context.peers.get_routes().get_primaries(
            name.position, node_context.buckets.get_config(name.bucket).n);
        if (contains(primaries, peer) && contains(primaries, local_address)) visit(name, object);
      });
}

MerkleTree build_merkle_tree(const NodeContext& node_context, Address peer) {
  MerkleTree tree({}, tree_depth);
  for_each_shared_object(node_context, peer, [&](const ObjectKey& name, std::string_view object) {
    tree.add_digest(name.position, server::hash_bytes(object, name.position));
  });
  return tree;
}

void send_spans(NodeContext& node_context, Address peer, const std::vector<TokenSpan>& spans,
                const StatusCallback& done) {
  std::vector<StoredObject> stored_objects;
  for_each_shared_object(node_context, peer, [&](const ObjectKey& name, std::string_view object) {
    const auto span = std::ranges::lower_bound(spans, name.position, {}, &TokenSpan::last);
    if (span == spans.end() || name.position < span->first) return;
    stored_objects.push_back({.name = name, .object = std::string(object)});
  });
  transfer_objects(node_context, peer, Verb::stream_push, stored_objects, done);
}

// `peer` sends first, so that the objects that are sent back are already merged.
void repair_spans(NodeContext& node_context, Address peer, const std::vector<TokenSpan>& spans,
                  const StatusCallback& done) {
  node_context.context.coverage.record_hit(server::CoveragePoint::repair_stream);
  const std::string sync_request = write_to_bytes([&](ByteWriter& out) {
    out.write_fixed(node_context.peers.get_local_address());
    server::write_list(out, spans, [&](const TokenSpan& span) {
      out.write_fixed(span.first);
      out.write_fixed(span.last);
    });
  });
  node_context.peers.send_request_with_timeout(
      sync_timeout, peer, Verb::sync, sync_request, [=, &node_context](auto response) {
        if (response) {
          send_spans(node_context, peer, spans, done);
        } else {
          done(Status::make_failure("anti-entropy: the peer did not respond to the sync request"));
        }
        return true;
      });
}

void compare_with_peer(NodeContext& node_context, Address peer, const StatusCallback& done) {
  if (!node_context.peers.is_up(peer)) {
    done(Status::make_failure("anti-entropy: a replica is down"));
    return;
  }
  node_context.peers.send_request(
      peer, Verb::validation, to_bytes(node_context.peers.get_local_address()),
      [=, &node_context](auto hashes) {
        if (!hashes) {
          done(Status::make_failure(
              "anti-entropy: the peer did not respond to the Merkle tree request"));
          return true;
        }
        MerkleTree remote_tree({}, tree_depth);
        ByteReader in(*hashes);
        remote_tree.decode_hashes(in);
        const std::vector<TokenSpan> spans =
            build_merkle_tree(node_context, peer).find_differences(remote_tree);
        if (spans.empty()) {
          done({});
        } else {
          repair_spans(node_context, peer, spans, done);
        }
        return true;
      });
}

void schedule_comparison(NodeContext& node_context, Duration period) {
  Host& host = node_context.context.host;
  host.schedule_task(host.get_random().next_between(period / 2, period * 3 / 2), [&node_context,
                                                                                  &host, period] {
    const std::vector<Peer>& peers = node_context.peers.get_routes().get_peers();
    const Address local_address = node_context.peers.get_local_address();
    const Address peer =
        peers.empty() ? local_address : peers[host.get_random().next_below(peers.size())].address;
    if (!node_context.has_ring_view || peer == local_address) {
      schedule_comparison(node_context, period);
      return;
    }
    compare_with_peer(node_context, peer, [&node_context, period](const Status&) {
      schedule_comparison(node_context, period);
    });
  });
}

}  // namespace

void start_anti_entropy(NodeContext& node_context) {
  node_context.messaging.register_handler(
      Verb::validation, [&node_context](const RequestHeader& request, std::string_view bytes) {
        const MerkleTree tree =
            build_merkle_tree(node_context, ByteReader(bytes).read_fixed<Address>());
        node_context.messaging.send_response(
            request, write_to_bytes([&](ByteWriter& out) { tree.encode_hashes(out); }));
      });
  node_context.messaging.register_handler(
      Verb::sync, [&node_context](const RequestHeader& request, std::string_view bytes) {
        ByteReader in(bytes);
        const auto peer = in.read_fixed<Address>();
        const auto spans = server::read_list(
            in, [&] { return TokenSpan{in.read_fixed<Token>(), in.read_fixed<Token>()}; });
        send_spans(node_context, peer, spans, node_context.messaging.make_ack_callback(request));
      });
  if (const auto period = node_context.buckets.get_default_config().anti_entropy)
    schedule_comparison(node_context, *period);
}

void repair_with_all_peers(NodeContext& node_context, const StatusCallback& done) {
  Jobs jobs;
  for (const Peer& peer : node_context.peers.get_routes().get_peers()) {
    if (peer.address == node_context.peers.get_local_address()) continue;
    jobs.emplace_back([&node_context, address = peer.address](const StatusCallback& next) {
      compare_with_peer(node_context, address, next);
    });
  }
  run_sequentially(node_context.context.host, std::move(jobs), done);
}

}  // namespace faultline::kv
