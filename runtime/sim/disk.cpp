#include "runtime/sim/disk.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace faultline::sim {

void MemoryDisk::mount_on_host(Host& host) {
  host_ = &host;
  last_sync_end_time_ = 0s;
}

void MemoryDisk::simulate_power_loss() {
  for (const auto& [name, file] : files_) {
    const std::size_t written = file->bytes.size();
    if (file->synced_size == written) continue;
    was_damaged_ = true;
    const bool is_torn = random_.next_bool(1, 2);
    file->bytes.resize(is_torn ? random_.next_between(file->synced_size, written)
                               : file->synced_size);
    if (is_torn && random_.next_bool(1, 2)) {  // the file's length reached the disk before its data
      const bool is_zero_filled = random_.next_bool(1, 2);
      while (file->bytes.size() < written)
        file->bytes += is_zero_filled ? '\0' : static_cast<char>(random_.next_uint64());
    }
    file->synced_size = file->bytes.size();
  }
}

void MemoryDisk::append_to_file(const std::string& name, std::string_view bytes) {
  throw_if_failing("write", name);
  std::shared_ptr<MemoryFile>& file = files_[name];
  if (!file) file = std::make_shared<MemoryFile>();
  if (fault_ == DiskFault::full && !bytes.empty()) {
    was_damaged_ = true;
    file->bytes += bytes.substr(0, random_.next_below(bytes.size()));
    throw DiskError(fmt::format("cannot write {}: No space left on device", name));
  }
  file->bytes += bytes;
}

void MemoryDisk::sync_file(const std::string& name, StatusCallback done) {
  last_sync_end_time_ = std::max(last_sync_end_time_, host_->get_time() + draw_sync_latency());
  const Duration delay = last_sync_end_time_ - host_->get_time();
  try {
    throw_if_failing("sync", name);
    const std::shared_ptr<MemoryFile>& file = get_existing_file(name);
    host_->schedule_task(delay, [file, synced_size = file->bytes.size(), done = std::move(done)] {
      file->synced_size = synced_size;
      done({});
    });
  } catch (const DiskError& error) {
    host_->schedule_task(delay,
                         [done, status = Status::make_failure(error.what())] { done(status); });
  }
}

std::string MemoryDisk::read_range(const std::string& name, std::uint64_t offset,
                                   std::uint64_t count) {
  throw_if_failing("read", name);
  const std::string& stored = get_existing_file(name)->bytes;
  std::string bytes = stored.substr(std::min<std::uint64_t>(offset, stored.size()), count);
  if (fault_ == DiskFault::flipped_bits && !bytes.empty() && random_.next_bool(1, 4)) {
    was_damaged_ = true;
    const std::uint64_t bit = random_.next_below(bytes.size() * 8);
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
  }
  return bytes;
}

std::uint64_t MemoryDisk::get_file_size(const std::string& name) {
  return get_existing_file(name)->bytes.size();
}

std::vector<std::string> MemoryDisk::list_files() {
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const auto& [name, file] : files_) names.push_back(name);
  return names;
}

void MemoryDisk::rename_file(const std::string& from, const std::string& to) {
  throw_if_failing("rename", from);
  std::shared_ptr<MemoryFile> file = get_existing_file(from);
  files_.erase(from);
  files_[to] = std::move(file);
}

void MemoryDisk::remove_file(const std::string& name) {
  throw_if_failing("remove", name);
  files_.erase(name);
}

const std::shared_ptr<MemoryDisk::MemoryFile>& MemoryDisk::get_existing_file(
    const std::string& name) const {
  const auto entry = files_.find(name);
  if (entry == files_.end()) {
    throw DiskError(fmt::format("cannot open {}: No such file or directory", name));
  }
  return entry->second;
}

void MemoryDisk::throw_if_failing(std::string_view verb, const std::string& name) const {
  if (fault_ != DiskFault::failing) return;
  throw DiskError(fmt::format("cannot {} {}: Input/output error", verb, name));
}

Duration MemoryDisk::draw_sync_latency() {
  if (fault_ == DiskFault::slow) return random_.next_between(50ms, 3s);
  return random_.next_bool(1, 200) ? random_.next_between(1ms, 20ms)
                                   : random_.next_between(200us, 800us);
}

}  // namespace faultline::sim
