#include "runtime/real/disk.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "runtime/real/file_descriptor.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

std::string format_file_error(std::string_view verb, const fs::path& path, int error = errno) {
  return fmt::format("cannot {} {}: {}", verb, path.string(),
                     std::generic_category().message(error));
}

struct OpenFile {
  fs::path path;
  FileDescriptor descriptor;
};

class RealDisk final : public Disk {
 public:
  RealDisk(RealLoop& loop, fs::path directory)
      : loop_(loop), directory_path_(std::move(directory)) {
    std::error_code error;
    fs::create_directories(directory_path_, error);
    if (error) throw DiskError(format_file_error("create", directory_path_, error.value()));
    directory_descriptor_ =
        FileDescriptor(::open(directory_path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!directory_descriptor_) throw DiskError(format_file_error("open", directory_path_));
    if (::flock(directory_descriptor_.get_number(), LOCK_EX | LOCK_NB) != 0 &&
        errno == EWOULDBLOCK) {
      throw DiskError(fmt::format("another node is using {}", directory_path_.string()));
    }
  }

  void append_to_file(const std::string& name, std::string_view bytes) override {
    const OpenFile& file = *open_file(name, O_CREAT);
    while (!bytes.empty()) {
      const ssize_t written = ::write(file.descriptor.get_number(), bytes.data(), bytes.size());
      if (written < 0) throw DiskError(format_file_error("write", file.path));
      bytes.remove_prefix(written);
    }
  }

  void sync_file(const std::string& name, StatusCallback done) override {
    try {
      SyncRequest request{open_file(name), std::move(done)};
      const std::lock_guard lock(mutex_);
      pending_syncs_.push_back(std::move(request));
    } catch (const DiskError& error) {
      loop_.post_task([done, status = Status::make_failure(error.what())] { done(status); });
    }
    request_available_.notify_one();
  }

  std::string read_range(const std::string& name, std::uint64_t offset,
                         std::uint64_t count) override {
    const std::uint64_t end = get_file_size(name);
    std::string bytes(std::min(count, end - std::min(offset, end)), '\0');
    const OpenFile& file = *open_file(name);
    for (std::size_t filled = 0; filled < bytes.size();) {
      const ssize_t read_count = ::pread(file.descriptor.get_number(), &bytes[filled],
                                         bytes.size() - filled, offset + filled);
      if (read_count <= 0)
        throw DiskError(format_file_error("read", file.path, read_count < 0 ? errno : EIO));
      filled += read_count;
    }
    return bytes;
  }

  std::uint64_t get_file_size(const std::string& name) override {
    const OpenFile& file = *open_file(name);
    struct stat file_status = {};
    if (::fstat(file.descriptor.get_number(), &file_status) != 0) {
      throw DiskError(format_file_error("read", file.path));
    }
    return file_status.st_size;
  }

  std::vector<std::string> list_files() override {
    std::vector<std::string> names;
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(directory_path_, error)) {
      if (entry.is_regular_file()) names.push_back(entry.path().filename());
    }
    if (error) throw DiskError(format_file_error("list", directory_path_, error.value()));
    std::ranges::sort(names);
    return names;
  }

  void rename_file(const std::string& from, const std::string& to) override {
    files_.erase(from);
    files_.erase(to);
    if (::renameat(directory_descriptor_.get_number(), from.c_str(),
                   directory_descriptor_.get_number(), to.c_str()) != 0) {
      throw DiskError(format_file_error("rename", directory_path_ / from));
    }
    sync_directory();
  }

  void remove_file(const std::string& name) override {
    files_.erase(name);
    if (::unlinkat(directory_descriptor_.get_number(), name.c_str(), 0) != 0 && errno != ENOENT) {
      throw DiskError(format_file_error("remove", directory_path_ / name));
    }
    sync_directory();
  }

 private:
  struct SyncRequest {
    std::shared_ptr<const OpenFile> file;
    StatusCallback done;
    Status status;
  };

  const std::shared_ptr<const OpenFile>& open_file(const std::string& name, int create_flag = 0) {
    if (const auto cached = files_.find(name); cached != files_.end()) return cached->second;
    constexpr std::size_t max_open_file_count = 256;
    if (files_.size() >= max_open_file_count) files_.clear();
    FileDescriptor descriptor(::openat(directory_descriptor_.get_number(), name.c_str(),
                                       O_RDWR | O_APPEND | O_CLOEXEC | create_flag, 0644));
    if (!descriptor) throw DiskError(format_file_error("open", directory_path_ / name));
    if (create_flag != 0) sync_directory();
    return files_[name] =
               std::make_shared<OpenFile>(OpenFile{directory_path_ / name, std::move(descriptor)});
  }

  void sync_directory() {
    if (::fsync(directory_descriptor_.get_number()) != 0)
      throw DiskError(format_file_error("sync", directory_path_));
  }

  void run_sync_thread(const std::stop_token& stop) {
    for (;;) {
      std::unique_lock lock(mutex_);
      if (!request_available_.wait(lock, stop, [&] { return !pending_syncs_.empty(); })) return;
      std::vector<SyncRequest> batch = std::exchange(pending_syncs_, {});
      lock.unlock();

      std::map<const OpenFile*, Status> synced;
      for (SyncRequest& request : batch) {
        const auto [entry, is_new] = synced.try_emplace(request.file.get());
        if (is_new && ::fdatasync(request.file->descriptor.get_number()) != 0) {
          entry->second = Status::make_failure(format_file_error("sync", request.file->path));
        }
        request.status = entry->second;
      }
      loop_.post_task([batch = std::move(batch)] {
        for (const SyncRequest& request : batch) request.done(request.status);
      });
    }
  }

  RealLoop& loop_;
  fs::path directory_path_;
  FileDescriptor directory_descriptor_;
  std::map<std::string, std::shared_ptr<const OpenFile>> files_;
  std::mutex mutex_;
  std::condition_variable_any request_available_;
  std::vector<SyncRequest> pending_syncs_;
  std::jthread sync_thread_{[this](const std::stop_token& stop) { run_sync_thread(stop); }};
};

}  // namespace

std::unique_ptr<Disk> make_real_disk(RealLoop& loop, const std::filesystem::path& directory) {
  return std::make_unique<RealDisk>(loop, directory);
}

}  // namespace faultline
