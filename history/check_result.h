#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "history/reason.h"

namespace faultline {

// In increasing severity.
enum class Verdict : std::uint8_t { valid, unknown, invalid };

std::string_view get_name(Verdict verdict);
int get_exit_code(Verdict verdict);

// An edge of a dependency cycle between two of a witness's operations.
struct WitnessEdge {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::string kind;  // ww, wr, rw, process, realtime
  std::string text;
};

// An operation of an imported history, which a report cannot look up in a run directory.
struct WitnessOperation {
  std::string process;
  std::string outcome;  // ok, fail, info
  std::string text;     // `cas [1 2]`
  // The positions of its invocation and completion among the history's events.
  std::uint64_t begin = 0;
  std::optional<std::uint64_t> end;  // none if the history has no completion
  std::optional<Time> begin_time;    // if the file has times
  std::optional<Time> end_time;
};

// A small set of operations that proves an anomaly.
struct Witness {
  std::vector<std::uint64_t> ops;    // the `index` of each one's invocation
  std::string text;                  // what was observed, with the actual values
  std::string explanation;           // the evidence for the cause, or why no cause allows it
  std::vector<std::uint64_t> lines;  // in an imported file, where each of `ops` begins
  std::vector<WitnessEdge> edges;
  std::vector<WitnessOperation> details;  // in an imported file, what each of `ops` was
};

// Statistics of an anomaly's duration over all its occurrences.
struct DurationStatistics {
  Duration median;
  Duration p99;
  Duration max;
};

// One occurrence of an anomaly: when it was observed, and its duration at that time.
struct DurationSample {
  Time time;
  Duration duration;
};

// All occurrences of one anomaly that share a cause.
struct Anomaly {
  std::string name;
  bool allowed = false;
  std::string cause;  // empty if none was found; with a cause, only `--forbid` forbids it
  std::uint64_t count = 0;
  std::vector<Witness> witnesses;  // a few, the clearest first
  std::string remedy;              // what to change, and its cost
  // For stale reads, the time from acknowledgement to read.
  std::optional<DurationStatistics> duration;
  // A sample of those durations, for charts. Not in result.json.
  std::vector<DurationSample> sample;
};

enum class GuaranteeStatus : std::uint8_t { held, broken_as_allowed, broken, not_tested };

struct Guarantee {
  std::string anomaly;      // the anomaly that violates it
  std::string description;  // "reads see every acknowledged write"
  GuaranteeStatus status = GuaranteeStatus::not_tested;
  std::string note;  // why it was not tested
};

struct OutcomeCounts {
  std::uint64_t ok = 0;
  std::uint64_t fail = 0;
  std::uint64_t info = 0;
};

// A verdict with its evidence.
struct CheckResult {
  Verdict verdict = Verdict::unknown;
  Reason reason = Reason::none;
  // The reason that would make the verdict unknown, even if an anomaly made it invalid. Not in
  // result.json.
  Reason inconclusive_reason = Reason::none;
  std::vector<std::string> notes;  // explain an unknown verdict, or state an assumption
  OutcomeCounts ops;
  std::map<std::string, std::uint64_t> faults;  // successful injections by fault kind
  std::vector<Anomaly> anomalies;
  std::vector<Guarantee> guarantees;
  std::map<std::string, double> measures;  // what the run counted besides anomalies
};

// Raises the verdict of `result` to `verdict`, with `reason`; it is never lowered. Of two reasons
// for the same verdict the first is kept, unless the second is an abort or more fundamental.
void merge_verdicts(CheckResult& result, Verdict verdict, Reason reason = Reason::none);

// Merges an unknown verdict for `reason` into `result`, and appends `note`.
void mark_inconclusive(CheckResult& result, Reason reason, std::string note);

}  // namespace faultline
