#include "checker/cells/versions.h"

#include <algorithm>

#include <fmt/core.h>

#include "checker/cells/phantoms.h"
#include "checker/evidence/witness_format.h"

namespace faultline {
namespace {

std::int64_t get_written_value(const CellVersion& version) { return version.op->value; }

}  // namespace

void CellVersions::load_operations(KeyOperations operations) {
  writes_.clear();
  deletes_.clear();
  observed_reads_.clear();
  for (const Operation* op : operations) {
    if (op->is_read()) continue;
    // Without an acknowledgement, a coordinator may have made the timestamp at any later time.
    const CellVersion version{
        op,
        context_.clocks.get_timestamp_bounds(
            *op, op->is_ok() ? op->completion_time : context_.history.end_time),
        op->is_ok() ? op->end_index : no_index};
    if (!version.is_delete()) {
      writes_.push_back(version);
    } else if (op->outcome != Outcome::fail) {
      deletes_.push_back(version);
    }
  }
  std::ranges::sort(writes_, {}, get_written_value);

  for (const Operation* op : operations) {
    if (!op->is_read() || !op->is_ok()) continue;
    if (op->value == no_value) {
      observed_reads_.push_back({op, nullptr});
    } else if (const CellVersion* source = find_source(*op)) {
      observed_reads_.push_back({op, source});
    }
    context_.collector.mark_tested(anomaly::phantom);
  }
  for (ObservedRead& observed_read : observed_reads_) resolve_observed_version(observed_read);
}

const CellVersion* CellVersions::find_source(const Operation& read) {
  const auto found = std::ranges::lower_bound(writes_, read.value, {}, get_written_value);
  const bool is_written = found != writes_.end() && get_written_value(*found) == read.value;
  if (!check_source(context_, read, read.value, is_written ? found->op : nullptr) ||
      !accept_write_time(*found, read)) {
    return nullptr;
  }
  found->effective_by = std::min(found->effective_by, read.end_index);
  return &*found;
}

// A WRITETIME within the write's bounds narrows them, and later reads must then agree with it.
bool CellVersions::accept_write_time(CellVersion& version, const Operation& read) {
  if (read.timestamp == no_value) return true;
  if (!version.timestamp.is_exact() && !version.op->is_ok()) {
    version.timestamp = context_.clocks.get_timestamp_bounds(*version.op, read.completion_time);
  }
  if (version.timestamp.contains(read.timestamp)) {
    version.timestamp = {read.timestamp, read.timestamp};
    return true;
  }
  context_.collector.add_anomaly({anomaly::phantom, nullptr, read.key}, [&] {
    return Witness{
        {version.op->index, read.index},
        fmt::format("On {}, {} returned {} with write time {}, but {} has {}.",
                    format_key(read.key), format_operation(context_.history, read), read.value,
                    read.timestamp, format_operation(context_.history, *version.op),
                    format_timestamp_bounds(version.timestamp)),
        "A write keeps its timestamp on every replica, through hints and repairs."};
  });
  return false;
}

void CellVersions::resolve_observed_version(ObservedRead& observed_read) const {
  if (!observed_read.is_empty()) {
    observed_read.effective_by = observed_read.version->effective_by;
    return;
  }
  for (const CellVersion& remove : deletes_) {
    if (remove.op->index > observed_read.op->end_index) break;
    if (remove.get_max_rank() > observed_read.get_max_rank()) observed_read.version = &remove;
    observed_read.effective_by = std::max(observed_read.effective_by, remove.effective_by);
  }
}

}  // namespace faultline
