#include "server/coordinator/reconciliation.h"

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/wait.h"
#include "server/coordinator/write_executor.h"
#include "server/data/encoding.h"
#include "server/data/merge.h"

namespace faultline::server {
namespace {

// Read repair of one partition on the replicas that were read. If one is slow, the repair is also
// sent to the replicas that were not read, whose acknowledgments count too.
class PartitionRepair final : public RequestCallback {
 public:
  PartitionRepair(const ReplicaContext& replica, const ReadOperation& read,
                  std::map<NodeId, Mutation> repairs, NodeIds up_to_date, StatusCallback done)
      : replica_(replica),
        plan_(read.plan),
        extra_replicas_(read.candidates),
        deadline_(read.deadline),
        unacknowledged_(std::move(repairs)),
        up_to_date_(std::move(up_to_date)),
        done_(std::move(done)) {
    std::erase_if(extra_replicas_, [&](NodeId node) {
      return contains(up_to_date_, node) || unacknowledged_.contains(node);
    });
  }

  void start_request(MessageId id) {
    id_ = id;
    for (const auto& [node, mutation] : unacknowledged_) send_repair(node, mutation);
  }

  void on_response(NodeId from, std::string_view) override {
    unacknowledged_.erase(from);
    up_to_date_.push_back(from);
    if (is_requirement_met(plan_->requirement, up_to_date_)) finish_repair({});
  }

  void on_failure(NodeId) override {}

  void on_timer() override {
    if (replica_.get_time() >= deadline_) {
      finish_repair(Status::make_failure("read repair timed out"));
      return;
    }
    replica_.messenger.get_callbacks().set_timer(id_, deadline_);
    Mutation missing = unacknowledged_.begin()->second;
    for (const auto& [node, mutation] : unacknowledged_)
      merge_partitions(missing.update, mutation.update);
    for (const NodeId node : extra_replicas_) send_repair(node, missing);
  }

 private:
  void send_repair(NodeId to, const Mutation& mutation) {
    replica_.context.coverage.record_hit(CoveragePoint::read_repair);
    replica_.messenger.send_message(
        to, Verb::read_repair, encode_mutation_payload(encode_mutation(mutation)), id_,
        replica_.get_time() + replica_.get_settings().write_request_timeout);
  }

  void finish_repair(const Status& status) {
    replica_.messenger.get_callbacks().remove_callback(id_);
    done_(status);
  }

  const ReplicaContext& replica_;
  ReplicaPlanPtr plan_;
  NodeIds extra_replicas_;
  Time deadline_;
  std::map<NodeId, Mutation> unacknowledged_;
  NodeIds up_to_date_;
  StatusCallback done_;
  MessageId id_ = 0;
};

// Returns the command that reads the rows of `merged` that are missing from `response`, if any.
std::optional<ReadCommand> make_hidden_rows_command(const ReadCommand& command,
                                                    const Partition& merged,
                                                    const ReadResult& response) {
  const auto found = std::ranges::lower_bound(response.partitions, merged.key, {}, &Partition::key);
  const Partition* returned =
      found != response.partitions.end() && found->key == merged.key ? &*found : nullptr;
  ReadCommand hidden{
      .table = command.table, .key = merged.key, .columns = command.columns, .now = command.now};
  // A stale static cell hides all of the partition's rows, also those that no other replica has.
  const bool by_static = std::ranges::any_of(command.filters, [&](const ColumnFilter& filter) {
    const Column* column = command.table->find_column(filter.column);
    return column != nullptr && column->kind == ColumnKind::static_column;
  });
  if (returned == nullptr && by_static) {
    hidden.slices = command.slices;
    hidden.reversed = command.reversed;
    hidden.after = command.after;
    return hidden;
  }
  for (const Row& row : merged.rows) {
    if (returned == nullptr || returned->find_row(row.clustering) == nullptr) {
      hidden.slices.push_back(Slice::make_for_row(row.clustering));
    }
  }
  if (hidden.slices.empty()) {
    if (returned != nullptr || merged.statics.empty()) return std::nullopt;
    hidden.slices.push_back({.end = ""});  // no row, but the static cells
  }
  return hidden;
}

class ReadReconciler : public std::enable_shared_from_this<ReadReconciler> {
 public:
  ReadReconciler(const ReplicaContext& replica, ReadOperation read,
                 std::vector<ReplicaResponse> responses)
      : replica_(replica), read_(std::move(read)), responses_(std::move(responses)) {}

  void start_reconciliation() {
    merge_responses();
    if (read_.command.filters.empty()) {
      repair_replicas();
    } else {
      fetch_hidden_rows();
    }
  }

