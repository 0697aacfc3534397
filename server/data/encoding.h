#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "server/bug.h"
#include "server/data/partition.h"

// The binary encoding used for messages, hints, the commit log and SSTables. Decoding throws
// `MalformedBytesError`.
namespace faultline::server {

void encode_to_writer(ByteWriter& out, const PartitionKey& key);
void encode_to_writer(ByteWriter& out, const Partition& partition);
void encode_to_writer(ByteWriter& out, const Mutation& mutation);
std::string encode_mutation(const Mutation& mutation);

PartitionKey decode_key(ByteReader& in);
Partition decode_partition(ByteReader& in);
Mutation decode_mutation(ByteReader& in);
// Decodes another node's wall clock time. Throws `MalformedBytesError` if its magnitude exceeds
// 2^40, which prevents overflow in date arithmetic.
Seconds decode_date(ByteReader& in);

// A hash that is the same on all nodes and in all builds.
std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0);

// Computes the hash used by digest reads and Merkle trees. As in Cassandra, it excludes local
// deletion times. Returns 0 for an empty `partition`.
std::uint64_t compute_digest(const Partition& partition, Bug bug);

}  // namespace faultline::server
