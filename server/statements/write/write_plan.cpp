#include "server/statements/write/write_plan.h"

#include <algorithm>
#include <map>

#include "server/data/partition_buffer.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using syntax::BatchKind;

// The partitions read for list operations, by statement and partition key.
using StoredRows = std::map<std::pair<const BoundModification*, PartitionKey>, Partition>;

bool is_counter_update(const BoundModification& part) { return part.plan->table->has_counters; }

void validate_write_job(const WriteJob& job) {
  const auto counter_count =
      static_cast<std::size_t>(std::ranges::count_if(job.parts, is_counter_update));
  if (counter_count < job.parts.size() && (counter_count > 0 || job.batch == BatchKind::counter)) {
    throw_invalid_request("Counter and non-counter mutations cannot exist in the same batch");
  }
  if (counter_count > 0 && job.batch == BatchKind::logged) {
    throw_invalid_request("Cannot include a counter statement in a logged batch");
  }
  if (is_serial(job.level)) {
    throw_invalid_request(
        "{} is no level for a write; give it as the serial level of a conditional update",
        get_name(job.level));
  }
  if (counter_count > 0 && job.level == ConsistencyLevel::any) {
    throw_invalid_request("Consistency level ANY is not yet supported for counter tables");
  }
}

void merge_mutations(std::vector<Mutation>& mutations) {
  std::map<std::pair<TableId, PartitionKey>, std::size_t> index_by_key;
  std::vector<std::pair<TableId, PartitionBuffer>> buffers;
  for (Mutation& mutation : mutations) {
    const auto [entry, added] =
        index_by_key.try_emplace({mutation.table, mutation.update.key}, buffers.size());
    if (added) buffers.emplace_back(mutation.table, PartitionBuffer());
    buffers[entry->second].second.apply_update(std::move(mutation.update));
  }
  mutations.clear();
  for (auto& [table, buffer] : buffers)
    mutations.push_back({table, std::move(buffer.consolidate_updates())});
}

// Like Cassandra's data size, excludes partition keys and framing.
std::size_t compute_data_size(const Partition& update) {
  constexpr std::size_t cell_overhead_bytes = 16;
  std::size_t size = 0;
  const auto add_row_size = [&](const Row& row) {
    size += row.key_values.size() + cell_overhead_bytes;
    for (const Cell& cell : row.cells) size += cell_overhead_bytes + cell.value.size();
  };
  if (!update.statics.empty()) add_row_size(update.statics);
  std::ranges::for_each(update.rows, add_row_size);
  return size + cell_overhead_bytes * update.ranges.size();
}

void check_mutation_sizes(const NodeSettings& settings, const std::vector<Mutation>& mutations,
                          bool batch) {
  std::size_t total = 0;
  for (const Mutation& mutation : mutations) {
    const std::size_t size = compute_data_size(mutation.update);
    if (size > settings.commitlog_segment_size / 2) {
      throw_invalid_request("Rejected an oversized mutation ({}/{})", size,
                            settings.commitlog_segment_size / 2);
    }
    total += size;
  }
  if (batch && mutations.size() > 1 && total > settings.batch_size_fail_threshold) {
    throw_invalid_request("Batch too large");
  }
}

void send_mutations(StatementServices& services, const WriteJob& job, const StoredRows& stored,
                    ReplyChannel reply) {
  Host& host = services.context.host;
  Coordinator& coordinator = services.coordinator;
  const Timestamp timestamp = job.timestamp ? *job.timestamp : coordinator.generate_timestamp();
  const Seconds now = to_epoch_seconds(host.get_wall_clock());
  ListPathGenerator list_paths;
  if (std::ranges::any_of(job.parts, [](const auto& part) { return part.plan->changes_lists; })) {
    list_paths = {coordinator.generate_timestamp(),
                  static_cast<std::uint32_t>(host.get_random().next_uint64())};
  }

  std::vector<Mutation> mutations;
  for (const BoundModification& part : job.parts) {
    const CellWriter writer{part.timestamp.value_or(timestamp), now, 0, list_paths};
    for (const PartitionKey& key : part.keys) {
      const auto found = stored.empty() ? stored.end() : stored.find({&part, key});
      Partition update =
          part.build_update(key, host, writer, found == stored.end() ? nullptr : &found->second);
      if (!update.empty()) mutations.push_back({part.plan->table->id, std::move(update)});
    }
  }
  if (mutations.empty()) {
    reply(nullptr);
    return;
  }
  if (job.parts.size() > 1) merge_mutations(mutations);
  check_mutation_sizes(services.context.settings, mutations, job.batch.has_value());

  WriteKind kind = WriteKind::unlogged_batch;
  if (is_counter_update(job.parts[0])) {
    kind = WriteKind::counter;
  } else if (mutations.size() == 1) {
    kind = WriteKind::simple;
  } else if (job.batch == BatchKind::logged) {
    kind = WriteKind::logged_batch;
  }
  coordinator.write_mutations(std::move(mutations), kind, job.level, reply);
}

