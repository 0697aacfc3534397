#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/outcome.h"
#include "checker/budget.h"
#include "checker/witness_format_options.h"
#include "history/check_result.h"

namespace faultline::txn {

// A read of a key, or a write to it: an append if keys hold lists.
struct MicroOperation {
  std::int64_t key = 0;
  std::uint64_t first = 0;  // of its values in History::values
  std::uint32_t count = 0;  // one for a write; for a read, none if the key was nil or empty
  bool is_write = false;
};

// It precedes another if its `end` is below the other's `begin`, in any unit.
struct Transaction {
  std::int64_t process = 0;
  std::int64_t begin = 0;
  // For an `info` transaction: `unbounded`, or a time by which it took effect if it ever did.
  std::int64_t end = unbounded;
  Outcome outcome = Outcome::ok;  // unless it is `ok`, its reads are ignored
  std::uint32_t first_step = 0;
  std::uint32_t end_step = 0;
};

// Keys start empty, and no value is written twice to one key.
struct TransactionHistory {
  // Starts a transaction, to which the reads and writes that follow belong. Any order will do.
  void add_transaction(std::int64_t process, std::int64_t begin, std::int64_t end, Outcome outcome);
  void add_write(std::int64_t key, std::int64_t value);
  void add_read(std::int64_t key, std::span<const std::int64_t> read_values);

  std::span<const std::int64_t> get_values(const MicroOperation& step) const {
    return {values.data() + step.first, step.count};
  }
  std::span<const MicroOperation> get_steps(const Transaction& transaction) const {
    return {steps.data() + transaction.first_step, steps.data() + transaction.end_step};
  }

  bool is_list_append = true;  // list-append; otherwise rw-register
  std::vector<Transaction> transactions;
  std::vector<MicroOperation> steps;
  std::vector<std::int64_t> values;
  // For registers: the value that a read without values returned. A transaction may write it too.
  std::optional<std::int64_t> initial_value;
};

// Which cycles of dependencies a level allows, by their read-write edges.
enum class IsolationStrength : std::uint8_t {
  uncommitted,      // any, and those with a write-read edge
  committed,        // any with at least one
  consistent_view,  // those with at least two
  snapshot,         // those with two in a row
  serializable,     // none
};

// Which order among transactions a level respects besides their dependencies.
enum class OrderingConstraint : std::uint8_t { none, process, realtime };

struct IsolationLevel {
  std::string_view name;
  IsolationStrength strength;
  OrderingConstraint timing;
  // Whether a read that follows its transaction's write of the key must return that write.
  bool reads_own_writes = true;
};

inline constexpr IsolationLevel strict_serializable{
    "strict-serializable", IsolationStrength::serializable, OrderingConstraint::realtime};
inline constexpr IsolationLevel serializable{"serializable", IsolationStrength::serializable,
                                             OrderingConstraint::none};
inline constexpr std::array isolation_levels{
    IsolationLevel{"read-uncommitted", IsolationStrength::uncommitted, OrderingConstraint::none,
                   false},
    IsolationLevel{"read-committed", IsolationStrength::committed, OrderingConstraint::none, false},
    IsolationLevel{"consistent-view", IsolationStrength::consistent_view, OrderingConstraint::none,
                   false},
    IsolationLevel{"repeatable-read", IsolationStrength::serializable, OrderingConstraint::none,
                   false},
    IsolationLevel{"snapshot-isolation", IsolationStrength::snapshot, OrderingConstraint::none},
    IsolationLevel{"strong-session-snapshot-isolation", IsolationStrength::snapshot,
                   OrderingConstraint::process},
    IsolationLevel{"strong-snapshot-isolation", IsolationStrength::snapshot,
                   OrderingConstraint::realtime},
    serializable,
    IsolationLevel{"strong-session-serializable", IsolationStrength::serializable,
                   OrderingConstraint::process},
    strict_serializable,
};

// Returns the anomalies that `level` forbids, by Elle's names. In their witnesses, `ops` and the
// ends of `edges` are indexes into `history.transactions`. The `ops` of a cycle are its own
// transactions, followed by those that prove its edges. The reason of an unknown verdict is
// `repeated_values` or `time_limit`.
CheckResult check_isolation(const TransactionHistory& history, const IsolationLevel& level,
                            const WitnessFormatOptions& format_options = {},
                            const Budget& budget = {});

}  // namespace faultline::txn
