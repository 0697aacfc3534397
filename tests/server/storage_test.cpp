#include <map>
#include <memory>

#include <catch2/catch.hpp>

#include "runtime/sim/disk.h"
#include "runtime/sim/simulation.h"
#include "runtime/wait.h"
#include "server/data/columns.h"
#include "server/data/encoding.h"
#include "server/data/merge.h"
#include "server/data/partition_buffer.h"
#include "server/storage/catalog.h"
#include "server/storage/checksum.h"

namespace faultline::server {
namespace {

const ColumnId column_v = compute_column_id("v");

Partition make_cell_update(const std::string& key, Timestamp timestamp,
                           Seconds deleted_at = no_expiry) {
  const CellKind kind = deleted_at == no_expiry ? CellKind::value : CellKind::tombstone;
  const Cell cell{
      column_v, kind, 0, timestamp, deleted_at, "", deleted_at == no_expiry ? "value" : ""};
  return {.key = PartitionKey::make_from_bytes(key), .rows = {{.cells = {cell}}}};
}

Schema make_schema(const std::vector<std::string>& columns, Timestamp changed_at = 1) {
  Table table{.id = 1, .keyspace = "ks", .name = "t", .changed_at = changed_at};
  table.columns = {{"k", {cql::TypeId::text}, ColumnKind::partition_key, 0}};
  for (const std::string& name : columns) table.columns.push_back({name, {cql::TypeId::text}});
  table.specified_options["gc_grace_seconds"].text = "10";
  table.update_derived_fields();
  Schema schema;
  schema.keyspaces["ks"] = {.name = "ks", .tables = {{"t", std::make_shared<Table>(table)}}};
  return schema;
}

// One store on a simulated disk, with the table ks.t (k, v).
struct StoreFixture {
  explicit StoreFixture(CommitLogSync sync, Bug planted_bug = Bug::none, std::uint64_t seed = 1)
      : world(seed), settings{.commitlog_sync = sync}, bug(planted_bug) {
    restart_store();
    REQUIRE(wait_for_callback(*host, [&](StatusCallback done) {
              catalog->update_schema(make_schema({"v"}), std::move(done));
            }).is_ok());
  }

  void restart_store() {
    host = std::make_unique<sim::Process>(world);
    disk.mount_on_host(*host);
    context = std::make_unique<ServerContext>(ServerContext{*host, disk, settings, bug});
    store =
        std::make_unique<Store>(*context, [this](const std::string& reason) { failure = reason; });
    catalog = std::make_unique<SchemaCatalog>(*store);
  }
  void simulate_power_loss() {
    host->kill_process();
    disk.simulate_power_loss();
    restart_store();
  }
  bool write_partition(const Partition& update) const {
    return wait_for_callback(
               *host,
               [&](StatusCallback done) { store->apply_mutation({1, update}, std::move(done)); })
        .is_ok();
  }
  void flush_memtables() const {
    REQUIRE(wait_for_callback(*host, [&](StatusCallback done) {
              store->flush_memtables(std::move(done));
            }).is_ok());
  }
  void compact_keyspace() const {
    REQUIRE(wait_for_callback(*host, [&](StatusCallback done) {
              store->compact_keyspace("ks", std::move(done));
            }).is_ok());
  }
  Seconds get_now() const { return to_epoch_seconds(host->get_wall_clock()); }
  bool has_live_row(const std::string& key) const {
    const ReadCommand command{.table = catalog->find_table(1),
                              .key = PartitionKey::make_from_bytes(key),
                              .now = get_now()};
    return count_live_rows(command, store->read_partitions(command)) == 1;
  }
  std::size_t count_partitions() const {
    std::size_t count = 0;
    store->scan_partitions(1, {}, [&](const Partition&) { ++count; });
    return count;
  }
  std::string find_last_file(std::string_view prefix) {
    std::string last;
    for (const std::string& file : disk.list_files()) last = file.starts_with(prefix) ? file : last;
    return last;
  }
  void replace_file(const std::string& file, const std::string& bytes) {
    disk.remove_file(file);
    disk.append_to_file(file, bytes);
  }

