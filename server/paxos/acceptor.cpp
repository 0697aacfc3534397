#include "server/paxos/acceptor.h"

#include <utility>

#include "server/coordinator/truncation.h"
#include "server/paxos/messages.h"

namespace faultline::server {
namespace {

// One request, and the stored state of its partition.
class PaxosAcceptor {
 public:
  PaxosAcceptor(const ReplicaContext& replica, const RequestHeader& request, ByteReader in)
      : replica_(replica), request_(request), proposal_(decode_proposal(in)) {
    const Mutation mutation = decode_proposal_mutation(proposal_);
    table_ = replica.require_table(mutation.table)->id;
    key_ = to_bytes(table_) + mutation.update.key.bytes;
  }

  void handle_prepare() const {
    PaxosState state = load_state();
    const bool is_promised = proposal_.ballot.is_after(state.get_latest_ballot());
    if (is_promised) state.promised = proposal_.ballot;
    std::string reply = write_to_bytes([&](ByteWriter& out) {
      out.write_vint(is_promised);
      encode_paxos_field(out, state);
    });
    if (is_promised) {
      save_state(state, std::move(reply));
    } else {
      replica_.messenger.send_response(request_, std::move(reply));
    }
  }

  void handle_propose() const {
    PaxosState state = load_state();
    if (replica_.context.has_bug(Bug::paxos_forgets_promise)) state.promised = {};
    if (proposal_.ballot != state.get_latest_ballot() &&
        !proposal_.ballot.is_after(state.get_latest_ballot())) {
      replica_.messenger.send_response(request_, to_bytes<std::uint8_t>(0));
      return;
    }
    if (proposal_.ballot != state.committed.ballot) state.accepted = proposal_;
    save_state(state, to_bytes<std::uint8_t>(1));
  }

  // Applies the mutation before recording the commit, so that a proposer that sees the commit on
  // this replica can also read its data here.
  void handle_commit() const {
    if (proposal_.ballot.timestamp < get_truncation_time(replica_, table_)) {
      record_commit();
      return;
    }
    replica_.store.apply_mutation(std::string_view(proposal_.mutation),
                                  [*this](const Status& status) {
                                    if (status.is_ok()) {
                                      record_commit();
                                    } else {
                                      replica_.messenger.send_failure(request_);
                                    }
                                  });
  }

 private:
  void record_commit() const {
    PaxosState state = load_state();
    if (!state.committed.ballot.is_after(proposal_.ballot)) state.committed = proposal_;
    if (!state.accepted.ballot.is_after(proposal_.ballot)) state.accepted = {};
    save_state(state, {});
  }

  PaxosState load_state() const {
    const MetadataMap& states = replica_.store.get_state(MetadataNamespace::paxos);
    const auto stored = states.find(key_);
    if (stored == states.end()) return {};
    ByteReader in(stored->second);
    return decode_paxos_state(in);
  }

  void save_state(const PaxosState& state, std::string reply) const {
    replica_.store.put_state(MetadataNamespace::paxos, key_, write_to_bytes([&](ByteWriter& out) {
                               encode_paxos_field(out, state);
                             }),
                             [&messaging = replica_.messenger, request = request_,
                              reply = std::move(reply)](const Status& status) {
                               if (status.is_ok()) {
                                 messaging.send_response(request, reply);
                               } else {
                                 messaging.send_failure(request);
                               }
                             });
  }

  const ReplicaContext& replica_;
  RequestHeader request_;
  Proposal proposal_;
  TableId table_ = 0;
  std::string key_;
};

}  // namespace

void register_paxos_handlers(const ReplicaContext& replica) {
  const auto register_step = [&](Verb verb, void (PaxosAcceptor::*step)() const) {
    replica.messenger.register_handler(
        verb, [&replica, step](const RequestHeader& request, std::string_view payload) {
          (PaxosAcceptor(replica, request, ByteReader(payload)).*step)();
        });
  };
  register_step(Verb::paxos_prepare, &PaxosAcceptor::handle_prepare);
  register_step(Verb::paxos_propose, &PaxosAcceptor::handle_propose);
  register_step(Verb::paxos_commit, &PaxosAcceptor::handle_commit);
}

}  // namespace faultline::server
