#include "server/paxos/proposer.h"

#include <algorithm>
#include <utility>

#include "server/coordinator/write_executor.h"
#include "server/data/encoding.h"
#include "server/paxos/messages.h"

namespace faultline::server {
namespace {

constexpr Duration max_backoff = 100ms;

ConsistencyLevel get_quorum_level(ConsistencyLevel serial) {
  return serial == ConsistencyLevel::local_serial ? ConsistencyLevel::local_quorum
                                                  : ConsistencyLevel::quorum;
}

// Sets the cells of `update` to the ballot's `timestamp`. Deletions of more than one cell get
// `timestamp - 1`, so that they do not shadow the cells of the same update.
void set_update_timestamp(Partition& update, Timestamp timestamp) {
  for_each_timestamp(update,
                     [&](Timestamp& deletion_timestamp) { deletion_timestamp = timestamp - 1; });
  const auto set_cell_timestamps = [&](Row& row) {
    for (Cell& cell : row.cells) {
      if (cell.kind != CellKind::collection_tombstone) cell.timestamp = timestamp;
    }
  };
  set_cell_timestamps(update.statics);
  for (Row& row : update.rows) set_cell_timestamps(row);
}

// One LWT or serial read, including its retries with new ballots. A request without the condition
// callback is a read.
class PaxosOperation : public std::enable_shared_from_this<PaxosOperation> {
 public:
  PaxosOperation(const PaxosProposer& proposer, CasRequest request, WriteHandler done)
      : proposer_(proposer),
        replica_(proposer.replica),
        request_(std::move(request)),
        done_(std::move(done)),
        start_time_(replica_.get_time()),
        deadline_(replica_.compute_deadline(start_time_,
                                            replica_.get_settings().write_request_timeout)) {}

  void send_prepare() {
    if (!select_participants()) return;
    const Duration contention_timeout = replica_.get_settings().cas_contention_timeout;
    if (replica_.get_time() >= replica_.compute_deadline(start_time_, contention_timeout)) {
      report_timeout(0);
      return;
    }
    ballot_ = {proposer_.timestamps.generate_timestamp_above(max_seen_timestamp_),
               replica_.context.host.get_random().next_uint64()};
    promises_.clear();
    replica_.messenger.send_request_to_all(
        participants_, Verb::paxos_prepare, encode_payload(make_empty_proposal()), deadline_,
        [shared_this = shared_from_this()](NodeId from, MessagingService::Response response) {
          return response && shared_this->on_promise(from, ByteReader(*response));
        },
        [shared_this = shared_from_this()] {
          shared_this->report_timeout(static_cast<int>(shared_this->promises_.size()));
        });
  }

 private:
  // Whether a proposal is this operation's or an unfinished one of another proposer.
  enum class ProposalOrigin : std::uint8_t { local, foreign };

  bool select_participants() {
    const ReplicaPlanPtr plan = replica_.ring.get_write_plan(
        replica_.get_replication(*request_.read.table), request_.read.key->token, request_.serial);
    const ReplicaQuota& quota = plan->requirement.front();
    participants_ = replica_.filter_live_nodes(quota.nodes);
    required_count_ = quota.required_count;
    std::optional<cql::Error> error = check_available(*plan, replica_.members);
    const auto pending_count =
        std::ranges::count_if(std::span(plan->replicas).last(plan->pending_count),
                              [&](NodeId node) { return contains(quota.nodes, node); });
    if (!error && pending_count > 1) {  // two majorities might then share no node
      error = make_unavailable_error(request_.serial, static_cast<int>(quota.nodes.size()) + 1,
                                     static_cast<int>(participants_.size()));
    }
    if (error) done_(&*error);
    return !error;
  }

  bool on_promise(NodeId from, ByteReader in) {
    const bool promised = in.read_vint() != 0;
    PaxosState state = decode_paxos_state(in);
    max_seen_timestamp_ = std::max(max_seen_timestamp_, state.get_latest_ballot().timestamp);
    if (!promised) {
      schedule_retry();
      return true;
    }
    promises_.emplace_back(from, std::move(state));
    if (std::ssize(promises_) < required_count_) return false;
    finish_earlier_rounds();
    return true;
  }

