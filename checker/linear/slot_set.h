#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace faultline::linear {

// A bitset of the slots of pending operations. Unlike `std::bitset`, it can be iterated and hashed
// a word at a time.
template <int WordCount>
class SlotSet {
 public:
  static constexpr int capacity = WordCount * 64;

  static SlotSet make_singleton(int slot) {
    SlotSet slots;
    slots.words_[slot / 64] = std::uint64_t{1} << (slot % 64);
    return slots;
  }

  bool contains(int slot) const { return ((words_[slot / 64] >> (slot % 64)) & 1) != 0; }
  explicit operator bool() const {
    std::uint64_t any = 0;
    for (const std::uint64_t word : words_) any |= word;
    return any != 0;
  }
  int count() const {
    int total = 0;
    for (const std::uint64_t word : words_) total += count_set_bits(word);
    return total;
  }
  // The lowest member. There must be one.
  int find_first() const {
    int word = 0;
    while (word + 1 < WordCount && words_[word] == 0) ++word;
    return word * 64 + std::countr_zero(words_[word]);
  }
  std::uint64_t hash(std::uint64_t seed) const {
    for (const std::uint64_t word : words_)
      seed = (std::rotl(seed, 29) ^ word) * 0x9E3779B97F4A7C15;
    return seed;
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for (int word = 0; word < WordCount; ++word) {
      for (std::uint64_t remaining = words_[word]; remaining != 0; remaining &= remaining - 1) {
        visit(word * 64 + std::countr_zero(remaining));
      }
    }
  }

  SlotSet& operator|=(const SlotSet& other) {
    for (int word = 0; word < WordCount; ++word) words_[word] |= other.words_[word];
    return *this;
  }
  SlotSet& operator-=(const SlotSet& other) {
    for (int word = 0; word < WordCount; ++word) words_[word] &= ~other.words_[word];
    return *this;
  }
  SlotSet& operator&=(const SlotSet& other) {
    for (int word = 0; word < WordCount; ++word) words_[word] &= other.words_[word];
    return *this;
  }
  SlotSet operator~() const {
    SlotSet complement;
    for (int word = 0; word < WordCount; ++word) complement.words_[word] = ~words_[word];
    return complement;
  }
  friend SlotSet operator|(SlotSet left, const SlotSet& right) { return left |= right; }
  friend SlotSet operator-(SlotSet left, const SlotSet& right) { return left -= right; }
  friend SlotSet operator&(SlotSet left, const SlotSet& right) { return left &= right; }

 private:
  // For baseline x86-64, std::popcount is a library call, several times slower than this.
  static int count_set_bits(std::uint64_t word) {
    word -= (word >> 1) & 0x5555555555555555;
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333);
    return static_cast<int>((((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >>
                            56);
  }

  std::array<std::uint64_t, WordCount> words_{};
};

}  // namespace faultline::linear
