#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "server/bug.h"
#include "server/data/filter.h"
#include "server/data/partition.h"
#include "server/schema/schema.h"

namespace faultline::server {

// A position in the iteration order of a read.
struct ReadPosition {
  PartitionKey key;
  std::optional<std::string> clustering;  // nullopt means the end of the partition

  bool operator==(const ReadPosition&) const = default;
};

// The non-wrapping token interval [`first`, `last`]. The default is the entire ring.
struct TokenSpan {
  Token first = std::numeric_limits<Token>::min();
  Token last = std::numeric_limits<Token>::max();
};

constexpr std::uint32_t no_limit = std::numeric_limits<std::uint32_t>::max();

// The read request that a coordinator sends to each replica. With only `table`, `key` and `now`
// set, it reads an entire partition.
struct ReadCommand {
  TablePtr table;
  std::optional<PartitionKey> key;  // nullopt reads all partitions in `tokens`
  TokenSpan tokens;
  std::vector<Slice> slices;  // sorted and disjoint; empty selects all rows
  bool reversed = false;
  std::optional<ReadPosition> after;  // the `stopped_at` of the previous read
  // The sorted IDs of the selected columns; nullopt selects all. Cells of other columns are
  // returned without values, since they determine row liveness, and are never read-repaired.
  std::optional<std::vector<ColumnId>> columns;
  // Each replica filters by its local data. When several replicas are read, a row that only some of
  // them returned must be read again from the others, without filters.
  std::vector<ColumnFilter> filters;
  bool match_any_filter = false;   // one regular column must match, as for SAI above ONE
  std::uint32_t limit = no_limit;  // of live rows
  Seconds now = 0;                 // by the coordinator's clock
};

// Live data and the tombstones that are not past gc_grace.
struct ReadResult {
  std::vector<Partition> partitions;  // in token order, all non-empty
  // Set if the limit was reached. Data after this position was not read.
  std::optional<ReadPosition> stopped_at;
};

// These clip `slices` to the rows after `clustering` in read order, or up to and including it.
std::vector<Slice> clip_slices_after(std::vector<Slice> slices, const std::string& clustering,
                                     bool reversed);
std::vector<Slice> clip_slices_through(std::vector<Slice> slices, const std::string& clustering,
                                       bool reversed);

// Merges the replicas' `responses`, and truncates the result at the earliest `stopped_at`. This is
// short read protection: a statement that needs more rows continues from `stopped_at`.
ReadResult resolve_responses(const ReadCommand& command,
                             const std::vector<const ReadResult*>& responses);

// Returns the read repair mutations for the replica that sent `response`. Empty if the replica has
// all of the requested data.
std::vector<Mutation> make_read_repairs(const ReadCommand& command, const ReadResult& resolved,
                                        const ReadResult& response);

std::uint64_t compute_digest(const ReadResult& result, Bug bug);
// Counts the rows of `result` the way `ReadCommand::limit` does.
std::size_t count_live_rows(const ReadCommand& command, const ReadResult& result);

// The table is encoded as its ID. Decoding throws `MalformedBytesError`, and leaves `table` null if
// the ID is not in `tables`.
void encode_to_writer(ByteWriter& out, const ReadCommand& command);
ReadCommand decode_read_command(ByteReader& in, const std::map<TableId, TablePtr>& tables);
void encode_to_writer(ByteWriter& out, const ReadResult& result);
ReadResult decode_read_result(ByteReader& in);

}  // namespace faultline::server