  // Before a new proposal, the previous value must be decided and committed on all promising
  // replicas.
  void finish_earlier_rounds() {
    const Proposal* accepted = &promises_.front().second.accepted;
    const Proposal* committed = &promises_.front().second.committed;
    for (const auto& [node, state] : promises_) {
      if (state.accepted.ballot.is_after(accepted->ballot)) accepted = &state.accepted;
      if (state.committed.ballot.is_after(committed->ballot)) committed = &state.committed;
    }
    if (accepted->ballot.is_after(committed->ballot)) {
      Partition update = decode_proposal_mutation(*accepted).update;
      if (!update.empty()) {
        replica_.context.coverage.record_hit(CoveragePoint::paxos_foreign_proposal);
        send_proposal(std::move(update), ProposalOrigin::foreign);
        return;
      }
    }
    bool is_commit_on_all = true;
    for (const auto& [node, state] : promises_) {
      if (state.committed.ballot == committed->ballot) continue;
      is_commit_on_all = false;
      replica_.context.coverage.record_hit(CoveragePoint::paxos_missed_commit);
      replica_.messenger.send_message(
          node, Verb::paxos_commit, encode_payload(*committed), 0,
          replica_.get_time() + replica_.get_settings().write_request_timeout);
    }
    if (is_commit_on_all) {
      read_and_evaluate_condition();
    } else {
      send_prepare();
    }
  }

  void read_and_evaluate_condition() {
    if (!request_.decide) {
      if (replica_.get_settings().paxos_linearizable_reads) {
        send_empty_proposal();
      } else {
        done_(nullptr);
      }
      return;
    }
    proposer_.reader.coordinate_read(
        request_.read, get_quorum_level(request_.serial), start_time_,
        [shared_this = shared_from_this()](const cql::Error* error, const ReadResult& current) {
          if (error != nullptr) {
            shared_this->done_(error);
            return;
          }
          auto update = shared_this->request_.decide(current, shared_this->ballot_.timestamp);
          if (update) {
            shared_this->send_proposal(std::move(*update), ProposalOrigin::local);
          } else {
            shared_this->send_empty_proposal();
          }
        });
  }

  // Supersedes a proposal that only replicas outside this majority have accepted, which could
  // otherwise be committed after this operation has reported its absence (CASSANDRA-12126).
  void send_empty_proposal() {
    if (replica_.context.has_bug(Bug::paxos_skips_empty_proposal)) {
      done_(nullptr);
      return;
    }
    send_proposal({.key = *request_.read.key}, ProposalOrigin::local);
  }

  void send_proposal(Partition update, ProposalOrigin origin) {
    set_update_timestamp(update, ballot_.timestamp);
    proposed_ = {request_.read.table->id, std::move(update)};
    accept_count_ = reject_count_ = 0;
    replica_.messenger.send_request_to_all(
        participants_, Verb::paxos_propose, encode_payload({encode_mutation(proposed_), ballot_}),
        deadline_,
        [shared_this = shared_from_this(), origin](NodeId, MessagingService::Response response) {
          return response && shared_this->on_vote(ByteReader(*response).read_vint() != 0, origin);
        },
        [shared_this = shared_from_this()] {
          shared_this->report_timeout(shared_this->accept_count_);
        });
  }

  bool on_vote(bool accepted, ProposalOrigin origin) {
    if (accepted) {
      ++accept_count_;
    } else {
      ++reject_count_;
    }
    const int outstanding_count =
        static_cast<int>(participants_.size()) - accept_count_ - reject_count_;
    const bool should_wait = origin == ProposalOrigin::foreign
                                 ? accept_count_ + outstanding_count >= required_count_
                                 : outstanding_count > 0;
    if (accept_count_ >= required_count_) {
      if (proposed_.update.empty()) {
        done_(nullptr);
      } else {
        send_commit(origin);
      }
    } else if (should_wait) {
      return false;
    } else if (origin == ProposalOrigin::local && accept_count_ > 0) {
      report_timeout(accept_count_);  // another proposer may complete it, so it must not be retried
    } else {
      schedule_retry();
    }
    return true;
  }

