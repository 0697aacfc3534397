#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "server/data/read.h"

namespace faultline::server {

// Hashes of a span of tokens, of its halves, of their halves, and so on. Two replicas find where
// they differ by comparing trees instead of data.
class MerkleTree {
 public:
  static constexpr int max_depth = 15;

  MerkleTree(TokenSpan span, int depth);

  // `token` must be in the span. The order of calls does not matter.
  void add_digest(Token token, std::uint64_t digest);
  // Returns the sorted spans of the leaves that differ, with adjacent spans merged. `other` must
  // have the same span and depth.
  std::vector<TokenSpan> find_differences(const MerkleTree& other) const;

  void encode_hashes(ByteWriter& out) const;
  // Throws MalformedBytesError.
  void decode_hashes(ByteReader& in);

 private:
  std::size_t get_leaf_count() const { return hashes_.size() / 2; }
  void collect_differences(const MerkleTree& other, std::size_t node,
                           std::vector<TokenSpan>& differences) const;

  TokenSpan span_;
  __uint128_t leaf_width_;
  std::vector<std::uint64_t> hashes_;  // the root is at 1, and the children of n at 2n and 2n + 1
};

}  // namespace faultline::server
