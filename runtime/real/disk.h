#pragma once

#include <filesystem>
#include <memory>

#include "runtime/disk.h"
#include "runtime/real/loop.h"

namespace faultline {

// Returns a disk backed by `directory`, which is created if necessary and locked against other
// nodes. Syncs run on a background thread, and concurrent syncs of a file share one system call.
// Throws DiskError.
std::unique_ptr<Disk> make_real_disk(RealLoop& loop, const std::filesystem::path& directory);

}  // namespace faultline