 private:
  void merge_responses() {
    std::vector<const ReadResult*> results;
    results.reserve(responses_.size());
    for (const ReplicaResponse& response : responses_) results.push_back(&response.result);
    resolved_ = resolve_responses(read_.command, results);
  }

  // Replica filtering protection: a row may match on one replica only because that one is stale.
  void fetch_hidden_rows() {
    std::vector<std::pair<std::size_t, ReadCommand>> reads;
    for (std::size_t index = 0; index < responses_.size(); ++index) {
      for (const Partition& partition : resolved_.partitions) {
        auto hidden = make_hidden_rows_command(read_.command, partition, responses_[index].result);
        if (hidden) reads.emplace_back(index, std::move(*hidden));
      }
    }
    if (reads.empty()) {
      repair_replicas();
      return;
    }
    replica_.context.coverage.record_hit(CoveragePoint::replica_filtering);
    fetched_.resize(responses_.size());
    const StatusCallback fetched = make_countdown_callback(
        reads.size(), [shared_this = shared_from_this()](const Status& status) {
          if (status.is_ok()) {
            shared_this->add_hidden_rows();
          } else {
            shared_this->report_timeout();
          }
        });
    for (const auto& [index, command] : reads) {
      replica_.messenger.send_request(
          responses_[index].from, Verb::read, encode_read_payload(command, false), read_.deadline,
          [&partitions = fetched_[index], fetched](MessagingService::Response response) {
            if (!response) {
              fetched(Status::make_failure("no response to a replica filtering read"));
              return;
            }
            ByteReader in(*response);
            in.read_vint();
            for (Partition& found : decode_read_result(in).partitions)
              partitions.push_back(std::move(found));
            fetched({});
          });
    }
  }

  void add_hidden_rows() {
    for (std::size_t index = 0; index < responses_.size(); ++index) {
      std::ranges::sort(fetched_[index], {}, &Partition::key);
      merge_partitions(responses_[index].result.partitions, std::move(fetched_[index]));
    }
    merge_responses();
    repair_replicas();
  }

  void repair_replicas() {
    if (resolved_.stopped_at && count_live_rows(read_.command, resolved_) < read_.command.limit) {
      replica_.context.coverage.record_hit(CoveragePoint::short_read);
    }
    if (!read_.command.table->options.blocking_read_repair) {
      report_success();
      return;
    }
    std::map<PartitionKey, std::map<NodeId, Mutation>> by_partition;
    for (const ReplicaResponse& response : responses_) {
      for (Mutation& mutation : make_read_repairs(read_.command, resolved_, response.result)) {
        auto& partition_repairs = by_partition[mutation.update.key];
        partition_repairs.emplace(response.from, std::move(mutation));
      }
    }
    const bool is_blocking =
        !by_partition.empty() && !replica_.context.has_bug(Bug::async_read_repair);
    const StatusCallback repaired = make_countdown_callback(
        by_partition.size(), [shared_this = shared_from_this(), is_blocking](const Status& status) {
          if (!is_blocking) return;
          if (status.is_ok()) {
            shared_this->report_success();
          } else {
            shared_this->report_timeout();
          }
        });
    for (auto& [key, mutations] : by_partition) repair_partition(std::move(mutations), repaired);
    if (!is_blocking) report_success();
  }

  void repair_partition(std::map<NodeId, Mutation> mutations, const StatusCallback& done) {
    NodeIds up_to_date;
    for (const ReplicaResponse& response : responses_) {
      if (!mutations.contains(response.from)) up_to_date.push_back(response.from);
    }
    const auto partition_repair = std::make_shared<PartitionRepair>(
        replica_, read_, std::move(mutations), std::move(up_to_date), done);
    partition_repair->start_request(replica_.messenger.get_callbacks().register_callback(
        partition_repair,
        std::min(replica_.get_time() + read_.repair_speculation_delay, read_.deadline)));
  }

  void report_success() {
    read_.complete_request(nullptr, std::move(resolved_), replica_.get_time());
  }

  void report_timeout() {
    const cql::Error error = make_read_error(
        read_.make_response_counts(get_block_for(read_.plan->requirement) - 1), true);
    read_.complete_request(&error, {}, replica_.get_time());
  }

  const ReplicaContext& replica_;
  ReadOperation read_;
  std::vector<ReplicaResponse> responses_;
  std::vector<std::vector<Partition>> fetched_;  // parallel to `responses_`
  ReadResult resolved_;
};

}  // namespace

void reconcile_responses(const ReplicaContext& replica, ReadOperation read,
                         std::vector<ReplicaResponse> responses) {
  std::make_shared<ReadReconciler>(replica, std::move(read), std::move(responses))
      ->start_reconciliation();
}

}  // namespace faultline::server
