#include "server/data/encoding.h"

#include "base/random.h"
#include "server/data/counter.h"
#include "server/data/lists.h"
#include "topology/token.h"

namespace faultline::server {
namespace {

// The first byte of a cell holds its kind and the flags for its optional fields.
constexpr std::uint8_t kind_bits = 0x07;
constexpr std::uint8_t expiry_flag = 0x08;
constexpr std::uint8_t path_flag = 0x10;

void encode_to_writer(ByteWriter& out, Deletion deletion) {
  write_flag(out, static_cast<bool>(deletion));
  if (!deletion) return;
  out.write_fixed(deletion.timestamp);
  out.write_vint(deletion.deleted_at);
}

Deletion decode_deletion(ByteReader& in) {
  if (!read_flag(in)) return {};
  return {in.read_fixed<Timestamp>(), static_cast<Seconds>(in.read_vint())};
}

void encode_to_writer(ByteWriter& out, const Cell& cell) {
  out.write_fixed<std::uint8_t>(static_cast<std::uint8_t>(cell.kind) |
                                (cell.local_deletion_time == no_expiry ? 0 : expiry_flag) |
                                (cell.path.empty() ? 0 : path_flag));
  out.write_fixed(cell.column);
  out.write_fixed(cell.timestamp);
  if (cell.local_deletion_time != no_expiry) {
    out.write_vint(cell.local_deletion_time);
    out.write_vint(cell.ttl);
  }
  if (!cell.path.empty()) out.write_length_prefixed(cell.path);
  out.write_length_prefixed(cell.value);
}

Cell decode_cell(ByteReader& in) {
  const auto flags = in.read_fixed<std::uint8_t>();
  Cell cell;
  cell.kind = static_cast<CellKind>(flags & kind_bits);
  if (cell.kind > CellKind::counter_delta) throw MalformedBytesError("unknown cell kind");
  cell.column = in.read_fixed<ColumnId>();
  cell.timestamp = in.read_fixed<Timestamp>();
  if ((flags & expiry_flag) != 0) {
    cell.local_deletion_time = static_cast<Seconds>(in.read_vint());
    cell.ttl = static_cast<std::int32_t>(in.read_vint());
  }
  if ((flags & path_flag) != 0) cell.path = in.read_length_prefixed();
  cell.value = read_text(in);
  // Validates counter values now, because merging decodes them later and must not fail.
  if (cell.kind == CellKind::counter) compute_counter_total(cell.value);
  if (cell.kind == CellKind::counter_delta) ByteReader(cell.value).read_fixed<std::uint64_t>();
  return cell;
}

void encode_contents(ByteWriter& out, const Row& row) {
  encode_to_writer(out, row.deletion);
  write_list(out, row.cells, [&](const Cell& cell) { encode_to_writer(out, cell); });
}

void decode_contents(ByteReader& in, Row& row) {
  row.deletion = decode_deletion(in);
  row.cells = read_list(in, [&] { return decode_cell(in); });
}

class DigestBuilder {
 public:
  explicit DigestBuilder(Bug bug) : includes_tombstones_(bug != Bug::digest_ignores_tombstones) {}

  void add_to_digest(std::string_view clustering, Deletion deletion) {
    if (!deletion || !includes_tombstones_) return;
    add_to_digest(clustering);
    add_to_digest(deletion.timestamp);
  }
  void add_to_digest(const Row& row) {
    add_to_digest(row.clustering, row.deletion);
    for (const Cell& cell : row.cells) {
      if (cell.is_tombstone() && !includes_tombstones_) continue;
      add_to_digest(row.clustering);
      add_to_digest(static_cast<std::int64_t>(cell.column) << 3 | static_cast<int>(cell.kind));
      add_to_digest(cell.timestamp);
      add_to_digest(cell.ttl);
      add_to_digest(cell.path);
      add_to_digest(cell.value);
    }
  }
  std::uint64_t get_value() const { return value_; }

 private:
  void add_to_digest(std::string_view bytes) {
    add_to_digest(bytes.empty() ? 0 : compute_murmur3_token(bytes));
  }
  void add_to_digest(std::int64_t number) { value_ = Random(value_ ^ number).next_uint64(); }

  bool includes_tombstones_;
  std::uint64_t value_ = 0;
};

}  // namespace

void encode_to_writer(ByteWriter& out, const PartitionKey& key) {
  out.write_fixed(key.token);
  out.write_length_prefixed(key.bytes);
}

void encode_to_writer(ByteWriter& out, const Partition& partition) {
  encode_to_writer(out, partition.key);
  encode_to_writer(out, partition.deletion);
  write_list(out, partition.ranges, [&](const RangeTombstone& range) {
    out.write_length_prefixed(range.rows.start);
    out.write_length_prefixed(range.rows.end);
    encode_to_writer(out, range.deletion);
  });
  encode_contents(out, partition.statics);
  write_list(out, partition.rows, [&](const Row& row) {
    out.write_length_prefixed(row.clustering);
    out.write_length_prefixed(row.key_values);
    encode_contents(out, row);
  });
}

void encode_to_writer(ByteWriter& out, const Mutation& mutation) {
  out.write_fixed(mutation.table);
  encode_to_writer(out, mutation.update);
}

std::string encode_mutation(const Mutation& mutation) {
  std::string bytes;
  constexpr std::size_t typical_mutation_bytes = 112;
  bytes.reserve(typical_mutation_bytes);
  ByteWriter out(bytes);
  encode_to_writer(out, mutation);
  return bytes;
}

PartitionKey decode_key(ByteReader& in) { return {in.read_fixed<Token>(), read_text(in)}; }

Partition decode_partition(ByteReader& in) {
  Partition partition{.key = decode_key(in), .deletion = decode_deletion(in)};
  partition.ranges = read_list(
      in, [&] { return RangeTombstone{{read_text(in), read_text(in)}, decode_deletion(in)}; });
  decode_contents(in, partition.statics);
  partition.rows = read_list(in, [&] {
    Row row{.clustering = read_text(in), .key_values = read_text(in)};
    decode_contents(in, row);
    return row;
  });
  return partition;
}

Mutation decode_mutation(ByteReader& in) {
  return {in.read_fixed<TableId>(), decode_partition(in)};
}

Seconds decode_date(ByteReader& in) {
  constexpr Seconds max_date = Seconds{1} << 40;
  const auto date = in.read_fixed<Seconds>();
  if (date < -max_date || date > max_date) throw MalformedBytesError("a date is out of range");
  return date;
}

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) {
  return Random(seed ^ static_cast<std::uint64_t>(compute_murmur3_token(bytes))).next_uint64();
}

std::uint64_t compute_digest(const Partition& partition, Bug bug) {
  DigestBuilder digest(bug);
  digest.add_to_digest("", partition.deletion);
  for (const RangeTombstone& range : partition.ranges) {
    digest.add_to_digest(range.rows.start, range.deletion);
    digest.add_to_digest(range.rows.end, range.deletion);
  }
  digest.add_to_digest(partition.statics);
  for (const Row& row : partition.rows) digest.add_to_digest(row);
  return digest.get_value() == 0 ? 0
                                 : Random(digest.get_value() ^ partition.key.token).next_uint64();
}

}  // namespace faultline::server
