#include "server/paxos/messages.h"

#include "server/data/encoding.h"

namespace faultline::server {
namespace {

Ballot decode_ballot(ByteReader& in) {
  return {in.read_fixed<Timestamp>(), in.read_fixed<std::uint64_t>()};
}

}  // namespace

const Ballot& PaxosState::get_latest_ballot() const {
  const Ballot& proposed =
      accepted.ballot.is_after(committed.ballot) ? accepted.ballot : committed.ballot;
  return promised.is_after(proposed) ? promised : proposed;
}

void encode_paxos_field(ByteWriter& out, const Ballot& ballot) {
  out.write_fixed(ballot.timestamp);
  out.write_fixed(ballot.tag);
}

void encode_paxos_field(ByteWriter& out, const Proposal& proposal) {
  out.write_length_prefixed(proposal.mutation);
  encode_paxos_field(out, proposal.ballot);
}

void encode_paxos_field(ByteWriter& out, const PaxosState& state) {
  encode_paxos_field(out, state.promised);
  encode_paxos_field(out, state.accepted);
  encode_paxos_field(out, state.committed);
}

Proposal decode_proposal(ByteReader& in) {
  return {std::string(in.read_length_prefixed()), decode_ballot(in)};
}

PaxosState decode_paxos_state(ByteReader& in) {
  return {decode_ballot(in), decode_proposal(in), decode_proposal(in)};
}

Mutation decode_proposal_mutation(const Proposal& proposal) {
  ByteReader in(proposal.mutation);
  return decode_mutation(in);
}

}  // namespace faultline::server
