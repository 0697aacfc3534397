#pragma once

#include <cstdint>
#include <string>

#include "base/bytes.h"
#include "server/data/partition.h"

namespace faultline::server {

// Only `timestamp` orders ballots. `tag` distinguishes ballots with equal timestamps.
struct Ballot {
  Timestamp timestamp = no_timestamp;
  std::uint64_t tag = 0;

  bool is_after(const Ballot& other) const { return timestamp > other.timestamp; }
  bool operator==(const Ballot&) const = default;
};

// The payload of prepare, propose and commit. In a prepare, the update has only the partition key.
struct Proposal {
  std::string mutation;  // encoded; empty if there is no proposal
  Ballot ballot;
};

// A replica's Paxos state for one partition, which is also its response to a prepare.
struct PaxosState {
  Ballot promised;
  Proposal accepted;  // until it, or a later one, is committed
  Proposal committed;

  const Ballot& get_latest_ballot() const;
};

void encode_paxos_field(ByteWriter& out, const Ballot& ballot);
void encode_paxos_field(ByteWriter& out, const Proposal& proposal);
void encode_paxos_field(ByteWriter& out, const PaxosState& state);
Proposal decode_proposal(ByteReader& in);
PaxosState decode_paxos_state(ByteReader& in);

// `proposal.mutation` must not be empty.
Mutation decode_proposal_mutation(const Proposal& proposal);

}  // namespace faultline::server
