#include "server/statements/select/select_executor.h"

#include <algorithm>
#include <utility>

#include "server/data/lists.h"
#include "server/storage/checksum.h"
#include "server/system/tables.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

// The maximum number of concurrent partition reads for an IN restriction.
constexpr std::size_t max_reads_in_flight = 64;
// The read limit when the number of stored rows needed cannot be derived from the result size.
constexpr std::uint32_t rows_per_read = 5000;
constexpr std::uint8_t paging_format = 1;

std::uint32_t evaluate_limit(const Term& term, const EvaluationContext& scope) {
  if (!term || term.is_unset(scope)) return no_limit;
  const cql::Value value = term(scope);
  if (!value || value->empty()) throw_invalid_request("Invalid null value of limit");
  const auto limit = ByteReader(*value).read_fixed<std::int32_t>();
  if (limit <= 0) throw_invalid_request("LIMIT must be strictly positive");
  return limit;
}

}  // namespace

SelectExecutor::SelectExecutor(std::shared_ptr<const SelectPlan> plan, StatementServices& services,
                               QueryOptions request, ReplyChannel reply)
    : plan_(std::move(plan)),
      services_(services),
      request_(std::move(request)),
      reply_(reply),
      rows_(*plan_, {services.context.host, request_.bindings}) {
  ConsistencyLevel& level = request_.level;
  if (level == ConsistencyLevel::any)
    throw_invalid_request("ANY ConsistencyLevel is only supported for writes");
  bind_values({services.context.host, request_.bindings});
  if (is_serial(level) && sources_.size() > 1) {
    throw_invalid_request(
        "SERIAL/LOCAL_SERIAL consistency may only be requested for one partition at a time");
  }
  if (is_serial(level) && plan_->where.is_range()) {
    level = level == ConsistencyLevel::serial ? ConsistencyLevel::quorum
                                              : ConsistencyLevel::local_quorum;
  }
  if (request_.page_size > 0) remaining_page_row_count_ = request_.page_size;
  if (!plan_->sort_columns.empty() && (!sources_.empty() || plan_->is_aggregating())) {
    if (request_.page_size > 0) {
      throw_invalid_request(
          "Cannot page queries with both ORDER BY and a IN restriction on the partition key");
    }
    if (!plan_->is_aggregating()) per_partition_limit_ = std::min(per_partition_limit_, limit_);
    remaining_row_count_ = remaining_page_row_count_ = no_limit;
  }
  if (!request_.paging_state.empty()) restore_paging_state(request_.paging_state);
}

void SelectExecutor::bind_values(const EvaluationContext& scope) {
  const StatementRestrictions& where = plan_->where;
  remaining_row_count_ = limit_ = evaluate_limit(plan_->limit, scope);
  per_partition_limit_ = evaluate_limit(plan_->per_partition_limit, scope);

  command_.table = plan_->table;
  command_.reversed = plan_->reversed;
  command_.now = to_epoch_seconds(scope.host.get_wall_clock());
  command_.filters = where.bind_filters(scope);
  const ConsistencyLevel level = request_.level;
  command_.match_any_filter =
      where.uses_storage_attached_index() && level != ConsistencyLevel::one &&
      level != ConsistencyLevel::local_one && level != ConsistencyLevel::node_local;
  if (where.restricts_clustering()) command_.slices = where.bind_slices(scope);

  const std::optional<TokenSpan> tokens = where.bind_token_span(scope);
  if (!tokens || (where.restricts_clustering() && command_.slices.empty())) {
    if (!where.is_range()) where.reject_null_keys(scope);
    return;
  }
  if (where.is_range()) {
    command_.tokens = *tokens;
    sources_.emplace_back();
  } else {
    for (PartitionKey& key : where.bind_partition_keys(scope)) {
      if (key.token >= tokens->first && key.token <= tokens->last) {
        sources_.push_back({std::move(key)});
      }
    }
  }
}

std::string SelectExecutor::encode_paging_state() const {
  std::string state;
  ByteWriter out(state);
  out.write_fixed(paging_format);
  out.write_length_prefixed(last_position_.key.bytes);
  write_flag(out, last_position_.clustering.has_value());
  out.write_length_prefixed(last_position_.clustering.value_or(""));
  out.write_fixed(partition_row_count_);
  out.write_fixed(remaining_row_count_);
  append_checksum(state);
  return state;
}

void SelectExecutor::restore_paging_state(std::string_view paging_state) {
  try {
    ByteReader in(verify_checksum(paging_state, "paging state"));
    if (in.read_fixed<std::uint8_t>() != paging_format)
      throw MalformedBytesError("an unknown format");
    last_position_.key = PartitionKey::make_from_bytes(read_text(in));
    const bool has_clustering = read_flag(in);
    last_position_.clustering = read_text(in);
    if (!has_clustering) last_position_.clustering.reset();
    partition_row_count_ = in.read_fixed<std::uint32_t>();
    remaining_row_count_ = std::max<std::uint32_t>(in.read_fixed<std::uint32_t>(), 1);
  } catch (const std::runtime_error&) {
    throw_request_error(cql::ErrorCode::protocol, "Invalid value for the paging state");
  }
  resume_after_ = last_position_;
  if (plan_->where.is_range()) return;
  sources_.erase(sources_.begin(),
                 std::ranges::find(sources_, last_position_.key, &ReadSource::key));
}

