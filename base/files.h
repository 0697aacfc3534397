#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace faultline {

// Returns the contents of `path`. A regular file larger than `max_mebibytes` is rejected before it
// is read, and a pipe as soon as it exceeds the limit. Throws InputError with the path and the
// reason.
std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes = 128);

// Throws InputError, naming `file_name` and the limit, if `byte_count` exceeds `max_mebibytes`.
void check_file_size(std::string_view file_name, std::uintmax_t byte_count,
                     std::size_t max_mebibytes);

// Replaces `path` atomically, so a reader never sees a partial file. Throws HarnessError.
void write_file(const std::filesystem::path& path, std::string_view content);

// Returns `text` without a leading UTF-8 byte-order mark.
std::string_view strip_bom(std::string_view text);

}  // namespace faultline
