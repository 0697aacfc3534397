#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "history/nemesis_operation.h"
#include "history/operation.h"
#include "history/test_metadata.h"

namespace faultline {

// A complete run in memory. `operations` and `actions` are sorted by start index.
struct History {
  TestMetadata setup;
  std::deque<Operation> operations;
  std::vector<NemesisOperation> actions;
  Key key_count = 0;
  Time end_time{};                   // of the last event
  std::uint64_t truncated_line = 0;  // the number of an incomplete last line, or 0

  std::span<const std::int64_t> get_arguments(const Operation& op) const {
    return get_list(op.arguments);
  }
  std::span<const std::int64_t> get_results(const Operation& op) const {
    return get_list(op.results);
  }
  std::string_view get_error(const Operation& op) const { return errors[op.error]; }
  // Returns the operation that was invoked at `index`, or null.
  const Operation* find_operation(std::uint64_t index) const;
  // Whether a nemesis operation called `name` succeeded.
  bool has_successful_action(std::string_view name) const;

  // Length-prefixed lists, stored back to back. Offset 0 holds the empty list.
  std::vector<std::int64_t> lists{0};
  std::vector<std::string> errors{""};

 private:
  std::span<const std::int64_t> get_list(std::uint32_t offset) const {
    return {lists.data() + offset + 1, static_cast<std::size_t>(lists[offset])};
  }
};

}  // namespace faultline
