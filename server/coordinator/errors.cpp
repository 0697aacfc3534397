#include "server/coordinator/errors.h"

#include <fmt/core.h>

namespace faultline::server {
namespace {

cql::Error make_incomplete_error(const ResponseCounts& counts, cql::ErrorCode timeout,
                                 cql::ErrorCode failure) {
  const bool failed = counts.failure_count > 0;
  return {.code = failed ? failure : timeout,
          .message = failed
                         ? fmt::format("Operation failed - received {} responses and {} failures",
                                       counts.received_count, counts.failure_count)
                         : fmt::format("Operation timed out - received only {} responses.",
                                       counts.received_count),
          .level = counts.level,
          .required = counts.required_count,
          .received = counts.received_count,
          .failure_count = counts.failure_count};
}

}  // namespace

cql::Error make_unavailable_error(ConsistencyLevel level, int required_count, int alive_count) {
  return {.code = cql::ErrorCode::unavailable,
          .message = fmt::format("Cannot achieve consistency level {}", get_name(level)),
          .level = level,
          .required = required_count,
          .received = alive_count};
}

cql::Error make_write_error(const ResponseCounts& counts, std::string_view write_type) {
  cql::Error error =
      make_incomplete_error(counts, cql::ErrorCode::write_timeout, cql::ErrorCode::write_failure);
  error.write_type = write_type;
  return error;
}

cql::Error make_read_error(const ResponseCounts& counts, bool data_present) {
  cql::Error error =
      make_incomplete_error(counts, cql::ErrorCode::read_timeout, cql::ErrorCode::read_failure);
  error.data_present = data_present;
  return error;
}

cql::Error make_unknown_table_error() {
  return {.code = cql::ErrorCode::invalid, .message = "The table has been dropped"};
}

std::optional<cql::Error> check_available(const ReplicaPlan& plan, const MemberTable& members) {
  for (const ReplicaQuota& quota : plan.requirement) {
    const auto alive_count = static_cast<int>(
        std::ranges::count_if(quota.nodes, [&](NodeId node) { return members[node].is_alive; }));
    if (alive_count < quota.required_count)
      return make_unavailable_error(plan.level, quota.required_count, alive_count);
  }
  // EACH_QUORUM, in a keyspace that has no replicas anywhere.
  if (plan.requirement.empty()) return make_unavailable_error(plan.level, 1, 0);
  return std::nullopt;
}

WriteHandler make_write_barrier(std::size_t count, WriteHandler done) {
  if (count == 1) return done;
  struct WriteBarrierState {
    std::size_t remaining_count;
    WriteHandler done;
  };
  return [state = std::make_shared<WriteBarrierState>(WriteBarrierState{count, std::move(done)})](
             const cql::Error* error) {
    if (state->remaining_count == 0) return;
    state->remaining_count = error != nullptr ? 0 : state->remaining_count - 1;
    if (state->remaining_count == 0) state->done(error);
  };
}

}  // namespace faultline::server
