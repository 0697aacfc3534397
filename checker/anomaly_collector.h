#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/forbidden_anomalies.h"
#include "history/check_result.h"
#include "history/operation.h"

namespace faultline {

// One occurrence of an anomaly.
struct AnomalyOccurrence {
  const AnomalyKind& kind;
  const Cause* cause;  // null if nothing allows it
  Key key;
  std::optional<Duration> duration;
  Time time{};  // the time at which `duration` was measured
};

// The number of witnesses that are retained for each anomaly and cause.
inline constexpr std::size_t run_witness_count = 3;
inline constexpr std::size_t imported_witness_count = 5;

// Collects the anomalies of one history, recorded or imported, and derives its verdict. It counts
// every occurrence, and retains the witnesses of a few on different keys, longest duration first.
class AnomalyCollector {
 public:
  explicit AnomalyCollector(ForbiddenAnomalies forbidden = ForbiddenAnomalies(),
                            std::size_t max_witness_count = imported_witness_count)
      : forbidden_(std::move(forbidden)), max_witness_count_(max_witness_count) {}

  // Counts `occurrence`. Calls `make_witness` only if the witness is retained.
  void add_anomaly(const AnomalyOccurrence& occurrence,
                   const std::function<Witness()>& make_witness);
  // Counts an occurrence of a model's anomaly `name`, such as Elle's `G1a`. No cause allows it.
  void add_anomaly(std::string_view name, const std::function<Witness()>& make_witness);
  // Adds the anomalies, notes and reason of a check that had its own collector. Its anomalies must
  // have no cause.
  void add_result(CheckResult result);
  bool has_anomalies() const { return !groups_.empty(); }

  // Records that the history has operations that could have exposed `kind`.
  void mark_tested(const AnomalyKind& kind);
  bool is_tested(const AnomalyKind& kind) const;
  // Makes the verdict unknown, unless an anomaly is forbidden. See `merge_verdicts`.
  void mark_inconclusive(Reason reason, std::string note);

  // Adds a note that does not affect the verdict.
  void add_note(std::string note) { result_.notes.push_back(std::move(note)); }
  bool is_inconclusive() const { return result_.inconclusive_reason != Reason::none; }

  // Sets the result's measure `name`.
  void set_measure(const std::string& name, double value) { result_.measures[name] = value; }

  // 2 without a cause, 1 if `--forbid` covers the anomaly, else 0. Of several possible witnesses
  // for one read, the most severe is reported.
  int get_severity(const AnomalyKind& kind, const Cause* cause) const {
    return cause == nullptr ? 2 : static_cast<int>(forbidden_.is_forbidden(kind, cause));
  }

  // If set, its result is appended to the text of each witness. For checks of one cell of a key.
  std::function<std::string()> format_witness_suffix;

  // Adds the status of the guarantee of each of `checked_kinds`. A guarantee that `--forbid` names
  // and that was not tested makes the verdict unknown. Call it once, at the end.
  void add_guarantees(std::span<const AnomalyKind* const> checked_kinds);
  // Returns the verdict and the anomalies, forbidden ones first. The collector is then unusable.
  CheckResult take_result();

 private:
  struct RetainedWitness {
    Key key;
    Duration duration;
    Witness witness;
  };
  struct AnomalyGroup {
    std::string name;
    const AnomalyKind* kind = nullptr;  // null for a model's anomaly
    const Cause* cause = nullptr;
    std::uint64_t count = 0;
    std::vector<RetainedWitness> retained;
    std::vector<float> durations;  // in seconds
    std::vector<float> times;      // in seconds, parallel to `durations`
  };

  AnomalyGroup& get_model_group(std::string_view name);
  bool is_forbidden(const AnomalyGroup& group) const;
  Anomaly make_anomaly(AnomalyGroup& group) const;
  Guarantee make_guarantee(const AnomalyKind& kind) const;

  ForbiddenAnomalies forbidden_;
  std::size_t max_witness_count_;
  std::vector<AnomalyGroup> groups_;
  std::vector<const AnomalyKind*> tested_;
  CheckResult result_{.verdict = Verdict::valid};
};

}  // namespace faultline
