// Lightweight transactions: builds the Paxos read, the proposal and the client's result for
// statements and batches with IF.

#include <algorithm>
#include <map>
#include <set>

#include "base/contains.h"
#include "server/data/merge.h"
#include "server/data/partition_buffer.h"
#include "server/statements/write/write_plan.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

// The conditions of a request on one row, or on the static row.
struct RowConditions {
  std::optional<bool> must_exist;
  std::vector<ColumnCondition::BoundCondition> conditions;
};

// Cassandra gives a proposal's tombstones the timestamp `ballot - 1`, so that a batch can delete a
// partition and write to it again.
void backdate_tombstones(Partition& update, Timestamp ballot) {
  const auto backdate_row = [ballot](Row& row) {
    if (row.deletion) row.deletion.timestamp = ballot - 1;
    for (Cell& cell : row.cells) {
      if (cell.is_tombstone()) cell.timestamp = ballot - 1;
    }
  };
  backdate_row(update.statics);
  std::ranges::for_each(update.rows, backdate_row);
}

class ConditionalWriteExecutor : public std::enable_shared_from_this<ConditionalWriteExecutor> {
 public:
  ConditionalWriteExecutor(StatementServices& services, WriteJob job, ReplyChannel reply)
      : services_(services),
        job_(std::move(job)),
        reply_(reply),
        table_(job_.parts[0].plan->table) {
    if (!is_serial(job_.serial)) {
      throw_invalid_request(
          "Invalid consistency for conditional update. Must be one of SERIAL or LOCAL_SERIAL");
    }
    for (const BoundModification& part : job_.parts) add_statement(part);
  }

  void start_write() {
    now_ = to_epoch_seconds(services_.context.host.get_wall_clock());
    CasRequest request{{.table = table_, .key = key_, .now = now_}, job_.serial, job_.level};
    for (const auto& [clustering, check] : rows_) {
      request.read.slices.push_back(Slice::make_for_row(clustering));
    }
    // The first row distinguishes a partition without static cells from a nonexistent one. Extra
    // rows are read, since a row may be live only through columns that are not fetched.
    constexpr std::uint32_t leading_row_limit = 100;
    if (rows_.empty()) request.read.limit = leading_row_limit;
    request.decide = [self = shared_from_this()](const ReadResult& current, Timestamp ballot) {
      return self->evaluate_conditions(current, ballot);
    };
    services_.coordinator.compare_and_set(std::move(request),
                                          [self = shared_from_this()](const cql::Error* error) {
                                            if (error != nullptr) {
                                              self->reply_(error);
                                            } else {
                                              self->send_result();
                                            }
                                          });
  }

 private:
  void add_statement(const BoundModification& part) {
    const ModificationPlan& plan = *part.plan;
    if (plan.table->id != table_->id)
      throw_invalid_request("Batch with conditions cannot span multiple tables");
    if (plan.where.has_partition_key_in_relation() || plan.where.has_clustering_in_relation()) {
      throw_invalid_request("IN on the primary key is not supported in a batch with conditions");
    }
    if (part.keys.empty()) return;
    if (key_ && *key_ != part.keys[0])
      throw_invalid_request("Batch with conditions cannot span multiple partitions");
    key_ = part.keys[0];

    if (plan.must_exist) {
      returns_all_columns_ = true;
      RowConditions& check = plan.affects_rows() ? rows_[part.rows[0].clustering] : statics_;
      if (check.must_exist.value_or(*plan.must_exist) != *plan.must_exist) {
        throw_invalid_request("Cannot mix IF EXISTS and IF NOT EXISTS conditions for the same row");
      }
      check.must_exist = plan.must_exist;
      reject_mixed_conditions(check);
    }
    for (const ColumnCondition& condition : plan.conditions) {
      const Column& column = condition.get_column();
      RowConditions& check = column.is_static() ? statics_ : rows_[part.rows[0].clustering];
      check.conditions.push_back(condition.bind_values({services_.context.host, *part.bindings}));
      reject_mixed_conditions(check);
      fetched_.insert(column.id);
    }
    // Regular columns are listed before static ones.
    for (const bool statics : {false, true}) {
      for (const ColumnCondition& condition : plan.conditions) {
        const Column* column = table_->find_column(condition.get_column().id);
        if (column->is_static() != statics || contains(condition_columns_, column)) continue;
        condition_columns_.push_back(column);
      }
    }
    for (const Column& column : table_->columns) {
      if (column.is_static() ? plan.changes_statics && plan.is_conditional() : plan.affects_rows())
        fetched_.insert(column.id);
    }
  }

  static void reject_mixed_conditions(const RowConditions& check) {
    if (check.must_exist && !check.conditions.empty()) {
      throw_invalid_request("Cannot mix IF conditions and IF [NOT] EXISTS for the same row");
    }
  }

