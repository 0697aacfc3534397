#include "server/coordinator/truncation.h"

namespace faultline::server {
namespace {

std::string make_truncation_key(TableId table) { return "cut" + to_bytes(table); }

void report_truncate_error(const WriteHandler& done, const std::string& reason) {
  const cql::Error error{.code = cql::ErrorCode::truncate,
                         .message = "Error during truncate: " + reason};
  done(&error);
}

}  // namespace

void truncate_on_all_nodes(const ReplicaContext& replica, TableId table, const WriteHandler& done) {
  const NodeIds nodes = replica.members.select_nodes(&Member::has_tokens);
  if (replica.filter_live_nodes(nodes) != nodes) {
    report_truncate_error(done, "Cannot achieve consistency level ALL");
    return;
  }
  replica.messenger.send_request_to_all(
      nodes, Verb::truncate, to_bytes(table),
      replica.get_time() + replica.get_settings().truncate_request_timeout,
      [done, remaining_count = nodes.size()](NodeId, MessagingService::Response response) mutable {
        if (!response) {
          report_truncate_error(done, "a replica failed");
          return true;
        }
        --remaining_count;
        if (remaining_count == 0) done(nullptr);
        return remaining_count == 0;
      },
      [done] { report_truncate_error(done, "Truncate timed out"); });
}

void register_truncate_handler(const ReplicaContext& replica) {
  replica.messenger.register_handler(
      Verb::truncate, [&replica](const RequestHeader& request, std::string_view payload) {
        const TableId table = replica.require_table(ByteReader(payload).read_fixed<TableId>())->id;
        replica.store.put_state(MetadataNamespace::node, make_truncation_key(table),
                                to_bytes(replica.context.host.get_wall_clock()), {});
        replica.counter_cache.invalidate_table(table);
        replica.store.truncate_table(table, replica.messenger.make_ack_callback(request));
      });
}

Timestamp get_truncation_time(const ReplicaContext& replica, TableId table) {
  const MetadataMap& state = replica.store.get_state(MetadataNamespace::node);
  const auto entry = state.find(make_truncation_key(table));
  return entry == state.end() ? no_timestamp : ByteReader(entry->second).read_fixed<Timestamp>();
}

}  // namespace faultline::server
