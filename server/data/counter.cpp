#include "server/data/counter.h"

#include <algorithm>
#include <map>

#include "base/bytes.h"

namespace faultline::server {
namespace {

// Merging keeps the greater of two versions. `count` wraps around on overflow, as in Cassandra.
struct CounterShard {
  std::uint64_t clock = 0;
  std::uint64_t count = 0;

  auto operator<=>(const CounterShard&) const = default;
};
using CounterShardMap = std::map<std::uint64_t, CounterShard>;

void merge_encoded_shards(CounterShardMap& shards, std::string_view bytes) {
  for (ByteReader in(bytes); !in.empty();) {
    CounterShard& merged = shards[in.read_fixed<std::uint64_t>()];
    merged = std::max(merged, CounterShard{in.read_vint(), in.read_vint()});
  }
}

std::string encode_shards(const CounterShardMap& shards) {
  std::string bytes;
  ByteWriter out(bytes);
  for (const auto& [leader, shard] : shards) {
    out.write_fixed(leader);
    out.write_vint(shard.clock);
    out.write_vint(shard.count);
  }
  return bytes;
}

void convert_deltas_to_shards(Row& update, const Row* stored, std::uint64_t leader) {
  for (Cell& cell : update.cells) {
    if (cell.kind != CellKind::counter_delta) continue;
    CounterShardMap shards;
    if (stored != nullptr) {
      for (const Cell& current : stored->get_cells(cell.column))
        merge_encoded_shards(shards, current.value);
    }
    const CounterShard last = shards[leader];
    // Deriving the clock from the write timestamp keeps it greater than that of shards which
    // survive a deletion on other replicas.
    const auto write_time = static_cast<std::uint64_t>(std::max<Timestamp>(cell.timestamp, 0));
    const CounterShard next{std::max(write_time, last.clock + 1),
                            last.count + ByteReader(cell.value).read_fixed<std::uint64_t>()};
    cell.kind = CellKind::counter;
    cell.value = encode_shards({{leader, next}});
  }
}

}  // namespace

void apply_counter_update_as_leader(Partition& update, const Partition& stored,
                                    std::uint64_t leader) {
  convert_deltas_to_shards(update.statics, &stored.statics, leader);
  for (Row& row : update.rows)
    convert_deltas_to_shards(row, stored.find_row(row.clustering), leader);
}

std::string merge_shards(std::string_view left, std::string_view right) {
  CounterShardMap shards;
  merge_encoded_shards(shards, left);
  merge_encoded_shards(shards, right);
  return encode_shards(shards);
}

std::int64_t compute_counter_total(std::string_view shards) {
  CounterShardMap decoded;
  merge_encoded_shards(decoded, shards);
  std::uint64_t total = 0;
  for (const auto& [leader, shard] : decoded) total += shard.count;
  return static_cast<std::int64_t>(total);
}

}  // namespace faultline::server