// Executes a write that addresses list elements by index or value. It first reads the list at the
// write's consistency level.
class ReadBeforeWriteExecutor : public std::enable_shared_from_this<ReadBeforeWriteExecutor> {
 public:
  ReadBeforeWriteExecutor(StatementServices& services, WriteJob job, ReplyChannel reply)
      : services_(services), job_(std::move(job)), reply_(reply) {}

  void start_write() {
    if (job_.level == ConsistencyLevel::any)
      throw_invalid_request("This write needs a read, which ANY does not support");
    for (const BoundModification& part : job_.parts) {
      if (!part.plan->needs_stored_rows) continue;
      for (const PartitionKey& key : part.keys) read_partition(part, key);
    }
    on_read_complete(nullptr);
  }

 private:
  void read_partition(const BoundModification& part, const PartitionKey& key) {
    ReadCommand command{.table = part.plan->table,
                        .key = key,
                        .now = to_epoch_seconds(services_.context.host.get_wall_clock())};
    for (const Row& row : part.rows) command.slices.push_back(Slice::make_for_row(row.clustering));
    ++pending_read_count_;
    services_.coordinator.read_partitions(
        std::move(command), job_.level,
        [self = shared_from_this(), &part, &key](const cql::Error* error, ReadResult result) {
          for (Partition& found : result.partitions) self->stored_[{&part, key}] = std::move(found);
          self->on_read_complete(error);
        });
  }

  void on_read_complete(const cql::Error* error) {
    if (error != nullptr && !error_) error_ = *error;
    --pending_read_count_;
    if (pending_read_count_ > 0) return;
    if (error_) {
      reply_(&*error_);
      return;
    }
    try {
      send_mutations(services_, job_, stored_, reply_);
    } catch (const RequestError& rejection) {
      reply_(&rejection.error);
    }
  }

  StatementServices& services_;
  WriteJob job_;
  ReplyChannel reply_;
  StoredRows stored_;
  std::optional<cql::Error> error_;
  std::size_t pending_read_count_ = 1;
};

}  // namespace

WritePlan::WritePlan(const syntax::ModificationStatement& parsed, const NameResolver& resolver,
                     std::size_t marker_count) {
  variables.resize(marker_count);
  parts.push_back(std::make_shared<ModificationPlan>(parsed, resolver, variables));
  if (!parsed.json) key_markers = parts[0]->where.get_key_markers();
}

WritePlan::WritePlan(const syntax::BatchStatement& parsed, const NameResolver& resolver,
                     std::size_t marker_count)
    : batch(parsed.kind) {
  variables.resize(marker_count);
  for (const syntax::ModificationStatement& statement : parsed.statements) {
    parts.push_back(std::make_shared<ModificationPlan>(statement, resolver, variables));
  }
  if (parsed.attributes.ttl)
    throw_invalid_request("Global TTL on the BATCH statement is not supported.");
  if (!parsed.attributes.timestamp) return;
  for (const auto& part : parts) {
    if (part->timestamp)
      throw_invalid_request("Timestamp must be set either on BATCH or individual statements");
    if (part->is_conditional() || part->table->has_counters) {
      throw_invalid_request("Cannot provide custom timestamp for a conditional or counter BATCH");
    }
  }
  const Table empty_table;
  timestamp =
      ExpressionCompiler(parts.empty() ? empty_table : *parts[0]->table, nullptr, variables)
          .compile_value(*parsed.attributes.timestamp, {cql::TypeId::bigint}, "[timestamp]");
}

void WritePlan::execute_statement(StatementServices& services, QueryOptions request,
                                  ReplyChannel reply) const {
  Host& host = services.context.host;
  const auto bindings = std::make_shared<const BoundValues>(std::move(request.bindings));
  WriteJob job{.batch = batch, .level = request.level, .serial = request.serial};
  job.timestamp = evaluate_timestamp(timestamp, {host, *bindings});
  if (!job.timestamp) job.timestamp = request.timestamp;
  job.parts.reserve(parts.size());
  for (const auto& part : parts) job.parts.emplace_back(part, bindings, host);
  run_write(services, std::move(job), reply);
}

void run_write(StatementServices& services, WriteJob job, ReplyChannel reply) {
  validate_write_job(job);
  if (std::ranges::any_of(job.parts,
                          [](const auto& part) { return part.plan->is_conditional(); })) {
    run_conditional_write(services, std::move(job), reply);
    return;
  }
  if (std::ranges::any_of(job.parts,
                          [](const auto& part) { return part.plan->needs_stored_rows; })) {
    std::make_shared<ReadBeforeWriteExecutor>(services, std::move(job), reply)->start_write();
    return;
  }
  send_mutations(services, job, {}, reply);
}

}  // namespace faultline::server
