#include "server/storage/engine.h"

#include <algorithm>
#include <utility>

#include "server/data/lists.h"
#include "server/storage/checksum.h"

namespace faultline::server {
namespace {

// The kinds of commit log entry.
constexpr std::uint8_t mutation_entry = 1;
constexpr std::uint8_t state_entry = 2;

// In memory, data takes about this many times its encoded size.
constexpr std::size_t memory_per_byte = 4;

}  // namespace

Store::StorageEngine::StorageEngine(ServerContext& context, FailureHandler failed)
    : context_(context),
      failure_handler_(std::move(failed)),
      log_(context, {.synced = [this] { complete_synced_writes(); },
                     .failed = [this](const std::string& reason) { report_failure(reason); }}) {
  manifest_ = load_manifest(context.disk, state_);
  for (const auto& [table, numbers] : manifest_.sstables) {
    TableData& data = tables_.try_emplace(table, context).first->second;
    for (const std::uint64_t number : numbers) {
      data.sstables.push_back(std::make_unique<SSTable>(context.disk, number));
    }
  }
  bool replayed = false;
  log_.replay_segments(manifest_.first_segment, [&](std::string_view entry, bool in_tail) {
    replay_entry(entry, in_tail);
    replayed = true;
  });
  if (replayed) add_job(true, [this] { compact_full_tiers(); }, {});
}

void Store::StorageEngine::replay_entry(std::string_view entry, bool in_tail) {
  ByteReader in(entry);
  if (in.read_fixed<std::uint8_t>() == state_entry) {
    apply_state(in.get_remaining());
    return;
  }
  if (in_tail && context_.has_bug(Bug::replay_skips_tail)) return;
  Mutation mutation = decode_mutation(in);
  tables_.try_emplace(mutation.table, context_)
      .first->second.apply_update(std::move(mutation.update));
}

TableData* Store::StorageEngine::find_table_data(TableId table) {
  const auto found = tables_.find(table);
  return found == tables_.end() ? nullptr : &found->second;
}

void Store::StorageEngine::set_schema(const Schema& schema) {
  for (auto& [id, data] : tables_) data.table = nullptr;
  for (const auto& [keyspace_name, keyspace] : schema.keyspaces) {
    for (const auto& [name, table] : keyspace.tables) {
      TableData& data = tables_.try_emplace(table->id, context_).first->second;
      data.table = table;
      data.durable_writes = keyspace.durable_writes;
    }
  }
  std::erase_if(tables_, [](const auto& entry) { return entry.second.table == nullptr; });
}

void Store::StorageEngine::apply_mutation(Mutation mutation, std::string_view encoded,
                                          StatusCallback done) {
  TableData* data = find_table_data(mutation.table);
  if (data == nullptr && done) {
    done = [done = std::move(done)](const Status&) { done(Status::make_failure("unknown table")); };
  }
  if (data == nullptr || !health_.is_ok()) {
    defer_callback(std::move(done));
    return;
  }

  record_unflushed_bytes(encoded.size());
  if (data->durable_writes && log_.acknowledges_after_sync()) {
    pending_writes_.push_back({log_.get_added_count() + 1, std::move(mutation), std::move(done)});
  } else {
    data->apply_update(std::move(mutation.update));
    defer_callback(std::move(done));
  }
  if (data->durable_writes) log_.append_entry(mutation_entry, encoded);
}

void Store::StorageEngine::set_state(MetadataNamespace space, std::string_view key,
                                     std::optional<std::string_view> value, StatusCallback done) {
  std::string body;
  ByteWriter out(body);
  out.write_fixed(static_cast<std::uint8_t>(space));
  out.write_length_prefixed(key);
  write_flag(out, value.has_value());
  out.write_raw(value.value_or(""));
  apply_state(body);
  if (!health_.is_ok()) {
    defer_callback(std::move(done));
    return;
  }

  record_unflushed_bytes(body.size());
  if (log_.acknowledges_after_sync()) {
    pending_writes_.push_back({.entry = log_.get_added_count() + 1, .done = std::move(done)});
  } else {
    defer_callback(std::move(done));
  }
  log_.append_entry(state_entry, body);
}

void Store::StorageEngine::apply_state(std::string_view body) {
  ByteReader in(body);
  MetadataMap& space = state_.at(in.read_fixed<std::uint8_t>());
  std::string key = read_text(in);
  if (read_flag(in)) {
    space[std::move(key)] = in.get_remaining();
  } else {
    space.erase(key);
  }
}

void Store::StorageEngine::sync_commit_log(StatusCallback done) {
  if (!health_.is_ok() ||
      (pending_writes_.empty() && log_.get_synced_count() == log_.get_added_count())) {
    defer_callback(std::move(done));
    return;
  }
  pending_writes_.push_back({.entry = log_.get_added_count(), .done = std::move(done)});
  log_.sync_segments();
}

void Store::StorageEngine::complete_synced_writes() {
  while (!pending_writes_.empty() && pending_writes_.front().entry <= log_.get_synced_count()) {
    Mutation& mutation = pending_writes_.front().mutation;
    TableData* data = mutation.update.empty() ? nullptr : find_table_data(mutation.table);
    if (data != nullptr) data->apply_update(std::move(mutation.update));
    const StatusCallback done = std::move(pending_writes_.front().done);
    pending_writes_.pop_front();
    if (done) done({});
  }
}

void Store::StorageEngine::record_unflushed_bytes(std::size_t bytes) {
  unflushed_bytes_ += bytes;
  if (unflushed_bytes_ * memory_per_byte < context_.settings.memtable_heap_space) return;
  if (jobs_.empty()) add_job(true, [this] { compact_full_tiers(); }, {});
}

// Calls `done` from the event loop, with the value of `health_` at that time.
void Store::StorageEngine::defer_callback(StatusCallback done) {
  if (!done) return;
  deferred_callbacks_.push_back(std::move(done));
  if (deferred_callbacks_.size() > 1) return;
  context_.host.schedule_task(0s, [this] {
    for (const StatusCallback& callback : std::exchange(deferred_callbacks_, {})) callback(health_);
  });
}

void Store::StorageEngine::add_job(bool flush_first, MaintenanceCallback action,
                                   StatusCallback done) {
  jobs_.push_back({flush_first, std::move(action), std::move(done)});
  if (jobs_.size() == 1) defer_callback([this](const Status&) { start_job(); });
}

void Store::StorageEngine::start_job() {
  if (!jobs_.front().flush_first) {
    run_job(std::nullopt);
    return;
  }
  // Once the old segments are synced, the memtables contain all of their mutations.
  const std::uint64_t new_segment = log_.begin_segment();
  unflushed_bytes_ = 0;
  sync_commit_log([this, new_segment](const Status&) { run_job(new_segment); });
}

void Store::StorageEngine::run_job(std::optional<std::uint64_t> new_segment) {
  if (!health_.is_ok()) {
    end_job(health_);
    return;
  }
  const std::uint64_t first_new = manifest_.next_sstable;
  Status outcome;
  try {
    if (new_segment) {
      for (auto& [id, data] : tables_) data.flush_memtable(manifest_.next_sstable++);
      manifest_.first_segment = *new_segment;
    }
    try {
      jobs_.front().action();
    } catch (const CorruptFileError& error) {
      context_.host.write_log(std::string("cannot compact: ") + error.what());
      outcome = Status::make_failure(error.what());
    }
    manifest_.sstables.clear();
    for (const auto& [id, data] : tables_) {
      for (const auto& sstable : data.sstables)
        manifest_.sstables[id].push_back(sstable->get_number());
    }
    save_manifest(context_.disk, manifest_, state_, first_new,
                  [this, outcome](const Status& saved) {
                    if (!saved.is_ok()) report_failure(saved.get_message());
                    end_job(saved.is_ok() ? outcome : saved);
                  });
  } catch (const DiskError& error) {
    report_failure(error.what());
    end_job(health_);
  }
}

void Store::StorageEngine::end_job(const Status& status) {
  const StatusCallback done = std::move(jobs_.front().done);
  jobs_.pop_front();
  if (!jobs_.empty()) defer_callback([this](const Status&) { start_job(); });
  if (done) done(status);
}

void Store::StorageEngine::compact_full_tiers() {
  for (auto& [id, data] : tables_) {
    for (auto tier = data.find_full_tier(); !tier.empty(); tier = data.find_full_tier()) {
      data.compact_sstables(tier, manifest_.next_sstable++);
    }
  }
}

void Store::StorageEngine::compact_all(const std::string& keyspace,
                                       const TableData::PartitionPredicate& keep) {
  for (auto& [id, data] : tables_) {
    if (!keyspace.empty() && data.table->keyspace != keyspace) continue;
    if (!keep) {
      data.compact_sstables(data.get_sstables(), manifest_.next_sstable++);
      continue;
    }
    // A cleanup rewrites SSTables one by one, and only those that need it.
    const auto is_retained = [&, table = data.table](const PartitionKey& key) {
      return keep(*table, key.token);
    };
    for (SSTable* sstable : data.get_sstables()) {
      if (std::ranges::all_of(sstable->get_keys(), is_retained)) continue;
      data.compact_sstables({sstable}, manifest_.next_sstable++, keep);
    }
  }
}

void Store::StorageEngine::handle_disk_error(const DiskError& error) {
  if (dynamic_cast<const CorruptFileError*>(&error) == nullptr) {
    report_failure(error.what());
  } else {
    context_.host.write_log(error.what());
  }
}

void Store::StorageEngine::report_failure(const std::string& reason) {
  if (!health_.is_ok()) return;
  health_ = Status::make_failure(reason);
  if (failure_handler_)
    defer_callback([this](const Status& status) { failure_handler_(status.get_message()); });
  for (PendingWrite& pending : std::exchange(pending_writes_, {}))
    defer_callback(std::move(pending.done));
}

}  // namespace faultline::server
