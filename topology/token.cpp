#include "topology/token.h"

#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace faultline {
namespace {

constexpr std::uint64_t first_multiplier = 0x87C37B91114253D5;
constexpr std::uint64_t second_multiplier = 0x4CF5AD432745937F;

std::uint64_t mix_low_word(std::uint64_t word) {
  return std::rotl(word * first_multiplier, 31) * second_multiplier;
}
std::uint64_t mix_high_word(std::uint64_t word) {
  return std::rotl(word * second_multiplier, 33) * first_multiplier;
}

std::uint64_t finalize_hash(std::uint64_t hash) {
  hash = (hash ^ (hash >> 33)) * 0xFF51AFD7ED558CCD;
  hash = (hash ^ (hash >> 33)) * 0xC4CEB9FE1A85EC53;
  return hash ^ (hash >> 33);
}

}  // namespace

// Differs from standard MurmurHash3: Cassandra sign-extends each byte of the tail.
Token compute_murmur3_token(std::string_view key) {
  constexpr Token min_token = std::numeric_limits<Token>::min();
  if (key.empty()) return min_token;

  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::array<std::uint64_t, 2> block{};
  std::string_view rest = key;
  for (; rest.size() >= sizeof block; rest.remove_prefix(sizeof block)) {
    std::memcpy(block.data(), rest.data(), sizeof block);
    low = (std::rotl(low ^ mix_low_word(block[0]), 27) + high) * 5 + 0x52DCE729;
    high = (std::rotl(high ^ mix_high_word(block[1]), 31) + low) * 5 + 0x38495AB5;
  }
  block = {};
  for (std::size_t i = 0; i < rest.size(); ++i) {
    block[i / 8] ^= static_cast<std::uint64_t>(static_cast<std::int8_t>(rest[i])) << (i % 8 * 8);
  }
  low ^= mix_low_word(block[0]) ^ key.size();
  high ^= mix_high_word(block[1]) ^ key.size();

  low += high;
  high += low;
  const auto token = static_cast<Token>(finalize_hash(low) + finalize_hash(high));
  return token == min_token ? std::numeric_limits<Token>::max() : token;
}

}  // namespace faultline
