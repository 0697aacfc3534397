#include "server/data/partition.h"

#include <algorithm>

#include "topology/token.h"

namespace faultline::server {

bool Row::is_live(Seconds now) const {
  return std::ranges::any_of(cells, [now](const Cell& cell) { return cell.is_live(now); });
}

std::span<const Cell> Row::get_cells(ColumnId column) const {
  return std::ranges::equal_range(cells, column, {}, &Cell::column);
}

PartitionKey PartitionKey::make_from_bytes(std::string bytes) {
  const Token token = compute_murmur3_token(bytes);
  return {token, std::move(bytes)};
}

Deletion Partition::get_covering_deletion(std::string_view clustering) const {
  const auto range = std::ranges::partition_point(
      ranges, [&](const RangeTombstone& candidate) { return candidate.rows.end <= clustering; });
  return range != ranges.end() && range->rows.start <= clustering ? range->deletion : deletion;
}

const Row* Partition::find_row(std::string_view clustering) const {
  const auto row = std::ranges::lower_bound(rows, clustering, std::less(), &Row::clustering);
  return row != rows.end() && row->clustering == clustering ? &*row : nullptr;
}

std::span<const Row> Partition::get_rows(const Slice& slice) const {
  const auto first = std::ranges::lower_bound(rows, slice.start, {}, &Row::clustering);
  return {first, std::ranges::lower_bound(first, rows.end(), slice.end, {}, &Row::clustering)};
}

Partition Partition::select_slices(std::span<const Slice> slices) const {
  Partition part{.key = key, .deletion = deletion, .statics = statics};
  for (const Slice& slice : slices) {
    const std::span<const Row> selected = get_rows(slice);
    part.rows.insert(part.rows.end(), selected.begin(), selected.end());
    auto range = std::ranges::partition_point(
        ranges, [&](const RangeTombstone& candidate) { return candidate.rows.end <= slice.start; });
    for (; range != ranges.end() && range->rows.start < slice.end; ++range) {
      part.ranges.push_back({range->rows.intersect_slice(slice), range->deletion});
    }
  }
  return part;
}

}  // namespace faultline::server
