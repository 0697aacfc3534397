#include "server/membership/schema_sync.h"

namespace faultline::server {
namespace {

constexpr Duration retry_period = 1s;

}  // namespace

SchemaSynchronizer::SchemaSynchronizer(const ReplicaContext& replica, Gossiper& gossiper)
    : replica_(replica), retry_task_(replica.context.host, retry_period, retry_period, [this] {
        for (NodeId peer = 1; peer < replica_.members.size(); ++peer) check_peer_version(peer);
      }) {
  SchemaCatalog& catalog = replica.catalog;
  MessagingService& messaging = replica.messenger;
  messaging.register_handler(
      Verb::schema_push,
      [&catalog](const RequestHeader&, std::string_view schema) { catalog.merge_schema(schema); });
  messaging.register_handler(Verb::schema_pull,
                             [&](const RequestHeader& request, std::string_view) {
                               messaging.send_response(request, catalog.get_encoded_schema());
                             });
  catalog.add_listener([&](const Schema&, bool is_local_change) {
    for (NodeId peer = 1; is_local_change && peer < replica.members.size(); ++peer) {
      if (replica.members[peer].is_alive)
        messaging.send_one_way(peer, Verb::schema_push, catalog.get_encoded_schema());
    }
    gossiper.update_local_state(
        [&](ApplicationState& state) { state.schema_version = catalog.get_version(); });
  });
}

void SchemaSynchronizer::check_peer_version(NodeId peer) {
  if (!has_different_schema(peer)) return;
  retry_task_.schedule_run();
  if (!pulling_.insert(peer).second) return;
  replica_.messenger.send_request(peer, Verb::schema_pull, {},
                                  replica_.get_time() + replica_.get_settings().request_timeout,
                                  [this, peer](MessagingService::Response schema) {
                                    pulling_.erase(peer);
                                    if (schema) replica_.catalog.merge_schema(*schema);
                                  });
}

bool SchemaSynchronizer::has_schema_agreement() const {
  for (NodeId peer = 1; peer < replica_.members.size(); ++peer) {
    if (has_different_schema(peer)) return false;
  }
  return true;
}

bool SchemaSynchronizer::has_different_schema(NodeId peer) const {
  const Member& member = replica_.members[peer];
  return peer != self && member.is_alive &&
         member.state.schema_version != replica_.catalog.get_version();
}

}  // namespace faultline::server
