#include "cql/request_table.h"

#include <limits>

namespace faultline::cql {

StreamId RequestTable::allocate_stream(Opcode opcode, Time deadline) {
  get_first_deadline();  // discards the deadlines of completed requests
  if (free_ids_.empty()) {
    free_ids_.push_back(static_cast<StreamId>(requests_.size()));
    requests_.emplace_back();
  }
  const StreamId id = free_ids_.back();
  free_ids_.pop_back();
  PendingRequest& request = requests_[id];
  request.state = PendingRequest::PendingRequestState::waiting;
  request.opcode = opcode;
  request.reprepare_count = 0;
  request.sequence_number = ++opened_count_;
  request.body.clear();
  deadlines_.push_back({deadline, id, request.sequence_number});
  return id;
}

void RequestTable::release_stream(StreamId id) {
  requests_[id].state = PendingRequest::PendingRequestState::free;
  requests_[id].handler = nullptr;
  free_ids_.push_back(id);
}

bool RequestTable::has_capacity(std::size_t count) const {
  const std::size_t used_count = requests_.size() - 1 - free_ids_.size();
  return used_count + count <= std::numeric_limits<StreamId>::max();
}

std::optional<RequestTable::RequestDeadline> RequestTable::get_first_deadline() {
  for (; !deadlines_.empty(); deadlines_.pop_front()) {
    const RequestDeadline& first = deadlines_.front();
    const PendingRequest& request = requests_[first.id];
    const bool is_pending = request.state == PendingRequest::PendingRequestState::waiting ||
                            request.state == PendingRequest::PendingRequestState::sent;
    if (is_pending && request.sequence_number == first.sequence_number) return first;
  }
  return std::nullopt;
}

}  // namespace faultline::cql
