#include "checker/cells/updates.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "checker/cells/register.h"
#include "checker/evidence/witness_format.h"

namespace faultline {
namespace {

struct ReadModifyWrite {
  const Operation* read;
  const Operation* write;
};

Witness make_lost_update_witness(const History& history, const ReadModifyWrite& first,
                                 const ReadModifyWrite& second) {
  return {
      {first.read->index, first.write->index, second.read->index, second.write->index},
      fmt::format("On {}, op {} and op {} both read {}. Their clients then sent {} and "
                  "{}, and both were acknowledged.",
                  format_key(first.read->key), first.read->index, second.read->index,
                  format_value(first.read->value), format_operation(history, *first.write),
                  format_operation(history, *second.write)),
      "Neither write had a condition, so the higher timestamp wins, and the other update is lost."};
}

}  // namespace

void check_read_modify_writes(CheckContext& context) {
  check_registers(context);
  absl::flat_hash_map<std::uint32_t, const Operation*> previous;  // by process
  absl::flat_hash_map<std::pair<Key, std::int64_t>, ReadModifyWrite>
      updates_by_version;  // by key and version
  for (const Operation& op : context.history.operations) {
    const Operation* read = std::exchange(previous[op.process], &op);
    if (op.is_read() || !op.is_ok() || read == nullptr) continue;
    if (!read->is_read() || !read->is_ok() || read->key != op.key) continue;
    const ReadModifyWrite update{read, &op};
    const auto [entry, is_first] = updates_by_version.try_emplace({op.key, read->value}, update);
    if (read->value != no_value || !is_first) context.collector.mark_tested(anomaly::lost_update);
    if (is_first) continue;
    const ReadModifyWrite& first = entry->second;
    context.collector.add_anomaly({anomaly::lost_update, &cause::last_write_wins, op.key}, [&] {
      return make_lost_update_witness(context.history, first, update);
    });
  }
}

}  // namespace faultline
