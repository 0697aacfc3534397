#include "server/hints/hint_files.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "server/storage/checksum.h"

namespace faultline::server {
namespace {

// Files are named hints-VERSION-TARGET-TIMESTAMP. Each record is a length-prefixed hint and its
// checksum.
constexpr std::string_view file_prefix = "hints-1-";
constexpr std::uint64_t max_file_size = 16 << 20;
constexpr int verification_read_count = 2;

template <class Number>
Number parse_leading_number(std::string_view text) {
  Number number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// Consumes one record, and returns nothing if it is damaged. Broken framing consumes all input.
std::optional<Hint> read_record(ByteReader& in) {
  try {
    ByteReader record(in.read_length_prefixed());
    if (in.read_fixed<std::uint32_t>() != compute_checksum(record.get_remaining()))
      return std::nullopt;
    return decode_hint(record);
  } catch (const MalformedBytesError&) {
    in.read_raw(in.get_remaining().size());
    return std::nullopt;
  }
}

bool has_damaged_record(std::string_view content) {
  for (ByteReader in(content); !in.empty();) {
    if (!read_record(in)) return true;
  }
  return false;
}

}  // namespace

void encode_hint(const Hint& hint, ByteWriter& out) {
  out.write_length_prefixed(hint.write);
  out.write_fixed(hint.created_at);
  out.write_fixed(hint.expires_at);
}

Hint decode_hint(ByteReader& in) {
  return {in.read_length_prefixed(), in.read_fixed<Timestamp>(), in.read_fixed<Timestamp>()};
}

std::vector<internode::Address> HintFiles::list_targets(Disk& disk) {
  std::vector<internode::Address> targets;
  for (const std::string& name : disk.list_files()) {
    if (!name.starts_with(file_prefix)) continue;
    const auto target =
        parse_leading_number<internode::Address>(std::string_view(name).substr(file_prefix.size()));
    if (targets.empty() || targets.back() != target) targets.push_back(target);
  }
  return targets;
}

HintFiles::HintFiles(Disk& disk, internode::Address target)
    : disk_(disk), prefix_(fmt::format("{}{}-", file_prefix, target)) {
  try {
    for (const std::string& name : disk.list_files()) {
      if (!name.starts_with(prefix_)) continue;
      files_.push_back(
          {parse_leading_number<Timestamp>(name.substr(prefix_.size())), disk.get_file_size(name)});
    }
  } catch (const DiskError&) {  // NOLINT(bugprone-empty-catch): retried at the next start
  }
}

void HintFiles::add_hint(const Hint& hint) {
  std::string record;
  ByteWriter body(record);
  encode_hint(hint, body);
  ByteWriter out(buffer_);
  out.write_length_prefixed(record);
  out.write_fixed(compute_checksum(record));
}

Status HintFiles::flush_buffer(Timestamp now) {
  if (buffer_.empty()) return {};
  if (!has_open_file_)
    files_.push_back({files_.empty() ? now : std::max(now, files_.back().created_at + 1)});
  HintFile& file = files_.back();
  try {
    disk_.append_to_file(get_file_name(file), buffer_);
  } catch (const DiskError& error) {
    has_open_file_ = false;  // records after a torn one would be unreadable
    if (file.size == 0) {
      remove_file(file);
      files_.pop_back();
    }
    return Status::make_failure(error.what());
  }
  file.size += buffer_.size();
  has_open_file_ = file.size < max_file_size;
  buffer_.clear();
  return {};
}

std::optional<std::string> HintFiles::close_open_file() {
  if (!has_open_file_) return std::nullopt;
  has_open_file_ = false;
  return get_file_name(files_.back());
}

std::uint64_t HintFiles::get_bytes_on_disk() const {
  return std::accumulate(files_.begin(), files_.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const HintFile& file) { return sum + file.size; });
}

std::optional<Timestamp> HintFiles::get_oldest_timestamp() const {
  if (files_.empty()) return std::nullopt;
  return files_.front().created_at;
}

std::vector<Hint> HintFiles::peek_hints(std::size_t bytes) {
  if (current_content_.empty()) current_content_ = read_verified(files_.front());
  std::vector<Hint> hints;
  peeked_bytes_ = 0;
  ByteReader in(std::string_view(current_content_).substr(sent_bytes_));
  while (!in.empty() && peeked_bytes_ <= bytes) {
    if (const std::optional<Hint> hint = read_record(in)) hints.push_back(*hint);
    peeked_bytes_ = current_content_.size() - sent_bytes_ - in.get_remaining().size();
  }
  return hints;
}

void HintFiles::advance_cursor() {
  sent_bytes_ += std::exchange(peeked_bytes_, 0);
  if (sent_bytes_ == current_content_.size()) remove_oldest();
}

// Damage on disk, such as a torn tail, reads the same every time. A transient read error does not.
std::string HintFiles::read_verified(const HintFile& file) const {
  const std::string name = get_file_name(file);
  std::string content = disk_.read_range(name, 0, file.size);
  if (!has_damaged_record(content)) return content;
  for (int read = 0; read < verification_read_count; ++read) {
    if (disk_.read_range(name, 0, file.size) != content) throw CorruptFileError(name);
  }
  return content;
}

void HintFiles::remove_all() {
  buffer_.clear();
  has_open_file_ = false;
  while (!files_.empty()) remove_oldest();
}

std::string HintFiles::get_file_name(const HintFile& file) const {
  return fmt::format("{}{:020}", prefix_, file.created_at);
}

void HintFiles::remove_file(const HintFile& file) {
  try {
    disk_.remove_file(get_file_name(file));
  } catch (const DiskError&) {  // NOLINT(bugprone-empty-catch): a hint may be sent twice
  }
}

void HintFiles::remove_oldest() {
  remove_file(files_.front());
  files_.pop_front();
  current_content_ = {};
  sent_bytes_ = 0;
  peeked_bytes_ = 0;
}

}  // namespace faultline::server
