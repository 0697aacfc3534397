#include "base/files.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include <fmt/core.h>
#include <unistd.h>

#include "base/errors.h"
#include "base/text.h"

namespace faultline {

void check_file_size(std::string_view file_name, std::uintmax_t byte_count,
                     std::size_t max_mebibytes) {
  if (byte_count <= std::uintmax_t{max_mebibytes} << 20) return;
  throw InputError(fmt::format("{}: the file is over the limit of {} MiB", file_name,
                               format_thousands(max_mebibytes)));
}

std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes) {
  std::error_code size_error;  // set for a pipe or device, whose size is unknown
  const std::uintmax_t size = std::filesystem::file_size(path, size_error);
  if (!size_error) check_file_size(path.native(), size, max_mebibytes);

  std::ifstream in(path, std::ios::binary);
  std::string content;
  std::array<char, 1 << 16> block;
  while (in.read(block.data(), block.size()).gcount() > 0) {
    check_file_size(path.native(), content.size() + in.gcount(), max_mebibytes);
    content.append(block.data(), in.gcount());
  }
  if (in.bad() || !in.eof()) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  }
  return content;
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  const std::string temporary_path = fmt::format("{}.{}.tmp", path.string(), gettid());
  std::ofstream out(temporary_path, std::ios::binary);
  out << content;
  out.close();
  if (out && std::rename(temporary_path.c_str(), path.c_str()) == 0) return;
  const std::string reason = std::strerror(errno);
  unlink(temporary_path.c_str());
  throw HarnessError(fmt::format("cannot write {}: {}", path.string(), reason));
}

std::string_view strip_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

}  // namespace faultline