  void send_commit(ProposalOrigin origin) {
    if (!replica_.catalog.find_table(proposed_.table)) {
      report_timeout(0);
      return;
    }
    ReplicaWrite write = make_write(replica_, proposed_, request_.commit);
    // Checked only at commit, so a write can fail with Unavailable and still take effect.
    if (const auto error = check_available(*write.plan, replica_.members)) {
      done_(&*error);
      return;
    }
    write.type = "CAS";
    write.verb = Verb::paxos_commit;
    write.suffix = write_to_bytes([&](ByteWriter& out) { encode_paxos_field(out, ballot_); });
    write.deadline = deadline_;
    if (origin == ProposalOrigin::foreign) write.hint_policy = HintPolicy::unresponsive_only;
    const WriteHandler next = [shared_this = shared_from_this(), origin](const cql::Error* error) {
      if (error == nullptr && origin == ProposalOrigin::foreign) {
        shared_this->send_prepare();
      } else {
        shared_this->done_(error);
      }
    };
    if (request_.commit != ConsistencyLevel::any) {
      send_write(replica_, std::move(write), next);
      return;
    }
    send_write(replica_, std::move(write), [](const cql::Error*) {});
    // Without a backoff, the next round could overtake the commit and repeat this proposal forever.
    if (origin == ProposalOrigin::foreign) {
      schedule_retry();
    } else {
      done_(nullptr);
    }
  }

  void schedule_retry() {
    Host& host = replica_.context.host;
    replica_.context.coverage.record_hit(CoveragePoint::paxos_contention);
    host.schedule_task(host.get_random().next_between(Duration::zero(), max_backoff),
                       [shared_this = shared_from_this()] { shared_this->send_prepare(); });
  }

  void report_timeout(int received) {
    const cql::Error error = make_write_error({request_.serial, required_count_, received}, "CAS");
    done_(&error);
  }

  Proposal make_empty_proposal() const {
    return {encode_mutation(Mutation{request_.read.table->id, {.key = *request_.read.key}}),
            ballot_};
  }

  static std::string encode_payload(const Proposal& proposal) {
    return write_to_bytes([&](ByteWriter& out) { encode_paxos_field(out, proposal); });
  }

  PaxosProposer proposer_;
  const ReplicaContext& replica_;
  CasRequest request_;
  WriteHandler done_;
  Time start_time_;
  Time deadline_;  // of every phase
  NodeIds participants_;
  int required_count_ = 0;
  Ballot ballot_;
  Timestamp max_seen_timestamp_ = no_timestamp;
  std::vector<std::pair<NodeId, PaxosState>> promises_;
  Mutation proposed_;
  int accept_count_ = 0;
  int reject_count_ = 0;
};

}  // namespace

void PaxosProposer::compare_and_set(CasRequest request, WriteHandler done) const {
  std::make_shared<PaxosOperation>(*this, std::move(request), std::move(done))->send_prepare();
}

void PaxosProposer::read_serially(const ReadCommand& command, ConsistencyLevel level,
                                  const ReadHandler& done) const {
  const auto on_paxos_done = [&reader = reader, command, level, done,
                              start_time = replica.get_time()](const cql::Error* error) {
    if (error == nullptr) {
      reader.coordinate_read(command, get_quorum_level(level), start_time, done);
      return;
    }
    if (error->code == cql::ErrorCode::unavailable) {
      done(error, {});
      return;
    }
    const cql::Error read_failure =
        make_read_error({level, error->required, 0, error->failure_count}, false);
    done(&read_failure, {});
  };
  compare_and_set({.read = {.table = command.table, .key = command.key},
                   .serial = level,
                   .commit = get_quorum_level(level)},
                  on_paxos_done);
}

}  // namespace faultline::server
