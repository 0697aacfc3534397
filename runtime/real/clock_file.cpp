#include "runtime/real/clock_file.h"

#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include "base/errors.h"
#include "runtime/real/file_descriptor.h"

namespace faultline {

ClockFile::ClockFile(const std::filesystem::path& path) {
  constexpr std::size_t size = sizeof *nanoseconds_;
  const FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644));
  if (file) errno = posix_fallocate(file.get_number(), 0, size);
  void* const memory =
      errno == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get_number(), 0)
                 : MAP_FAILED;
  if (memory == MAP_FAILED) {
    throw HarnessError(
        fmt::format("cannot open {}: {}", path.string(), std::generic_category().message(errno)));
  }
  nanoseconds_ = static_cast<Duration::rep*>(memory);
}

ClockFile::~ClockFile() { munmap(nanoseconds_, sizeof *nanoseconds_); }

}  // namespace faultline
