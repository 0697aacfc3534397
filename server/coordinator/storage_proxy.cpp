#include "server/coordinator/storage_proxy.h"

#include <utility>

#include "server/coordinator/truncation.h"
#include "server/paxos/acceptor.h"

namespace faultline::server {

StorageProxy::StorageProxy(const ReplicaContext& replica, std::string cluster_name)
    : replica_(replica),
      cluster_name_(std::move(cluster_name)),
      timestamps_(replica.context.host),
      reader_(replica),
      proposer_{replica, reader_, timestamps_},
      batchlog_(replica),
      counters_(replica) {
  register_write_handlers(replica);
  register_read_handlers(replica);
  register_paxos_handlers(replica);
  register_truncate_handler(replica);
}

void StorageProxy::write_mutations(std::vector<Mutation> mutations, WriteKind kind,
                                   ConsistencyLevel level, WriteHandler done) {
  if (mutations.empty()) {
    done(nullptr);
    return;
  }
  for (const Mutation& mutation : mutations) {
    if (replica_.catalog.find_table(mutation.table)) continue;
    const cql::Error error = make_unknown_table_error();
    done(&error);
    return;
  }
  if (kind == WriteKind::logged_batch && mutations.size() > 1 &&
      level != ConsistencyLevel::node_local) {
    batchlog_.write_batch(mutations, level, done);
    return;
  }
  WriteHandler on_write_done = make_write_barrier(mutations.size(), std::move(done));
  for (const Mutation& mutation : mutations) {
    if (kind == WriteKind::counter) {
      counters_.write_counter(mutation,
                              level == ConsistencyLevel::node_local ? ConsistencyLevel::one : level,
                              on_write_done);
    } else if (level == ConsistencyLevel::node_local) {
      write_locally(mutation, on_write_done);
    } else {
      ReplicaWrite write = make_write(replica_, mutation, level);
      // The preceding mutations have been sent, and are not rolled back.
      if (const auto error = check_available(*write.plan, replica_.members)) {
        on_write_done(&*error);
        return;
      }
      if (mutations.size() == 1) {
        send_write(replica_, std::move(write), std::move(on_write_done));
        return;
      }
      write.type = "UNLOGGED_BATCH";
      send_write(replica_, std::move(write), on_write_done);
    }
  }
}

void StorageProxy::write_locally(const Mutation& mutation, const WriteHandler& done) {
  replica_.store.apply_mutation(mutation, [done](const Status& status) {
    const cql::Error error = make_write_error({ConsistencyLevel::one, 1, 0, 1}, "SIMPLE");
    done(status.is_ok() ? nullptr : &error);
  });
}

void StorageProxy::compare_and_set(CasRequest request, WriteHandler done) {
  proposer_.compare_and_set(std::move(request), std::move(done));
}

void StorageProxy::read_partitions(ReadCommand command, ConsistencyLevel level, ReadHandler done) {
  if (is_serial(level)) {
    proposer_.read_serially(command, level, done);
    return;
  }
  reader_.coordinate_read(std::move(command), level, replica_.get_time(), std::move(done));
}

void StorageProxy::truncate_table(TablePtr table, WriteHandler done) {
  truncate_on_all_nodes(replica_, table->id, done);
}

std::vector<NodeDescription> StorageProxy::get_nodes() const {
  std::vector<NodeDescription> descriptions;
  for (NodeId node = 0; node < replica_.members.size(); ++node) {
    const Member& member = replica_.members[node];
    if (node != self && !member.has_tokens()) continue;
    const ApplicationState& state = member.state;
    descriptions.push_back({member.address, state.client_endpoint, state.node_info, state.host_id,
                            state.schema_version});
  }
  return descriptions;
}

}  // namespace faultline::server
