#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/outcome.h"
#include "checker/budget.h"
#include "checker/witness_format_options.h"
#include "history/result.h"

namespace faultline::linear {

enum class RegisterAction : std::uint8_t { read, write, cas, append };

// One operation on a register. It precedes another if its `end` is below the other's `begin`, in
// any unit. Values are any numbers; the caller picks one to stand for "absent".
struct RegisterOperation {
  std::int64_t begin = 0;
  // For an `info` operation: `unbounded`, or a time by which it took effect if it ever did.
  std::int64_t end = unbounded;
  std::int64_t value = 0;     // what was read, written or appended
  std::int64_t expected = 0;  // what a `cas` replaced
  RegisterAction action = RegisterAction::read;
  // A failed operation is ignored. Pass a rejected `cas` that returned the current value as an `ok`
  // read.
  Outcome outcome = Outcome::ok;
};

// The history of one key.
struct RegisterHistory {
  std::vector<RegisterOperation> ops;  // in any order
  std::int64_t initial = 0;
  // Needed only with `append`: every value is then a position in this list of distinct strings.
  std::span<const std::string_view> texts;
};

// The kinds of violation, each with the contents of `LinearizabilityResult::ops`.
enum class ViolationKind : std::uint8_t {
  none,
  unwritten,     // one that saw a value that nobody wrote
  failed_write,  // a failed write, and one that saw its value
  future_write,  // a write, and one that saw its value and ended before it began
  overwritten,  // [the last write of a value,] one with another value, one that saw the first again
  forked,       // two `cas` that replaced the same write
  circular,     // `cas` operations that each replaced the next one's value
  reordered,    // two whose values came in one order, and which ran in the other
  interleaved,  // two pairs, which put each of two values before the other
  no_linearization,  // operations without a linearization; the search blocks at the last
};

struct LinearizabilityResult {
  Verdict verdict = Verdict::valid;
  Reason reason = Reason::none;  // if unknown: `time-limit`, `memory-limit` or `too-concurrent`
  ViolationKind violation_kind = ViolationKind::none;
  std::vector<std::size_t> ops;  // indexes into `RegisterHistory::ops`
  // For `no_linearization`, the last writes of the required value. Otherwise, the operations that
  // prove that the timed-out `ops` took effect.
  std::vector<std::size_t> supporting_ops;
  // The `cas` operations and writes through which the values of `ops` and `supporting_ops` derive
  // from each other.
  std::vector<std::size_t> linking_ops;
};

// Decides whether `history` is linearizable: whether each operation can have taken effect
// atomically between its `begin` and `end`. Takes O(n log n) if no value is written twice, and
// otherwise searches within `budget`.
LinearizabilityResult check_linearizability(const RegisterHistory& history,
                                            const Budget& budget = {});

// Like `check_linearizability`, for independent `keys`, on all cores. An expensive key never
// starves the others, and is left `unknown` (`not-needed`) once another is invalid.
std::vector<LinearizabilityResult> check_all_keys(std::span<const RegisterHistory> keys,
                                                  const Budget& budget = {});

// Formats an invalid `result`. The witness's `ops` are indexes into `RegisterHistory::ops`.
Witness make_witness(const RegisterHistory& history, const LinearizabilityResult& result,
                     const WitnessFormatOptions& format_options = {});

}  // namespace faultline::linear
