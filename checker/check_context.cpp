#include "checker/check_context.h"

#include <numeric>

#include "base/interrupt.h"

namespace faultline {

void CheckContext::for_each_key(const std::function<void(KeyOperations)>& check) const {
  // A counting sort. `ends[key]` moves from the start of the key's run to its end.
  std::vector<std::uint32_t> ends(history.key_count + 1);
  for (const Operation& op : history.operations) {
    if (!op.is_replica_read()) ++ends[op.key + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<const Operation*> sorted(history.operations.size());
  for (const Operation& op : history.operations) {
    if (!op.is_replica_read()) sorted[ends[op.key]++] = &op;
  }

  std::uint32_t start = 0;
  for (const std::uint32_t end : ends) {
    throw_if_interrupted();
    if (end > start) check(KeyOperations(sorted).subspan(start, end - start));
    start = end;
  }
}

const AnomalyKind& CheckContext::classify_stale_read(const Operation& write,
                                                     const Operation& read) const {
  if (read.is_final) return anomaly::stale_read;
  if (is_same_client(write, read)) return anomaly::own_write_missed;
  return replicas.get_datacenter(write.node) == replicas.get_datacenter(read.node)
             ? anomaly::stale_read
             : anomaly::cross_dc_gap;
}

void CheckContext::record_read_after_write(const Operation& write, const Operation& read) {
  collector.mark_tested(anomaly::stale_read);
  collector.mark_tested(read.is_final ? anomaly::lost_write : classify_stale_read(write, read));
}

}  // namespace faultline
