#include "checker/siblings/cart.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/contains.h"

namespace faultline::kv {
namespace {

ItemSpan get_cart(const History& history, const VersionedWrite& write) {
  return find_tagged_list(history.get_arguments(*write.op), ListTag::cart);
}

bool check_cart_contents(CheckContext& context, const CausalHistory& causal_history,
                         const SiblingRead& observed_read) {
  const History& history = context.history;
  std::set<std::int64_t> written;
  for (const std::size_t index : observed_read.siblings) {
    const ItemSpan cart = get_cart(history, causal_history.writes[index]);
    written.insert(cart.begin(), cart.end());
  }
  const ItemSpan seen = find_tagged_list(history.get_results(*observed_read.op), ListTag::cart);
  if (std::ranges::equal(seen, written)) return true;
  context.collector.add_anomaly({anomaly::phantom, nullptr, observed_read.op->key}, [&] {
    return Witness{
        {observed_read.op->index},
        fmt::format("On {}, {} with the items {}, but they were written with {}.",
                    format_key(observed_read.op->key),
                    format_kv_operation(causal_history, observed_read), format_items(seen),
                    format_items(std::vector(written.begin(), written.end())))};
  });
  return false;
}

// Traces `item` back from the read to a version that does not descend from `removal`, or null.
const VersionedWrite* find_item_source(const History& history, const CausalHistory& causal_history,
                                       const SiblingRead& observed_read, std::int64_t item,
                                       std::size_t removal) {
  for (const std::vector<std::size_t>* candidates = &observed_read.siblings;;) {
    const auto holder = std::ranges::find_if(*candidates, [&](std::size_t index) {
      return contains(get_cart(history, causal_history.writes[index]), item);
    });
    if (holder == candidates->end() || *holder == removal) return nullptr;
    const VersionedWrite& write = causal_history.writes[*holder];
    if (!write.ancestors.contains(removal)) return &write;
    candidates = &write.parents;
  }
}

void report_resurrection(CheckContext& context, const CausalHistory& causal_history,
                         const SiblingRead& observed_read, std::int64_t item, std::size_t index) {
  const VersionedWrite& removal = causal_history.writes[index];
  const VersionedWrite* source =
      find_item_source(context.history, causal_history, observed_read, item, index);
  const Cause* cause = source == nullptr ? nullptr : &cause::sibling_merge;
  context.collector.add_anomaly({anomaly::resurrection, cause, observed_read.op->key}, [&] {
    Witness witness{
        {removal.op->index, observed_read.op->index},
        fmt::format(
            "On {}, item {} was removed by {}, which was acknowledged. {} later {}, and "
            "the item is back in the cart.",
            format_key(observed_read.op->key), item, format_kv_operation(removal),
            format_duration(observed_read.op->invocation_time - removal.op->completion_time),
            format_kv_operation(causal_history, observed_read)),
        "No version that missed the removal held the item, so nothing allows this."};
    if (source == nullptr) return witness;
    witness.explanation = fmt::format(
        "The item was still in {}, which had not seen the removal. The two became siblings, and "
        "their union cannot tell a removed item from one that was never there.",
        format_kv_operation(*source));
    witness.ops.push_back(source->op->index);
    std::ranges::sort(witness.ops);
    return witness;
  });
}

}  // namespace

void check_cart_items(CheckContext& context, const CausalHistory& causal_history) {
  // The items of acknowledged removals that no read has resurrected yet, by write index.
  std::map<std::size_t, std::int64_t> removals;
  for (std::size_t index = 0; index < causal_history.writes.size(); ++index) {
    const Operation& op = *causal_history.writes[index].op;
    const ItemSpan item = find_tagged_list(context.history.get_arguments(op), ListTag::item);
    if (op.is_ok() && !item.empty()) removals[index] = item.front();
  }
  for (const SiblingRead& observed_read : causal_history.reads) {
    if (!check_cart_contents(context, causal_history, observed_read)) continue;
    const ItemSpan cart =
        find_tagged_list(context.history.get_results(*observed_read.op), ListTag::cart);
    // A read that does not descend from the removal is stale, which `VersionChecker` reports.
    std::erase_if(removals, [&](const auto& removal) {
      const auto [index, item] = removal;
      if (!observed_read.observed.contains(index) ||
          causal_history.writes[index].op->end_index > observed_read.op->index)
        return false;
      context.collector.mark_tested(anomaly::resurrection);
      if (!std::ranges::binary_search(cart, item)) return false;
      report_resurrection(context, causal_history, observed_read, item, index);
      return true;
    });
  }
}

}  // namespace faultline::kv
