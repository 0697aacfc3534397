#include "server/storage/manifest.h"

#include <algorithm>
#include <set>

#include "runtime/wait.h"
#include "server/data/lists.h"
#include "server/storage/checksum.h"
#include "server/storage/files.h"

namespace faultline::server {
namespace {

constexpr std::uint64_t manifest_format = 1;
const std::string manifest_file = "manifest";
const std::string temporary_manifest_file = "manifest.new";

std::string encode_manifest(const Manifest& manifest, const NodeState& state) {
  std::string bytes;
  ByteWriter out(bytes);
  out.write_vint(manifest_format);
  out.write_vint(manifest.first_segment);
  out.write_vint(manifest.next_sstable);
  write_list(out, manifest.sstables, [&](const auto& table) {
    out.write_fixed(table.first);
    write_list(out, table.second, [&](std::uint64_t number) { out.write_vint(number); });
  });
  for (const MetadataMap& space : state) {
    write_list(out, space, [&](const auto& entry) {
      out.write_length_prefixed(entry.first);
      out.write_length_prefixed(entry.second);
    });
  }
  append_checksum(bytes);
  return bytes;
}

// Also removes files that a crash left partially written, since their names will be reused.
void remove_unlisted_files(Disk& disk, const Manifest& manifest) {
  std::set<std::uint64_t> listed;
  for (const auto& [table, numbers] : manifest.sstables) {
    listed.insert(numbers.begin(), numbers.end());
  }
  for (const std::string& file : disk.list_files()) {
    const auto segment = segment_files.parse_number(file);
    const auto sstable = sstable_files.parse_number(file);
    if (file == temporary_manifest_file || (segment && *segment < manifest.first_segment) ||
        (sstable && !listed.contains(*sstable))) {
      disk.remove_file(file);
    }
  }
}

}  // namespace

Manifest load_manifest(Disk& disk, NodeState& state) {
  Manifest manifest;
  if (std::ranges::binary_search(disk.list_files(), manifest_file)) {
    const std::string checksummed =
        disk.read_range(manifest_file, 0, disk.get_file_size(manifest_file));
    ByteReader in(verify_checksum(checksummed, manifest_file));
    if (in.read_vint() != manifest_format)
      throw DiskError(manifest_file + " has an unknown format");
    manifest.first_segment = in.read_vint();
    manifest.next_sstable = in.read_vint();
    for (std::size_t remaining = read_count(in); remaining > 0; --remaining) {
      const auto table = in.read_fixed<TableId>();
      manifest.sstables[table] = read_list(in, [&] { return in.read_vint(); });
    }
    for (MetadataMap& space : state) {
      for (std::size_t remaining = read_count(in); remaining > 0; --remaining) {
        std::string key = read_text(in);
        space.emplace_hint(space.end(), std::move(key), in.read_length_prefixed());
      }
    }
  }
  remove_unlisted_files(disk, manifest);
  return manifest;
}

void save_manifest(Disk& disk, const Manifest& manifest, const NodeState& state,
                   std::uint64_t first_new_sstable, StatusCallback done) {
  disk.append_to_file(temporary_manifest_file, encode_manifest(manifest, state));
  std::vector<std::string> unsynced{temporary_manifest_file};
  for (const auto& [table, numbers] : manifest.sstables) {
    for (const std::uint64_t number : numbers) {
      if (number >= first_new_sstable) unsynced.push_back(sstable_files.format_name(number));
    }
  }
  const StatusCallback synced = make_countdown_callback(
      unsynced.size(), [&disk, manifest, done = std::move(done)](Status status) {
        try {
          if (status.is_ok()) {
            disk.rename_file(temporary_manifest_file, manifest_file);
            remove_unlisted_files(disk, manifest);
          }
        } catch (const DiskError& error) {
          status = Status::make_failure(error.what());
        }
        done(status);
      });
  for (const std::string& file : unsynced) disk.sync_file(file, synced);
}

}  // namespace faultline::server
