#include "checker/siblings/causal_history.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "checker/cells/phantoms.h"

namespace faultline::kv {
namespace {

constexpr std::size_t max_shown_values = 8;

// The numbers before the first inner list.
ItemSpan get_leading_values(ItemSpan items) {
  return {items.begin(), std::ranges::find(items, item::open)};
}

}  // namespace

CausalHistory::CausalHistory(CheckContext& context, KeyOperations operations) {
  const History& history = context.history;
  const auto count = static_cast<std::size_t>(
      std::ranges::count_if(operations, [](const Operation* op) { return !op->is_read(); }));
  std::map<std::int64_t, std::size_t> indexes_by_value;
  for (const Operation* op : operations) {
    if (op->is_read()) continue;
    const ItemSpan arguments = history.get_arguments(*op);
    VersionedWrite write{op, arguments.empty() ? op->value : arguments.front(), WriteBitset(count)};
    for (const std::int64_t value : find_tagged_list(arguments, ListTag::saw)) {
      const auto seen = indexes_by_value.find(value);
      if (seen == indexes_by_value.end()) continue;
      write.parents.push_back(seen->second);
      write.ancestors.add_writes(seen->second);
      write.ancestors.add_writes(writes[seen->second].ancestors);
    }
    indexes_by_value[write.value] = writes.size();
    writes.push_back(std::move(write));
  }
  for (const Operation* op : operations) {
    if (!op->is_read() || !op->is_ok()) continue;
    context.collector.mark_tested(anomaly::phantom);
    SiblingRead observed_read{op, {}, WriteBitset(count), WriteBitset(count)};
    const auto add_sibling = [&](std::int64_t value) {
      const auto found = indexes_by_value.find(value);
      VersionedWrite* write = found == indexes_by_value.end() ? nullptr : &writes[found->second];
      if (!check_source(context, *op, value, write == nullptr ? nullptr : write->op)) return false;
      observed_read.siblings.push_back(found->second);
      observed_read.observed.add_writes(found->second);
      observed_read.replaced.add_writes(write->ancestors);
      const Operation*& first = write->first_reader;
      if (first == nullptr || op->end_index < first->end_index) first = op;
      return true;
    };
    if (!std::ranges::all_of(get_leading_values(history.get_results(*op)), add_sibling)) continue;
    observed_read.observed.add_writes(observed_read.replaced);
    reads.push_back(std::move(observed_read));
  }
}

ItemSpan find_tagged_list(ItemSpan items, ListTag tag) {
  while (!items.empty()) {
    const ItemSpan inner = take_list(items);
    if (!inner.empty() && inner.front() == to_item(tag)) return inner.subspan(1);
  }
  return {};
}

std::string format_kv_operation(const VersionedWrite& write) {
  const Operation& op = *write.op;
  const std::string description = op.function == OperationFunction::remove
                                      ? fmt::format("removal that wrote {}", write.value)
                                      : fmt::format("{} of {}", get_name(op.function), write.value);
  return fmt::format("the {} (op {}, coordinator {})", description, op.index,
                     format_node_name(op.node));
}

std::string format_kv_operation(const CausalHistory& causal_history,
                                const SiblingRead& observed_read) {
  std::vector<std::string> values;
  for (const std::size_t index : observed_read.siblings) {
    values.push_back(std::to_string(causal_history.writes[index].value));
  }
  std::string description = values.empty() ? "nothing" : join_text(values, ", ");
  if (values.size() > max_shown_values) description = format_count(values.size(), "sibling");
  return fmt::format("the {}read (op {}, coordinator {}) returned {}",
                     observed_read.op->is_final ? "final " : "", observed_read.op->index,
                     format_node_name(observed_read.op->node), description);
}

}  // namespace faultline::kv
