#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "history/result.h"

namespace faultline {

// Selects about `max_count` indexes into `operations`, and maps each to whether it belongs to a
// witness. Selects all of a small history; otherwise its start, its end, and for each witness
// operation the adjacent operations and the nearest on the same key.
template <class Operations>
std::map<std::size_t, bool> select_excerpt_indexes(const Operations& operations,
                                                   const Result& result, std::size_t max_count) {
  constexpr std::size_t boundary_count = 250;
  constexpr std::size_t max_key_distance = 50'000;

  std::set<std::uint64_t> witness_operations;
  for (const Anomaly& anomaly : result.anomalies) {
    for (const Witness& witness : anomaly.witnesses)
      witness_operations.insert(witness.ops.begin(), witness.ops.end());
  }
  const std::size_t count = operations.size();
  std::map<std::size_t, bool> selected;
  std::vector<std::size_t> witness_indexes;
  for (std::size_t index = 0; const auto& op : operations) {
    const bool is_witness_operation = witness_operations.contains(op.index);
    if (is_witness_operation) witness_indexes.push_back(index);
    if (is_witness_operation || count <= max_count || index < boundary_count ||
        index + boundary_count >= count) {
      selected.emplace_hint(selected.end(), index, is_witness_operation);
    }
    ++index;
  }
  if (count <= max_count) return selected;

  // Selects this many adjacent operations, and as many on the same key, in each direction.
  const std::size_t neighbor_count =
      std::min<std::size_t>(100, max_count / (4 * witness_indexes.size() + 1));
  for (const std::size_t witness_index : witness_indexes) {
    for (const std::size_t stride : {std::size_t{1}, SIZE_MAX}) {
      std::size_t index = witness_index + stride;
      for (std::size_t distance = 1, same_key_count = 0;
           index < count && distance < max_key_distance && same_key_count < neighbor_count;
           ++distance, index += stride) {
        const bool has_same_key = operations[index].key == operations[witness_index].key;
        same_key_count += has_same_key ? 1 : 0;
        if (has_same_key || distance <= neighbor_count) selected.emplace(index, false);
      }
    }
  }
  return selected;
}

}  // namespace faultline