  bool satisfies_conditions(const RowConditions& check, const Row& row,
                            const Row& existence_row) const {
    if (check.must_exist) return existence_row.is_live(now_) == *check.must_exist;
    return std::ranges::all_of(check.conditions,
                               [&](const ColumnCondition::BoundCondition& condition) {
                                 return condition.is_satisfied({*table_, current_, row, now_});
                               });
  }

  std::optional<Partition> evaluate_conditions(const ReadResult& found, Timestamp ballot) {
    current_ = found.partitions.empty() ? Partition{*key_} : found.partitions[0];
    // Cassandra fetches no other columns, so they are not returned and do not affect row liveness.
    const auto is_unfetched = [this](const Cell& cell) {
      return cell.column != row_marker && !fetched_.contains(cell.column);
    };
    std::erase_if(current_.statics.cells, is_unfetched);
    for (Row& row : current_.rows) std::erase_if(row.cells, is_unfetched);

    rejection_.reset();
    const Row empty_row;
    applied_ = satisfies_conditions(statics_, empty_row, current_.statics) &&
               std::ranges::all_of(rows_, [&](const auto& entry) {
                 const Row* row = current_.find_row(entry.first);
                 return row == nullptr ? satisfies_conditions(entry.second, empty_row, empty_row)
                                       : satisfies_conditions(entry.second, *row, *row);
               });
    try {
      if (applied_) return build_update(ballot);
    } catch (const RequestError& rejection) {
      rejection_ = rejection.error;
    }
    return std::nullopt;
  }

  Partition build_update(Timestamp ballot) const {
    PartitionBuffer buffer;
    ListPathGenerator list_paths(ballot, 0);
    for (const BoundModification& part : job_.parts) {
      if (part.keys.empty()) continue;
      Partition statement_update = part.build_update(*key_, services_.context.host,
                                                     {ballot, now_, 0, list_paths}, &current_);
      if (statement_update.deletion) statement_update.deletion.timestamp = ballot - 1;
      for (RangeTombstone& range : statement_update.ranges) range.deletion.timestamp = ballot - 1;
      buffer.apply_update(std::move(statement_update));
    }
    Partition& combined = buffer.consolidate_updates();
    backdate_tombstones(combined, ballot);
    // Merging drops the tombstones that now equal the partition's.
    Partition normalized{.key = *key_, .deletion = combined.deletion, .ranges = combined.ranges};
    for (Row& row : combined.rows) normalize_row(row);
    normalize_row(combined.statics);
    merge_partitions(normalized, std::move(combined));
    return normalized;
  }

  // If a condition failed, the result includes the current values.
  void send_result() const {
    if (rejection_) {
      reply_(&*rejection_);
      return;
    }
    const Row empty_row;
    std::vector<const Row*> rows;
    for (const Row& row : current_.rows) {
      if (!applied_ && row.is_live(now_)) rows.push_back(&row);
      if (rows_.empty() && !rows.empty()) break;
    }
    if (!applied_ && rows.empty() && current_.statics.is_live(now_)) rows.push_back(&empty_row);

    std::vector<const Column*> returned_columns;
    for (const Column& column : table_->columns) {
      if (returns_all_columns_ || (job_.batch && column.is_in_primary_key()))
        returned_columns.push_back(&column);
    }
    if (!returns_all_columns_)
      returned_columns.insert(returned_columns.end(), condition_columns_.begin(),
                              condition_columns_.end());
    if (rows.empty()) {
      returned_columns.clear();
      rows.push_back(&empty_row);
    }

    ColumnSpecs columns{{table_->keyspace, table_->name, "[applied]", {cql::TypeId::boolean}}};
    for (const Column* column : returned_columns) {
      columns.push_back({table_->keyspace, table_->name, column->name, column->type});
    }
    std::string cells;
    cql::ProtocolWriter out(cells);
    for (const Row* row : rows) {
      out.write_long_string(to_bytes<std::uint8_t>(applied_));
      for (const Column* column : returned_columns)
        out.write_value(RowView{*table_, current_, *row, now_}.get_value(*column));
    }
    ReplyChannel with_metadata = reply_;
    with_metadata.skip_metadata = false;
    with_metadata({cql::ResultKind::rows, &columns, static_cast<std::int32_t>(rows.size()), cells});
  }

  StatementServices& services_;
  WriteJob job_;
  ReplyChannel reply_;
  TablePtr table_;
  std::optional<PartitionKey> key_;
  Seconds now_ = 0;
  RowConditions statics_;
  std::map<std::string, RowConditions> rows_;  // by clustering
  std::set<ColumnId> fetched_;
  std::vector<const Column*> condition_columns_;
  bool returns_all_columns_ = false;

  // The state of the last Paxos attempt.
  Partition current_;
  bool applied_ = false;
  std::optional<cql::Error> rejection_;
};

}  // namespace

void run_conditional_write(StatementServices& services, WriteJob job, ReplyChannel reply) {
  std::make_shared<ConditionalWriteExecutor>(services, std::move(job), reply)->start_write();
}

}  // namespace faultline::server
