#include "server/repair/merkle_tree.h"

#include <algorithm>

namespace faultline::server {
namespace {

std::uint64_t get_token_distance(Token from, Token to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

}  // namespace

MerkleTree::MerkleTree(TokenSpan span, int depth)
    : span_(span),
      leaf_width_(static_cast<__uint128_t>(get_token_distance(span.first, span.last) >> depth) + 1),
      hashes_(std::size_t{2} << depth) {}

void MerkleTree::add_digest(Token token, std::uint64_t digest) {
  const auto leaf = static_cast<std::size_t>(get_token_distance(span_.first, token) / leaf_width_);
  for (std::size_t node = get_leaf_count() + leaf; node > 0; node /= 2) hashes_[node] += digest;
}

std::vector<TokenSpan> MerkleTree::find_differences(const MerkleTree& other) const {
  std::vector<TokenSpan> differences;
  collect_differences(other, 1, differences);
  return differences;
}

void MerkleTree::collect_differences(const MerkleTree& other, std::size_t node,
                                     std::vector<TokenSpan>& differences) const {
  if (hashes_[node] == other.hashes_[node]) return;
  if (node < get_leaf_count()) {
    collect_differences(other, 2 * node, differences);
    collect_differences(other, 2 * node + 1, differences);
    return;
  }
  const auto get_token_at_offset = [&](__uint128_t offset) {
    offset = std::min<__uint128_t>(offset, get_token_distance(span_.first, span_.last));
    return static_cast<Token>(static_cast<std::uint64_t>(span_.first) +
                              static_cast<std::uint64_t>(offset));
  };
  const __uint128_t begin = (node - get_leaf_count()) * leaf_width_;
  const TokenSpan leaf{get_token_at_offset(begin), get_token_at_offset(begin + leaf_width_ - 1)};
  if (!differences.empty() && get_token_distance(differences.back().last, leaf.first) == 1) {
    differences.back().last = leaf.last;
  } else {
    differences.push_back(leaf);
  }
}

void MerkleTree::encode_hashes(ByteWriter& out) const {
  for (std::size_t node = get_leaf_count(); node < hashes_.size(); ++node)
    out.write_vint(hashes_[node]);
}

void MerkleTree::decode_hashes(ByteReader& in) {
  for (std::size_t node = get_leaf_count(); node < hashes_.size(); ++node)
    hashes_[node] = in.read_vint();
  for (std::size_t node = get_leaf_count() - 1; node > 0; --node) {
    hashes_[node] = hashes_[2 * node] + hashes_[2 * node + 1];
  }
}

}  // namespace faultline::server