  sim::Simulation world;
  sim::MemoryDisk disk{world.fork_random()};
  NodeSettings settings;
  Bug bug;
  std::string failure;
  std::unique_ptr<sim::Process> host;
  std::unique_ptr<ServerContext> context;
  std::unique_ptr<Store> store;
  std::unique_ptr<SchemaCatalog> catalog;
};

Partition generate_update(Random& random) {
  const auto generate_clustering = [&] {
    return std::string(1, static_cast<char>('a' + random.next_below(6)));
  };
  const Deletion deletion{random.next_between(1, 8), 0};
  Partition update;
  const auto kind = random.next_below(12);
  if (kind == 0) return {.deletion = deletion};
  if (kind < 4) {
    const Slice rows{generate_clustering(), generate_clustering()};
    if (!rows.empty()) update.ranges.push_back({rows, deletion});
    return update;
  }
  Row& row = update.rows.emplace_back(Row{.clustering = generate_clustering()});
  if (kind == 4) {
    row.deletion = deletion;
  } else {
    row.cells = make_cell_update("", deletion.timestamp, kind == 5 ? 0 : no_expiry).rows[0].cells;
  }
  return update;
}

// Reference implementation: computes row liveness directly from the list of `updates`.
bool is_live_by_reference(const std::vector<Partition>& updates, const std::string& clustering) {
  Timestamp written = 0;
  Timestamp deleted = 0;
  for (const Partition& update : updates) {
    deleted = std::max({deleted, update.get_covering_deletion(clustering).timestamp});
    const Row* row = update.find_row(clustering);
    if (row == nullptr) continue;
    Timestamp& latest = row->is_live(1) ? written : deleted;
    latest = std::max(latest, row->deletion ? row->deletion.timestamp : row->cells[0].timestamp);
  }
  return written > deleted;
}

TEST_CASE("merging gives one result in any order, and a difference repairs a replica") {
  Random random(7);
  for (int round = 0; round < 500; ++round) {
    std::vector<Partition> updates(random.next_between(1, 12));
    for (Partition& update : updates) update = generate_update(random);
    Partition all;
    for (const Partition& update : updates) merge_partitions(all, update);
    for (const std::string clustering : {"a", "b", "c", "d", "e", "f"}) {
      const Row* row = all.find_row(clustering);
      REQUIRE((row != nullptr && row->is_live(1)) == is_live_by_reference(updates, clustering));
    }

    random.shuffle(updates);
    Partition partial;
    for (std::size_t i = 0; i < updates.size() / 2; ++i) merge_partitions(partial, updates[i]);
    REQUIRE((compute_digest(partial, Bug::none) == compute_digest(all, Bug::none)) ==
            (partial == all));
    Partition repaired = partial;
    merge_partitions(repaired, compute_difference(all, partial));
    REQUIRE(repaired == all);
    for (const Partition& update : updates) merge_partitions(partial, update);
    REQUIRE(partial == all);

    const std::string bytes = encode_mutation({1, all});
    ByteReader in(bytes);
    REQUIRE(decode_mutation(in).update == all);
  }
}

TEST_CASE("cells with one timestamp are ranked as Cassandra ranks them") {
  const auto cell = [](CellKind kind, std::int32_t ttl, Seconds ends_at, const std::string& value) {
    return Partition{.rows = {{.cells = {{column_v, kind, ttl, 5, ends_at, "", value}}}}};
  };
  const std::vector<Partition> ascending{
      cell(CellKind::value, 0, no_expiry, "\x01"), cell(CellKind::value, 0, no_expiry, "\xFF"),
      cell(CellKind::value, 9, 50, "z"),           cell(CellKind::value, 9, 60, "z"),
      cell(CellKind::value, 8, 60, "a"),           cell(CellKind::tombstone, 0, 10, ""),
      cell(CellKind::tombstone, 0, 11, "")};
  for (std::size_t a = 0; a < ascending.size(); ++a) {
    for (std::size_t b = 0; b < ascending.size(); ++b) {
      Partition merged = ascending[a];
      merge_partitions(merged, ascending[b]);
      CHECK(merged == ascending[std::max(a, b)]);
    }
  }
}

TEST_CASE("the digest includes tombstones unless digest_ignores_tombstones is planted") {
  CHECK(compute_digest(make_cell_update("k", 1, 1), Bug::none) != 0);
  CHECK(compute_digest(make_cell_update("k", 1, 1), Bug::digest_ignores_tombstones) == 0);
}

TEST_CASE("a date from another node is rejected if date arithmetic could overflow") {
  const auto round_trip_date = [](Seconds date) {
    const std::string bytes = to_bytes(date);
    ByteReader in(bytes);
    return decode_date(in);
  };
  CHECK(round_trip_date(1'798'761'600) == 1'798'761'600);
  CHECK_THROWS_AS(round_trip_date(INT64_MIN), MalformedBytesError);
  CHECK_THROWS_AS(round_trip_date(INT64_MAX), MalformedBytesError);
}

TEST_CASE("columns added on both sides of a partition are both kept") {
  Schema left = make_schema({"v", "a"}, 2);
  Schema right = decode_schema(encode_schema(make_schema({"v", "b"}, 3)));
  const Schema left_before = left;
  merge_schemas(left, right);
  merge_schemas(right, left_before);
  CHECK(encode_schema(left) == encode_schema(right));
  CHECK(left.find_table("ks", "t")->columns.size() == 4);
}

TEST_CASE("no acknowledged write is lost to a power loss, even during a flush or compaction") {
  const CommitLogSync sync = GENERATE(CommitLogSync::batch, CommitLogSync::group);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    StoreFixture fixture(sync, Bug::none, seed);
    fixture.settings.commitlog_sync_group_window = 1ms;
    Random random(seed);
    std::vector<std::string> acknowledged;
    for (int step = 0; step < 200; ++step) {
      const std::string key = std::to_string(step);
      fixture.store->apply_mutation({1, make_cell_update(key, 1)}, {});
      fixture.store->put_state(MetadataNamespace::paxos, key, "promise",
                               [&, key](const Status&) { acknowledged.push_back(key); });
      if (random.next_bool(1, 8)) fixture.store->flush_memtables({});
      if (random.next_bool(1, 20)) fixture.store->compact_keyspace("", {});
      sleep_for(*fixture.host, random.next_between(0ms, 1ms));
      if (random.next_bool(1, 10)) fixture.simulate_power_loss();
    }
    fixture.simulate_power_loss();
    REQUIRE(acknowledged.size() > 50);
    for (const std::string& key : acknowledged) {
      REQUIRE((fixture.has_live_row(key) &&
               fixture.store->get_state(MetadataNamespace::paxos).contains(key)));
    }
  }
}

TEST_CASE("periodic sync loses up to 100 ms of writes on kill, and a period on power loss") {
  StoreFixture fixture(CommitLogSync::periodic);
  fixture.write_partition(make_cell_update("old", 1));
  sleep_for(*fixture.host, 11s);
  fixture.write_partition(make_cell_update("recent", 1));
  sleep_for(*fixture.host, 150ms);
  fixture.write_partition(make_cell_update("last", 1));
  SECTION("kill") {
    fixture.restart_store();
    CHECK(fixture.has_live_row("recent"));
  }
  SECTION("power loss") {
    fixture.simulate_power_loss();
    CHECK_FALSE(fixture.has_live_row("recent"));
  }
  CHECK(fixture.has_live_row("old"));
  CHECK_FALSE(fixture.has_live_row("last"));
}

TEST_CASE("the planted commit log bugs lose an acknowledged write") {
  const Bug bug = GENERATE(Bug::none, Bug::ack_before_sync, Bug::replay_skips_tail);
  StoreFixture fixture(CommitLogSync::batch, bug);
  REQUIRE(fixture.write_partition(make_cell_update("k", 1)));
  fixture.simulate_power_loss();
  CHECK(fixture.has_live_row("k") == (bug == Bug::none));
}

TEST_CASE("a read error in the last commit log entry is not treated as a torn write") {
  StoreFixture fixture(CommitLogSync::batch, Bug::none, GENERATE(range(1, 60)));
  fixture.flush_memtables();
  fixture.write_partition(make_cell_update("last", 1));
  fixture.disk.set_fault(DiskFault::flipped_bits);
  try {
    fixture.restart_store();
  } catch (const std::runtime_error& error) {
    CHECK_THAT(error.what(), Catch::Contains("is damaged"));
    return;
  }
  fixture.disk.set_fault(DiskFault::none);
  CHECK(fixture.has_live_row("last"));
}

TEST_CASE("any corrupt byte of an SSTable, the manifest or a synced log entry is detected") {
  const std::string prefix = GENERATE("sstable-", "manifest", "commitlog-");
  StoreFixture fixture(CommitLogSync::batch);
  fixture.write_partition(make_cell_update("flushed", 1));
  fixture.flush_memtables();
  fixture.write_partition(make_cell_update("logged", 1));
  const std::string file = fixture.find_last_file(prefix);
  const std::size_t checked_bytes = fixture.disk.get_file_size(file);
  fixture.write_partition(make_cell_update("later", 1));
  const std::string original = fixture.disk.read_range(file, 0, fixture.disk.get_file_size(file));

  for (std::size_t byte = 0; byte < checked_bytes; ++byte) {
    std::string damaged = original;
    damaged[byte] ^= 0x10;
    fixture.replace_file(file, damaged);
    const auto start_and_read = [&] {
      fixture.restart_store();
      fixture.has_live_row("flushed");
    };
    REQUIRE_THROWS_WITH(start_and_read(), Catch::Contains(file + " is damaged"));
  }
  fixture.replace_file(file, original);
  fixture.restart_store();
  CHECK(fixture.count_partitions() == 3);
}

TEST_CASE("an SSTable with valid checksums and a malformed index is reported as corrupt") {
  StoreFixture fixture(CommitLogSync::batch);
  fixture.write_partition(make_cell_update("flushed", 1));
  fixture.flush_memtables();
  std::string file = "x";
  append_checksum(file);
  const std::size_t index_bytes = file.size();
  file += to_bytes(1) + to_bytes(Timestamp{}) + to_bytes(index_bytes);
  append_checksum(file, index_bytes);
  fixture.replace_file(fixture.find_last_file("sstable-"), file);
  CHECK_THROWS_WITH(fixture.restart_store(), Catch::Contains("is damaged"));
}

TEST_CASE("a full disk fails the write and stops the store, and loses nothing") {
  StoreFixture fixture(CommitLogSync::batch);
  REQUIRE(fixture.write_partition(make_cell_update("before", 1)));
  fixture.disk.set_fault(DiskFault::full);
  CHECK_FALSE(fixture.write_partition(make_cell_update("during", 1)));
  CHECK_THAT(fixture.failure, Catch::Contains("commit log"));
  fixture.disk.set_fault(DiskFault::none);
  fixture.restart_store();
  CHECK(fixture.write_partition(make_cell_update("after", 1)));
  CHECK(fixture.has_live_row("before"));
}

TEST_CASE("compaction purges a tombstone only after gc_grace") {
  const Bug bug = GENERATE(Bug::none, Bug::early_tombstone_purge);
  StoreFixture fixture(CommitLogSync::batch, bug);
  fixture.write_partition(make_cell_update("k", 5, fixture.get_now()));
  fixture.flush_memtables();
  sleep_for(*fixture.host, 10s);
  fixture.compact_keyspace();
  CHECK(fixture.count_partitions() == (bug == Bug::none ? 1 : 0));
  sleep_for(*fixture.host, 1s);
  fixture.compact_keyspace();
  CHECK(fixture.count_partitions() == 0);
}

TEST_CASE("compaction keeps a tombstone that shadows a value in the memtable") {
  const Bug bug = GENERATE(Bug::none, Bug::purge_ignores_memtable);
  StoreFixture fixture(CommitLogSync::batch, bug);
  fixture.write_partition(make_cell_update("k", 5, fixture.get_now()));
  fixture.flush_memtables();
  fixture.write_partition(make_cell_update("k", 4));
  sleep_for(*fixture.host, 20s);
  fixture.compact_keyspace();
  CHECK(fixture.has_live_row("k") == (bug != Bug::none));
}

TEST_CASE("truncated data does not reappear after a restart") {
  StoreFixture fixture(CommitLogSync::batch);
  fixture.write_partition(make_cell_update("flushed", 1));
  fixture.flush_memtables();
  fixture.write_partition(make_cell_update("logged", 1));
  REQUIRE(wait_for_callback(*fixture.host, [&](StatusCallback done) {
            fixture.store->truncate_table(1, std::move(done));
          }).is_ok());
  fixture.simulate_power_loss();
  CHECK(fixture.count_partitions() == 0);
  CHECK(fixture.find_last_file("sstable-").empty());
}

// Writes a row or deletes a few, among `row_count` clusterings.
Partition make_wide_update(Random& random, int row_count, Timestamp timestamp) {
  const auto first = static_cast<std::int32_t>(random.next_below(row_count));
  Partition update = make_cell_update("wide", timestamp);
  update.rows[0].clustering = to_bytes(first);
  if (random.next_bool(1, 5)) {
    update.rows.clear();
    update.ranges.push_back(
        {{to_bytes(first), to_bytes(first + 3)}, {timestamp, Seconds{1} << 33}});
  }
  return update;
}

TEST_CASE("a partition buffer equals the merge of its updates, in logarithmically many runs") {
  Random random(3);
  PartitionBuffer buffer;
  Partition expected{.key = PartitionKey::make_from_bytes("wide")};
  std::size_t max_run_count = 0;
  for (int count = 0; count < 4000; ++count) {
    const Partition update = make_wide_update(random, 5000, random.next_between(1, 1000));
    buffer.apply_update(update);
    merge_partitions(expected, update);
    std::vector<const Partition*> runs;
    buffer.append_runs(runs);
    max_run_count = std::max(max_run_count, runs.size());
  }
  CHECK(max_run_count > 2);
  CHECK(max_run_count <= 8);
  CHECK(buffer.consolidate_updates() == expected);
}

TEST_CASE("pages of a large partition agree with the merge of its updates, across flushes") {
  const bool reversed = GENERATE(false, true);
  const StoreFixture fixture(CommitLogSync::periodic);
  Random random(5);
  Partition expected{.key = PartitionKey::make_from_bytes("wide")};
  for (int round = 0; round < 5; ++round) {
    for (int count = 0; count < 800; ++count) {
      const Partition update = make_wide_update(random, 2000, random.next_between(1, 1000));
      fixture.write_partition(update);
      merge_partitions(expected, update);
    }
    ReadCommand command{.table = fixture.catalog->find_table(1),
                        .reversed = reversed,
                        .limit = 70,
                        .now = fixture.get_now()};
    if (round % 2 == 0 || reversed) command.key = expected.key;
    Partition actual{.key = expected.key};
    do {
      ReadResult page = fixture.store->read_partitions(command);
      for (Partition& partition : page.partitions) merge_partitions(actual, std::move(partition));
      command.after = page.stopped_at;
    } while (command.after);
    CHECK(actual.rows == expected.rows);
    if (round % 2 == 1) fixture.flush_memtables();
  }
}

TEST_CASE("a schema in format 1 is still read") {
  Schema schema = make_schema({"v"});
  Table table = *schema.keyspaces["ks"].tables["t"];
  table.indexes.push_back({.name = "i", .column = "v", .target = "end", .storage_attached = true});
  schema.keyspaces["ks"].tables["t"] = std::make_shared<Table>(table);
  // Format 1 lacks the count of options that follows an index's target and kind.
  std::string old_format = encode_schema(schema);
  old_format[0] = 1;
  old_format.erase(old_format.find("end") + 4, 1);
  CHECK(encode_schema(decode_schema(old_format)) == encode_schema(schema));
}

}  // namespace
}  // namespace faultline::server
