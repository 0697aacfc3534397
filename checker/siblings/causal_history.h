#pragma once

#include "checker/check_context.h"
#include "history/items.h"

// In a key-value history, a write's value is [17, ["saw", 12, 15]]: its own number, and those of
// the versions whose context it sent. A read's value is the numbers of its siblings. For a cart,
// both end with ["cart", ITEM, ...], and a removal adds ["item", ITEM].
namespace faultline::kv {

// A set of one key's writes, by index in `CausalHistory::writes`.
class WriteBitset {
 public:
  explicit WriteBitset(std::size_t size) : words_(size / 64 + 1) {}

  bool contains(std::size_t index) const { return (words_[index / 64] >> index % 64 & 1) != 0; }
  void add_writes(std::size_t index) { words_[index / 64] |= std::uint64_t{1} << index % 64; }
  void add_writes(const WriteBitset& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  }

 private:
  std::vector<std::uint64_t> words_;
};

struct VersionedWrite {
  const Operation* op;
  std::int64_t value;
  WriteBitset ancestors;  // the transitive closure of `parents`
  std::vector<std::size_t> parents;
  const Operation* first_reader = nullptr;  // the first to end
};

// A successful read.
struct SiblingRead {
  const Operation* op;
  std::vector<std::size_t> siblings;
  WriteBitset replaced;  // the siblings' ancestors
  WriteBitset observed;  // those, and the siblings
};

// One key's writes and reads, each in invocation order, with their causal dependencies.
struct CausalHistory {
  // A read that no write explains is reported as a phantom, and left out.
  CausalHistory(CheckContext& context, KeyOperations operations);

  std::vector<VersionedWrite> writes;
  std::vector<SiblingRead> reads;
};

// The rest of the inner list of `items` that starts with `tag`; empty if there is none.
ItemSpan find_tagged_list(ItemSpan items, ListTag tag);

// "the write of 17 (op 118, coordinator n1)".
std::string format_kv_operation(const VersionedWrite& write);
// "the read (op 131, coordinator n2) returned 12, 15".
std::string format_kv_operation(const CausalHistory& causal_history,
                                const SiblingRead& observed_read);

}  // namespace faultline::kv
