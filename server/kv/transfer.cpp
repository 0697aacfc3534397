#include "server/kv/transfer.h"

#include "runtime/async.h"
#include "server/data/encoding.h"

namespace faultline::kv {
namespace {

using internode::Verb;
using server::RequestHeader;
using server::write_to_bytes;

constexpr std::size_t page_bytes = 256 << 10;
constexpr Duration transfer_timeout = 5s;

// The response to an offer has one of these flags per object.
constexpr char object_requested = 'w';
constexpr char object_present = 'h';

void send_transfer_request(NodeContext& node_context, Address node, Verb verb,
                           const std::string& payload,
                           const std::function<void(std::string_view)>& on_response,
                           const StatusCallback& done) {
  node_context.peers.send_request_with_timeout(
      transfer_timeout, node, verb, payload, [=](std::optional<std::string_view> response) {
        if (response) {
          on_response(*response);
        } else {
          done(Status::make_failure("the peer did not acknowledge an object transfer"));
        }
        return true;
      });
}

void send_page(NodeContext& node_context, Address node, Verb verb,
               const std::vector<StoredObject>& page, const StatusCallback& done) {
  const std::string offer = write_to_bytes([&](ByteWriter& out) {
    for (const StoredObject& stored_object : page) {
      encode_object_key(stored_object.name, out);
      out.write_fixed(server::hash_bytes(stored_object.object));
    }
  });
  const auto send_requested_objects = [=, &node_context](std::string_view request_flags) {
    const std::string objects = write_to_bytes([&](ByteWriter& out) {
      for (std::size_t i = 0; i < page.size(); ++i) {
        if (i < request_flags.size() && request_flags[i] == object_present) continue;
        encode_object_key(page[i].name, out);
        out.write_length_prefixed(page[i].object);
      }
    });
    if (objects.empty()) {
      done({});
      return;
    }
    send_transfer_request(
        node_context, node, verb, objects, [done](std::string_view) { done({}); }, done);
  };
  send_transfer_request(node_context, node, Verb::stream_fetch, offer, send_requested_objects,
                        done);
}

// Syncs in every commit log mode, because the sender erases its replica after the response.
void confirm_when_durable(NodeContext& node_context, const RequestHeader& request,
                          const std::string& response) {
  node_context.store.sync_commit_log([&node_context, request, response](const Status& status) {
    if (status.is_ok()) {
      node_context.messaging.send_response(request, response);
    } else {
      node_context.messaging.send_failure(request);
    }
  });
}

bool can_accept_object(const NodeContext& node_context, const ObjectKey& name) {
  return node_context.has_ring_view && !node_context.is_rejecting_writes &&
         node_context.replica_store.is_primary_for(name);
}

void handle_offer(NodeContext& node_context, const RequestHeader& request, ByteReader in) {
  std::string request_flags;
  while (!in.empty()) {
    const ObjectKey name = decode_object_key(in);
    if (!can_accept_object(node_context, name)) {
      node_context.messaging.send_failure(request);
      return;
    }
    const std::uint64_t local_digest = server::hash_bytes(
        node_context.replica_store.find(node_context.peers.get_local_address(), name));
    request_flags +=
        local_digest == in.read_fixed<std::uint64_t>() ? object_present : object_requested;
  }
  confirm_when_durable(node_context, request, request_flags);
}

void receive_objects(NodeContext& node_context, const RequestHeader& request, ByteReader in) {
  while (!in.empty()) {
    const ObjectKey name = decode_object_key(in);
    if (!can_accept_object(node_context, name)) {
      node_context.messaging.send_failure(request);
      return;
    }
    node_context.replica_store.merge_object(node_context.peers.get_local_address(), name,
                                            decode_object(in.read_length_prefixed()), {});
    node_context.context.coverage.record_hit(request.verb == Verb::hint
                                                 ? server::CoveragePoint::hint_replay
                                                 : server::CoveragePoint::range_stream);
  }
  confirm_when_durable(node_context, request, {});
}

}  // namespace

void transfer_objects(NodeContext& node_context, Address node, Verb verb,
                      const std::vector<StoredObject>& stored_objects, const StatusCallback& done) {
  Jobs pages;
  for (auto next = stored_objects.begin(); next != stored_objects.end();) {
    std::vector<StoredObject> page;
    for (std::size_t bytes = 0; next != stored_objects.end() && bytes < page_bytes; ++next) {
      bytes += page.emplace_back(*next).object.size() + next->name.key.size();
    }
    pages.emplace_back(
        [&node_context, node, verb, page = std::move(page)](const StatusCallback& sent) {
          send_page(node_context, node, verb, page, sent);
        });
  }
  run_sequentially(node_context.context.host, std::move(pages), done);
}

void register_transfer_handlers(NodeContext& node_context) {
  node_context.messaging.register_handler(
      Verb::stream_fetch, [&node_context](const RequestHeader& request, std::string_view bytes) {
        handle_offer(node_context, request, ByteReader(bytes));
      });
  for (const Verb verb : {Verb::hint, Verb::stream_push}) {
    node_context.messaging.register_handler(
        verb, [&node_context](const RequestHeader& request, std::string_view bytes) {
          receive_objects(node_context, request, ByteReader(bytes));
        });
  }
}

}  // namespace faultline::kv
