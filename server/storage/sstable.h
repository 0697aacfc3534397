#pragma once

#include <cstdint>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/disk.h"
#include "server/data/partition.h"

namespace faultline::server {

// A blocked Bloom filter over partition tokens.
class BloomFilter {
 public:
  explicit BloomFilter(std::size_t key_count = 0) : words_(key_count / keys_per_word + 1) {}

  void add_token(Token token) { words_[get_word_index(token)] |= compute_bit_mask(token); }
  bool may_contain(Token token) const {
    return (words_[get_word_index(token)] & compute_bit_mask(token)) == compute_bit_mask(token);
  }

 private:
  static constexpr std::size_t keys_per_word = 5;
  // The low `mask_bit_count` bits of a token select five bits of a word, six bits for each.
  static constexpr int mask_bit_count = 30;

  // A token is already a hash. All bits of a key are in one word, so a lookup is one memory access.
  std::size_t get_word_index(Token token) const {
    return (static_cast<std::uint64_t>(token) >> mask_bit_count) % words_.size();
  }
  static std::uint64_t compute_bit_mask(Token token) {
    std::uint64_t bits = 0;
    for (int shift = 0; shift < mask_bit_count; shift += 6)
      bits |= std::uint64_t{1} << ((token >> shift) & 63);
    return bits;
  }

  std::vector<std::uint64_t> words_;
};

// An immutable file of partitions in ring order, each with a checksum, and then their index, which
// is kept in memory. All calls throw DiskError.
class SSTable {
 public:
  class Writer;

  SSTable(Disk& disk, std::uint64_t number);

  std::uint64_t get_number() const { return number_; }
  const std::string& get_file_name() const { return file_; }
  std::uint64_t get_data_size() const { return offsets_.back(); }
  Timestamp get_oldest_timestamp() const { return oldest_timestamp_; }

  const std::vector<PartitionKey>& get_keys() const { return keys_; }
  // Returns the index of `key` in `get_keys()`, or nullopt.
  std::optional<std::size_t> find(const PartitionKey& key) const;
  // The result is valid until another partition is loaded. Paging through a partition decodes it
  // only once.
  const Partition& load_partition(std::size_t index);
  // Like `load_partition`, for single-partition reads. Large partitions stay decoded in an LRU
  // cache, since decoding one for each read of a few rows would take quadratic time.
  const Partition& load_cached(std::size_t index);

 private:
  struct CachedPartition {
    std::size_t index = 0;
    Partition partition;
  };

  std::uint64_t get_encoded_size(std::size_t index) const {
    return offsets_[index + 1] - offsets_[index];
  }
  Partition read_partition(std::size_t index) const;

  Disk& disk_;
  std::uint64_t number_;
  std::string file_;
  std::vector<PartitionKey> keys_;
  std::vector<std::uint64_t> offsets_{0};  // of each partition, and of their end
  BloomFilter filter_;
  Timestamp oldest_timestamp_ = 0;
  std::optional<std::size_t> loaded_index_;
  Partition loaded_;
  std::list<CachedPartition> cache_;  // most recently used first
  std::map<std::size_t, std::list<CachedPartition>::iterator> cache_by_index_;
  std::uint64_t cached_bytes_ = 0;  // encoded
};

class SSTable::Writer {
 public:
  Writer(Disk& disk, std::uint64_t number);

  // Partitions must be added in token order. Empty partitions are skipped.
  void add_partition(const Partition& partition);
  // Returns the SSTable, not yet synced, or null if nothing was added.
  std::unique_ptr<SSTable> finish_sstable();

 private:
  Disk& disk_;
  std::uint64_t number_;
  std::string file_;
  std::string buffer_;
  std::string index_;
  Timestamp oldest_timestamp_ = std::numeric_limits<Timestamp>::max();
};

}  // namespace faultline::server
