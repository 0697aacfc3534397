#include "server/storage/sstable.h"

#include <algorithm>

#include "server/storage/checksum.h"
#include "server/storage/files.h"

namespace faultline::server {
namespace {

constexpr std::uint32_t sstable_format = 1;
// The version, the oldest timestamp, the size of the index, and a checksum.
constexpr std::uint64_t footer_bytes = 4 + 8 + 8 + 4;
constexpr std::size_t write_buffer_bytes = 1 << 20;
constexpr std::uint64_t min_cached_partition_bytes = 16 << 10;
constexpr std::uint64_t max_cached_bytes = 128 << 20;

}  // namespace

SSTable::SSTable(Disk& disk, std::uint64_t number) try
    : disk_(disk), number_(number), file_(sstable_files.format_name(number)) {
  const std::uint64_t size = disk.get_file_size(file_);
  if (size < footer_bytes) throw CorruptFileError(file_);
  const std::string checksummed_footer = disk.read_range(file_, size - footer_bytes, footer_bytes);
  ByteReader footer(verify_checksum(checksummed_footer, file_));
  if (footer.read_fixed<std::uint32_t>() != sstable_format) {
    throw DiskError(file_ + " has an unknown format");
  }
  oldest_timestamp_ = footer.read_fixed<Timestamp>();
  const auto index_bytes = footer.read_fixed<std::uint64_t>();
  if (index_bytes > size - footer_bytes) throw CorruptFileError(file_);

  const std::string checksummed_index =
      disk.read_range(file_, size - footer_bytes - index_bytes, index_bytes);
  for (ByteReader index(verify_checksum(checksummed_index, file_)); !index.empty();) {
    keys_.push_back(decode_key(index));
    offsets_.push_back(offsets_.back() + index.read_vint());
  }
  filter_ = BloomFilter(keys_.size());
  for (const PartitionKey& key : keys_) filter_.add_token(key.token);
} catch (const MalformedBytesError&) {
  throw CorruptFileError(sstable_files.format_name(number));
}

std::optional<std::size_t> SSTable::find(const PartitionKey& key) const {
  if (!filter_.may_contain(key.token)) return std::nullopt;
  const auto found = std::ranges::lower_bound(keys_, key);
  if (found == keys_.end() || *found != key) return std::nullopt;
  return found - keys_.begin();
}

const Partition& SSTable::load_partition(std::size_t index) {
  if (loaded_index_ == index) return loaded_;
  loaded_ = read_partition(index);
  loaded_index_ = index;
  return loaded_;
}

const Partition& SSTable::load_cached(std::size_t index) {
  if (get_encoded_size(index) < min_cached_partition_bytes) return load_partition(index);
  if (const auto cached = cache_by_index_.find(index); cached != cache_by_index_.end()) {
    cache_.splice(cache_.begin(), cache_, cached->second);
    return cache_.front().partition;
  }
  cache_.push_front({index, read_partition(index)});
  cache_by_index_[index] = cache_.begin();
  cached_bytes_ += get_encoded_size(index);
  while (cached_bytes_ > max_cached_bytes && cache_.size() > 1) {
    cached_bytes_ -= get_encoded_size(cache_.back().index);
    cache_by_index_.erase(cache_.back().index);
    cache_.pop_back();
  }
  return cache_.front().partition;
}

Partition SSTable::read_partition(std::size_t index) const try {
  const std::string checksummed = disk_.read_range(file_, offsets_[index], get_encoded_size(index));
  ByteReader in(verify_checksum(checksummed, file_));
  return decode_partition(in);
} catch (const MalformedBytesError&) {
  throw CorruptFileError(file_);
}

SSTable::Writer::Writer(Disk& disk, std::uint64_t number)
    : disk_(disk), number_(number), file_(sstable_files.format_name(number)) {}

void SSTable::Writer::add_partition(const Partition& partition) {
  if (partition.empty()) return;
  if (buffer_.size() >= write_buffer_bytes) {
    disk_.append_to_file(file_, buffer_);
    buffer_.clear();
  }
  const std::size_t start = buffer_.size();
  ByteWriter data(buffer_);
  encode_to_writer(data, partition);
  append_checksum(buffer_, start);

  ByteWriter index(index_);
  encode_to_writer(index, partition.key);
  index.write_vint(buffer_.size() - start);
  for_each_timestamp(partition, [this](Timestamp timestamp) {
    oldest_timestamp_ = std::min(oldest_timestamp_, timestamp);
  });
}

std::unique_ptr<SSTable> SSTable::Writer::finish_sstable() {
  if (index_.empty()) return nullptr;
  append_checksum(index_);
  buffer_ += index_;
  const std::size_t footer = buffer_.size();
  ByteWriter out(buffer_);
  out.write_fixed(sstable_format);
  out.write_fixed(oldest_timestamp_);
  out.write_fixed<std::uint64_t>(index_.size());
  append_checksum(buffer_, footer);
  disk_.append_to_file(file_, buffer_);
  return std::make_unique<SSTable>(disk_, number_);
}

}  // namespace faultline::server