// A read can complete synchronously, so all responses are processed by this non-reentrant loop.
void SelectExecutor::advance_query() {
  if (is_advancing_) return;
  is_advancing_ = true;
  try {
    while (!is_finished_) {
      while (!is_finished_ &&
             requested_count_ < std::min(sources_.size(), current_index_ + max_reads_in_flight)) {
        read_source(requested_count_++, std::exchange(resume_after_, std::nullopt));
      }
      if (is_finished_ || (current_index_ < sources_.size() && !sources_[current_index_].result))
        break;
      process_current_source();
    }
  } catch (const RequestError& rejection) {
    is_finished_ = true;
    reply_(&rejection.error);
  }
  is_advancing_ = false;
}

void SelectExecutor::process_current_source() {
  if (current_index_ == sources_.size()) {
    finish_page(false);
    return;
  }
  ReadSource& source = sources_[current_index_];
  ReadResult result = std::move(*source.result);
  source.result.reset();

  std::optional<ReadPosition>& stop = result.stopped_at;
  for (const Partition& partition : result.partitions) {
    const bool is_complete = !stop || !stop->clustering || stop->key != partition.key;
    if (!consume_rows(partition, is_complete)) {
      finish_page(remaining_row_count_ > 0);
      return;
    }
  }
  const bool reached_partition_limit =
      partition_row_count_ >= per_partition_limit_ && !plan_->is_aggregating();
  if (stop && stop->key == last_position_.key && reached_partition_limit) stop->clustering.reset();
  if (!stop || (source.key && !stop->clustering)) {
    ++current_index_;
    return;
  }
  ++reread_count_;
  read_source(current_index_, stop);
}

void SelectExecutor::read_source(std::size_t source, const std::optional<ReadPosition>& after) {
  ReadCommand command = command_;
  command.key = sources_[source].key;
  command.after = after;
  command.columns = plan_->columns;
  command.limit = compute_read_limit();
  if (plan_->is_system) {
    sources_[source].result = read_system_table(services_, command);
    return;
  }
  auto handle_response = [executor = shared_from_this(), source](const cql::Error* error,
                                                                 ReadResult result) {
    if (executor->is_finished_) return;
    if (error != nullptr) {
      executor->is_finished_ = true;
      executor->reply_(error);
      return;
    }
    executor->sources_[source].result = std::move(result);
    executor->advance_query();
  };
  services_.coordinator.read_partitions(std::move(command), request_.level,
                                        std::move(handle_response));
}

std::uint32_t SelectExecutor::compute_read_limit() const {
  const bool is_range = plan_->where.is_range();
  if (plan_->is_aggregating() || (is_range && per_partition_limit_ != no_limit))
    return rows_per_read;
  const std::uint32_t needed =
      std::min({remaining_row_count_, remaining_page_row_count_, per_partition_limit_});
  // The limit grows exponentially, so that consecutive deleted rows do not cost one round trip
  // each.
  constexpr int max_growth_exponent = 12;
  return reread_count_ < 2 ? needed
                           : std::max(needed, 1U << std::min(reread_count_, max_growth_exponent));
}

bool SelectExecutor::consume_rows(const Partition& partition, bool is_complete) {
  const auto passes_filters = [&](const Row& row) {
    return command_.filters.empty() ||
           matches_filters(*plan_->table, command_.filters, false, partition, row, command_.now);
  };
  const std::size_t count = partition.rows.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Row& row = partition.rows[plan_->reversed ? count - 1 - i : i];
    if (row.is_live(command_.now) && passes_filters(row) && !consume_rows(partition, row))
      return false;
  }
  if (!is_complete || !plan_->returns_static_only_rows ||
      !partition.statics.is_live(command_.now)) {
    return true;
  }
  const Row empty_row;
  return partition.key == last_position_.key || !passes_filters(empty_row) ||
         consume_rows(partition, empty_row);
}

bool SelectExecutor::consume_rows(const Partition& partition, const Row& row) {
  const RowView view{*plan_->table, partition, row, command_.now};
  const bool same_partition = partition.key == last_position_.key;
  if (rows_.begins_result_row(view)) {
    if (same_partition && partition_row_count_ >= per_partition_limit_) return true;
    if (remaining_row_count_ == 0 || remaining_page_row_count_ == 0) return false;
    partition_row_count_ = same_partition ? partition_row_count_ + 1 : 1;
    if (remaining_row_count_ != no_limit) --remaining_row_count_;
    if (remaining_page_row_count_ != no_limit) --remaining_page_row_count_;
  } else if (same_partition && !plan_->group_size && per_partition_limit_ == 1) {
    return true;  // an aggregate over DISTINCT partitions
  }
  rows_.add_row(view);
  if (!same_partition) last_position_.key = partition.key;
  if (row.clustering.empty()) {
    last_position_.clustering.reset();
  } else {
    last_position_.clustering = row.clustering;
  }
  // A group is known to be complete only when the next row is read.
  return plan_->is_aggregating() || (remaining_row_count_ > 0 && remaining_page_row_count_ > 0);
}

void SelectExecutor::finish_page(bool more_pages) {
  rows_.finish_rows(limit_);
  is_finished_ = true;
  const std::string state = more_pages ? encode_paging_state() : "";
  reply_({.kind = cql::ResultKind::rows,
          .columns = &plan_->result_columns,
          .row_count = rows_.get_row_count(),
          .cells = rows_.get_cells(),
          .paging_state = state});
}

}  // namespace faultline::server
