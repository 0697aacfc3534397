#include "server/data/read.h"

#include <algorithm>

#include "server/data/encoding.h"
#include "server/data/lists.h"
#include "server/data/merge.h"

namespace faultline::server {
namespace {

std::vector<Slice> clip_slices(std::vector<Slice> slices, const Slice& window) {
  for (Slice& slice : slices) slice = slice.intersect_slice(window);
  std::erase_if(slices, [](const Slice& slice) { return slice.empty(); });
  return slices;
}

bool is_position_before(const ReadPosition& left, const ReadPosition& right, bool reversed) {
  if (left.key != right.key) return left.key < right.key;
  if (!left.clustering || !right.clustering) return left.clustering && !right.clustering;
  return reversed ? *left.clustering > *right.clustering : *left.clustering < *right.clustering;
}

void truncate_after(std::vector<Partition>& partitions, const ReadPosition& position,
                    bool reversed) {
  std::erase_if(partitions,
                [&](const Partition& partition) { return partition.key > position.key; });
  if (!position.clustering || partitions.empty() || partitions.back().key != position.key) return;
  partitions.back() = partitions.back().select_slices(
      clip_slices_through({Slice()}, *position.clustering, reversed));
  if (partitions.back().empty()) partitions.pop_back();
}

void retain_columns(const std::vector<ColumnId>& columns, Partition& partition) {
  const auto is_unselected = [&](const Cell& cell) {
    return cell.column != row_marker && !std::ranges::binary_search(columns, cell.column);
  };
  std::erase_if(partition.statics.cells, is_unselected);
  for (Row& row : partition.rows) std::erase_if(row.cells, is_unselected);
  std::erase_if(partition.rows, [](const Row& row) { return row.empty(); });
}

void encode_to_writer(ByteWriter& out, const std::optional<ReadPosition>& position) {
  write_flag(out, position.has_value());
  if (!position) return;
  encode_to_writer(out, position->key);
  write_flag(out, position->clustering.has_value());
  if (position->clustering) out.write_length_prefixed(*position->clustering);
}

std::optional<ReadPosition> decode_position(ByteReader& in) {
  if (!read_flag(in)) return std::nullopt;
  ReadPosition position{decode_key(in)};
  if (read_flag(in)) position.clustering = read_text(in);
  return position;
}

}  // namespace

std::vector<Slice> clip_slices_after(std::vector<Slice> slices, const std::string& clustering,
                                     bool reversed) {
  return clip_slices(std::move(slices),
                     reversed ? Slice{.end = clustering} : Slice{.start = clustering + '\xFF'});
}

std::vector<Slice> clip_slices_through(std::vector<Slice> slices, const std::string& clustering,
                                       bool reversed) {
  return clip_slices(std::move(slices),
                     reversed ? Slice{.start = clustering} : Slice{.end = clustering + '\xFF'});
}

ReadResult resolve_responses(const ReadCommand& command,
                             const std::vector<const ReadResult*>& responses) {
  ReadResult resolved;
  for (const ReadResult* response : responses) {
    merge_partitions(resolved.partitions, response->partitions);
    if (!response->stopped_at) continue;
    if (!resolved.stopped_at ||
        is_position_before(*response->stopped_at, *resolved.stopped_at, command.reversed)) {
      resolved.stopped_at = response->stopped_at;
    }
  }
  if (resolved.stopped_at)
    truncate_after(resolved.partitions, *resolved.stopped_at, command.reversed);
  return resolved;
}

std::vector<Mutation> make_read_repairs(const ReadCommand& command, const ReadResult& resolved,
                                        const ReadResult& response) {
  std::vector<Mutation> mutations;
  for (const Partition& merged : resolved.partitions) {
    const auto replica_partition =
        std::ranges::lower_bound(response.partitions, merged.key, {}, &Partition::key);
    const bool has_partition =
        replica_partition != response.partitions.end() && replica_partition->key == merged.key;
    Partition missing = has_partition ? compute_difference(merged, *replica_partition) : merged;
    if (command.columns) retain_columns(*command.columns, missing);
    if (!missing.empty()) mutations.push_back({command.table->id, std::move(missing)});
  }
  return mutations;
}

std::uint64_t compute_digest(const ReadResult& result, Bug bug) {
  std::uint64_t sum = 0;
  for (const Partition& partition : result.partitions) sum += compute_digest(partition, bug);
  return sum;
}

std::size_t count_live_rows(const ReadCommand& command, const ReadResult& result) {
  std::size_t count = 0;
  for (const Partition& partition : result.partitions) {
    const std::size_t rows = std::ranges::count_if(
        partition.rows, [&](const Row& row) { return row.is_live(command.now); });
    count += rows == 0 && partition.statics.is_live(command.now) ? 1 : rows;
  }
  return count;
}

void encode_to_writer(ByteWriter& out, const ReadCommand& command) {
  out.write_fixed(command.table->id);
  write_flag(out, command.key.has_value());
  if (command.key) {
    encode_to_writer(out, *command.key);
  } else {
    out.write_fixed(command.tokens.first);
    out.write_fixed(command.tokens.last);
  }
  write_list(out, command.slices, [&](const Slice& slice) {
    out.write_length_prefixed(slice.start);
    out.write_length_prefixed(slice.end);
  });
  write_flag(out, command.reversed);
  encode_to_writer(out, command.after);
  write_flag(out, command.columns.has_value());
  if (command.columns) write_list(out, *command.columns, [&](ColumnId id) { out.write_fixed(id); });
  write_list(out, command.filters, [&](const ColumnFilter& filter) {
    out.write_fixed(filter.column);
    out.write_fixed(static_cast<std::uint8_t>(filter.op));
    write_list(out, filter.values,
               [&](const std::string& value) { out.write_length_prefixed(value); });
  });
  write_flag(out, command.match_any_filter);
  out.write_fixed(command.limit);
  out.write_fixed(command.now);
}

ReadCommand decode_read_command(ByteReader& in, const std::map<TableId, TablePtr>& tables) {
  ReadCommand command;
  const auto table = tables.find(in.read_fixed<TableId>());
  if (table != tables.end()) command.table = table->second;
  if (read_flag(in)) {
    command.key = decode_key(in);
  } else {
    command.tokens = {in.read_fixed<Token>(), in.read_fixed<Token>()};
  }
  command.slices = read_list(in, [&] { return Slice{read_text(in), read_text(in)}; });
  command.reversed = read_flag(in);
  command.after = decode_position(in);
  if (read_flag(in)) command.columns = read_list(in, [&] { return in.read_fixed<ColumnId>(); });
  command.filters = read_list(in, [&] {
    return ColumnFilter{in.read_fixed<ColumnId>(),
                        static_cast<RelationOperator>(in.read_fixed<std::uint8_t>()),
                        read_list(in, [&] { return read_text(in); })};
  });
  command.match_any_filter = read_flag(in);
  command.limit = in.read_fixed<std::uint32_t>();
  command.now = decode_date(in);
  return command;
}

void encode_to_writer(ByteWriter& out, const ReadResult& result) {
  write_list(out, result.partitions,
             [&](const Partition& partition) { encode_to_writer(out, partition); });
  encode_to_writer(out, result.stopped_at);
}

ReadResult decode_read_result(ByteReader& in) {
  return {read_list(in, [&] { return decode_partition(in); }), decode_position(in)};
}

}  // namespace faultline::server
