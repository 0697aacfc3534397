#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "checker/txn/cycles.h"

namespace faultline::txn {

// Formats micro-operations and cycles as witness text.
class WitnessFormatter {
 public:
  WitnessFormatter(const TransactionHistory& history, const WitnessFormatOptions& format_options);

  // The transaction that a step belongs to.
  std::uint32_t get_transaction_index(std::uint32_t step) const {
    return transaction_indexes_[step];
  }

  std::string format_value(std::int64_t number) const {
    return format_options_.format_value(number);
  }
  // `line 12`
  std::string format_transaction(std::uint32_t step) const {
    return format_options_.format_op(get_transaction_index(step));
  }
  // `read [1 2] from key 4`. A long list is shown at its end, or where it differs from the other's.
  std::string format_action(std::uint32_t step, std::uint32_t other = none) const;
  // `line 12 appended 3 to key 4`
  std::string format_step(std::uint32_t step, std::uint32_t other = none) const {
    return format_transaction(step) + " " + format_action(step, other);
  }

  Witness make_witness(std::initializer_list<std::uint32_t> steps, std::string text) const;
  // `evidence_steps` are those outside the cycle that prove its edges.
  Witness make_witness(const Cycle& cycle, const std::vector<std::uint32_t>& evidence_steps) const;
  // For transactions that no order of versions can fit together. Unless `is_complete`, they are
  // only where the search stopped, and the proof needs others too.
  Witness make_witness(const std::vector<std::uint32_t>& transactions, const IsolationLevel& level,
                       bool is_complete) const;

 private:
  std::string format_edge(const DependencyEdge& edge) const;

  const TransactionHistory& history_;
  const WitnessFormatOptions& format_options_;
  std::vector<std::uint32_t> transaction_indexes_;
};

}  // namespace faultline::txn
