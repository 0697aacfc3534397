#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/node.h"

namespace faultline {

enum class Partitioner : std::uint8_t { murmur3, random, byte_ordered, order_preserving };

// A token of any partitioner, as bytes that sort in the order of the ring.
using RingToken = std::string;

// Returns the spelling that `--partitioner` accepts, such as `byte-ordered`.
std::string_view get_name(Partitioner partitioner);
// Also accepts Cassandra's class names. Throws InputError.
Partitioner parse_partitioner(std::string_view name);
// Whether keys are hashed, so that a range's width equals its fraction of the data.
bool is_hash_partitioner(Partitioner partitioner);
// Returns the partitioner that prints such `tokens`, preferring Murmur3 if several do.
Partitioner infer_partitioner(std::span<const std::string_view> tokens);

// Parses a token as nodetool prints it. Throws InputError.
RingToken parse_token(Partitioner partitioner, std::string_view text);
std::string format_token(Partitioner partitioner, const RingToken& token);
RingToken compute_key_token(Partitioner partitioner, std::string_view key);
RingToken to_ring_token(Token murmur3);

// Returns the position of `token` on the ring, from 0 to 1.
double get_token_position(Partitioner partitioner, const RingToken& token);
// The inverse of `get_token_position`, for a hash partitioner.
RingToken get_token_at_position(Partitioner partitioner, double position);

}  // namespace faultline
