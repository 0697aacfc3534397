#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "runtime/disk.h"
#include "server/data/encoding.h"

namespace faultline::server {

// A file failed validation. Unlike other disk errors, this fails only the request that read it.
struct CorruptFileError : DiskError {
  explicit CorruptFileError(const std::string& file) : DiskError(file + " is damaged") {}
};

inline std::uint32_t compute_checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(hash_bytes(bytes));
}

// Appends the checksum of the bytes from `start` on.
inline void append_checksum(std::string& bytes, std::size_t start = 0) {
  ByteWriter(bytes).write_fixed(compute_checksum(std::string_view(bytes).substr(start)));
}

// Verifies the trailing checksum and returns the bytes before it. Throws `CorruptFileError`.
inline std::string_view verify_checksum(std::string_view checksummed, const std::string& file) {
  if (checksummed.size() < 4) throw CorruptFileError(file);
  const std::string_view bytes = checksummed.substr(0, checksummed.size() - 4);
  if (to_bytes(compute_checksum(bytes)) != checksummed.substr(bytes.size()))
    throw CorruptFileError(file);
  return bytes;
}

}  // namespace faultline::server
