#include "checker/anomaly_collector.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/quantile.h"
#include "checker/required_guarantees.h"

namespace faultline {
namespace {

constexpr std::size_t max_sample_count = 1000;

Duration to_duration(float seconds) {
  return std::chrono::microseconds(std::llround(seconds * 1e6));
}

}  // namespace

void AnomalyCollector::add_anomaly(const AnomalyOccurrence& occurrence,
                                   const std::function<Witness()>& make_witness) {
  auto group = std::ranges::find_if(groups_, [&](const AnomalyGroup& candidate) {
    return candidate.kind == &occurrence.kind && candidate.cause == occurrence.cause;
  });
  if (group == groups_.end())
    group = groups_.insert(group,
                           {std::string(occurrence.kind.name), &occurrence.kind, occurrence.cause});
  ++group->count;
  if (occurrence.duration) {
    group->durations.push_back(static_cast<float>(to_seconds(*occurrence.duration)));
    group->times.push_back(static_cast<float>(to_seconds(occurrence.time)));
  }

  std::vector<RetainedWitness>& retained = group->retained;
  const Duration duration = occurrence.duration.value_or(0s);
  auto replaced = std::ranges::find(retained, occurrence.key, &RetainedWitness::key);
  if (replaced == retained.end() && retained.size() == max_witness_count_) --replaced;
  if (replaced != retained.end()) {
    if (replaced->duration >= duration) return;
    retained.erase(replaced);
  }
  Witness witness = make_witness();
  if (format_witness_suffix) witness.text += " " + format_witness_suffix();
  retained.insert(
      std::ranges::upper_bound(retained, duration, std::greater(), &RetainedWitness::duration),
      {occurrence.key, duration, std::move(witness)});
}

void AnomalyCollector::add_anomaly(std::string_view name,
                                   const std::function<Witness()>& make_witness) {
  AnomalyGroup& group = get_model_group(name);
  ++group.count;
  if (group.retained.size() < max_witness_count_)
    group.retained.push_back({.witness = make_witness()});
}

void AnomalyCollector::add_result(CheckResult result) {
  for (Anomaly& anomaly : result.anomalies) {
    AnomalyGroup& group = get_model_group(anomaly.name);
    group.count += anomaly.count;
    for (Witness& witness : anomaly.witnesses) {
      if (group.retained.size() == max_witness_count_) break;
      group.retained.push_back({.witness = std::move(witness)});
    }
  }
  if (result.inconclusive_reason != Reason::none) {
    merge_verdicts(result_, Verdict::unknown, result.inconclusive_reason);
  }
  for (std::string& note : result.notes) add_note(std::move(note));
}

void AnomalyCollector::mark_tested(const AnomalyKind& kind) {
  if (!is_tested(kind)) tested_.push_back(&kind);
}

bool AnomalyCollector::is_tested(const AnomalyKind& kind) const {
  return std::ranges::find(tested_, &kind) != tested_.end();
}

void AnomalyCollector::mark_inconclusive(Reason reason, std::string note) {
  faultline::mark_inconclusive(result_, reason, std::move(note));
}

void AnomalyCollector::add_guarantees(std::span<const AnomalyKind* const> checked_kinds) {
  for (const AnomalyKind* kind : checked_kinds) result_.guarantees.push_back(make_guarantee(*kind));
  for (std::string& note : describe_untested(forbidden_, result_.guarantees)) {
    mark_inconclusive(Reason::not_tested, std::move(note));
  }
}

CheckResult AnomalyCollector::take_result() {
  std::ranges::stable_sort(groups_, {}, [&](const AnomalyGroup& group) {
    return std::tuple(!is_forbidden(group),
                      group.cause == nullptr ? -2 : -get_severity(*group.kind, group.cause),
                      std::ranges::find(anomaly::all, group.kind) - anomaly::all.begin());
  });
  for (AnomalyGroup& group : groups_) {
    result_.anomalies.push_back(make_anomaly(group));
    if (!is_forbidden(group)) continue;
    const bool is_availability = group.kind == &anomaly::low_success_rate;
    merge_verdicts(result_, Verdict::invalid,
                   is_availability ? Reason::low_success_rate : Reason::anomaly);
  }
  return std::move(result_);
}

AnomalyCollector::AnomalyGroup& AnomalyCollector::get_model_group(std::string_view name) {
  const auto group = std::ranges::find_if(groups_, [&](const AnomalyGroup& candidate) {
    return candidate.kind == nullptr && candidate.name == name;
  });
  return group != groups_.end() ? *group : groups_.emplace_back(AnomalyGroup{std::string(name)});
}

bool AnomalyCollector::is_forbidden(const AnomalyGroup& group) const {
  return group.cause == nullptr || group.cause == &cause::clock_drift ||
         forbidden_.is_forbidden(*group.kind, group.cause);
}

Anomaly AnomalyCollector::make_anomaly(AnomalyGroup& group) const {
  Anomaly anomaly{.name = group.name, .allowed = !is_forbidden(group), .count = group.count};
  if (group.cause != nullptr) {
    anomaly.cause = group.cause->name;
    anomaly.remedy = group.cause->remedy;
  }
  for (RetainedWitness& retained : group.retained)
    anomaly.witnesses.push_back(std::move(retained.witness));
  const std::size_t stride = group.durations.size() / max_sample_count + 1;
  for (std::size_t index = 0; index < group.durations.size(); index += stride) {
    anomaly.sample.push_back(
        {to_duration(group.times[index]), to_duration(group.durations[index])});
  }
  if (!group.durations.empty()) {
    anomaly.duration = {to_duration(compute_quantile(group.durations, 0.5)),
                        to_duration(compute_quantile(group.durations, 0.99)),
                        to_duration(compute_quantile(group.durations, 1))};
  }
  return anomaly;
}

Guarantee AnomalyCollector::make_guarantee(const AnomalyKind& kind) const {
  Guarantee guarantee{std::string(kind.name), std::string(kind.guarantee),
                      is_tested(kind) ? GuaranteeStatus::held : GuaranteeStatus::not_tested};
  for (const AnomalyGroup& group : groups_) {
    if (group.kind == nullptr) continue;
    if (group.kind != &kind && group.kind->special_case_of != &kind) continue;
    if (is_forbidden(group)) {
      guarantee.status = GuaranteeStatus::broken;
      break;
    }
    guarantee.status = GuaranteeStatus::broken_as_allowed;
  }
  if (guarantee.status == GuaranteeStatus::not_tested) guarantee.note = kind.untested_reason;
  return guarantee;
}

}  // namespace faultline
