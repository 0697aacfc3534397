#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "runtime/disk.h"
#include "server/storage/store.h"

namespace faultline::server {

using NodeState = std::array<MetadataMap, 8>;  // by StateSpace

// The list of a store's SSTables, and the first commit log segment to replay.
struct Manifest {
  std::uint64_t first_segment = 0;
  std::uint64_t next_sstable = 0;
  std::map<TableId, std::vector<std::uint64_t>> sstables;
};

// Returns an empty manifest if `disk` has none. Throws `DiskError`.
Manifest load_manifest(Disk& disk, NodeState& state);

// Syncs the SSTables numbered from `first_new_sstable` on, replaces the manifest atomically, and
// deletes obsolete files. Throws `DiskError`, or passes a failure to `done`.
void save_manifest(Disk& disk, const Manifest& manifest, const NodeState& state,
                   std::uint64_t first_new_sstable, StatusCallback done);

}  // namespace faultline::server
