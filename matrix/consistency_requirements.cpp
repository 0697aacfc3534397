#include "matrix/consistency_requirements.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"

namespace faultline {
namespace {

struct LevelIndependentAnomaly {
  const AnomalyKind* kind;
  std::string_view remedy;
  bool requires_serial = false;
};

constexpr std::string_view serial_remedy =
    "It is decided by the serial level: use SERIAL, and not LOCAL_SERIAL, for conditional writes "
    "and their reads.";

constexpr std::array<LevelIndependentAnomaly, 8> level_independent_anomalies{{
    {&anomaly::lost_update,
     "Make the update conditional, as an LWT (UPDATE ... IF), which costs four round trips.", true},
    {&anomaly::torn_write, "Keep what must change together in one cell, such as a frozen type."},
    {&anomaly::non_linearizable, serial_remedy, true},
    {&anomaly::cycle, serial_remedy, true},
    {&anomaly::missed_row,
     "Write all the filtered columns of a row together, or filter in the client."},
    {&anomaly::wrong_expiry, "Synchronize the nodes' clocks."},
    {&anomaly::view_mismatch, "Maintain a second table in the application, with logged batches."},
    {&anomaly::divergence, "Repair every node within gc_grace_seconds."},
}};

// A delete at ALL reaches every replica only if it succeeds, and it fails while any is down.
constexpr std::string_view resurrection_remedy =
    "Repair every node within gc_grace_seconds, and rebuild one that was down for longer. Deletes "
    "at "
    "ALL are no substitute: they fail while any replica is down, and may then reach only some.";

constexpr std::array level_independent_causes{&cause::clock_skew, &cause::timestamp_tie,
                                              &cause::unsynced_commit_log, &cause::range_movement};

// The anomalies of a read whose replicas lack a write.
constexpr std::array missed_write_anomalies{&anomaly::stale_read, &anomaly::own_write_missed,
                                            &anomaly::cross_dc_gap, &anomaly::non_monotonic_read,
                                            &anomaly::counter_drift};

bool has_read_repair(const TestConfig& test) {
  const auto option = test.table_options.find("read_repair");
  return option == test.table_options.end() || to_upper(option->second) != "NONE";
}

bool is_sync_periodic(const TestConfig& test) {
  const Settings settings = make_test_metadata(test, 0).settings;
  const auto mode = settings.find("commitlog_sync");
  return mode == settings.end() || is_same_name(mode->second, "periodic");
}

// Replaces `all` in `items` with the anomalies of plain writes and reads.
std::vector<std::string> expand_all_keyword(const std::vector<std::string>& items) {
  std::vector<std::string> expanded;
  for (const std::string& item : items) {
    const std::size_t colon = std::min(item.find(':'), item.size());
    if (!is_same_name(trim_whitespace(item.substr(0, colon)), "all")) {
      expanded.push_back(item);
      continue;
    }
    for (const AnomalyKind* kind : anomaly::list_plain_write_anomalies())
      expanded.push_back(std::string(kind->name) + item.substr(colon));
  }
  return expanded;
}

const Cause* get_missed_write_cause(ConsistencyLevel earlier, ConsistencyLevel later,
                                    bool is_cross_dc) {
  if (earlier == ConsistencyLevel::any) return &cause::hint_only;
  return is_cross_dc && (is_local(earlier) || is_local(later)) ? &cause::local_levels
                                                               : &cause::levels_do_not_overlap;
}

UnmetRequirement make_unmet_requirement(const AnomalyKind& kind, const Cause* cause = nullptr) {
  return {fmt::format("allows {}{}", kind.name,
                      cause == nullptr ? "" : fmt::format(" ({})", cause->name)),
          &kind, cause};
}

}  // namespace

std::string format_outage_failure(double fraction, std::optional<OutageScope> scope) {
  const std::string condition =
      scope ? fmt::format("when a {} is down", get_name(*scope)) : "on the ring as it is now";
  return fmt::format("fails for {} of the data {}", format_percent(fraction), condition);
}

ConsistencyRequirements::ConsistencyRequirements(const MatrixOptions& options,
                                                 const TestConfig& test)
    : forbidden_(join_text(expand_all_keyword(options.forbid), ",")),
      survive_(options.survive),
      has_roaming_clients_(test.load.roams_per_million > 0),
      has_read_repair_(has_read_repair(test)),
      has_periodic_sync_(is_sync_periodic(test)) {
  collect_level_independent();
}

ConsistencyRequirements ConsistencyRequirements::assume_synced_commit_log() const {
  ConsistencyRequirements synced = *this;
  synced.has_periodic_sync_ = false;
  return synced;
}

bool ConsistencyRequirements::must_survive(OutageScope scope) const {
  return contains(survive_, scope);
}

bool ConsistencyRequirements::is_forbidden(const AnomalyKind& kind) const {
  return std::ranges::any_of(
      cause::all, [&](const Cause* cause) { return forbidden_.is_forbidden(kind, cause); });
}

// True for `lost-write:clock-skew`. False for `lost-write` alone, which covers only the causes that
// consistency levels can prevent.
bool ConsistencyRequirements::is_forbidden_by_cause(const AnomalyKind& kind,
                                                    const Cause& cause) const {
  return forbidden_.is_forbidden(kind, &cause) &&
         !std::ranges::all_of(
             cause::all, [&](const Cause* other) { return forbidden_.is_forbidden(kind, other); });
}

void ConsistencyRequirements::collect_level_independent() {
  for (const auto& [kind, remedy, requires_serial] : level_independent_anomalies) {
    if (!is_forbidden(*kind)) continue;
    always_unmet_.push_back(make_unmet_requirement(*kind));
    level_independent_.push_back({std::string(kind->name), std::string(remedy), requires_serial});
  }
  if (forbidden_.is_forbidden(anomaly::resurrection, &cause::gc_grace_passed)) {
    always_unmet_.push_back(make_unmet_requirement(anomaly::resurrection, &cause::gc_grace_passed));
    level_independent_.push_back(
        {std::string(anomaly::resurrection.name), std::string(resurrection_remedy)});
  }
  std::vector<const AnomalyKind*> kinds{&anomaly::lost_write, &anomaly::resurrection};
  kinds.insert(kinds.end(), missed_write_anomalies.begin(), missed_write_anomalies.end());
  for (const Cause* cause : level_independent_causes) {
    if (cause == &cause::unsynced_commit_log && !has_periodic_sync_) continue;
    for (const AnomalyKind* kind : kinds) {
      if (!is_forbidden_by_cause(*kind, *cause)) continue;
      always_unmet_.push_back(make_unmet_requirement(*kind, cause));
      level_independent_.push_back(
          {fmt::format("{} by {}", kind->name, cause->name), std::string(cause->remedy)});
      break;
    }
  }
}

std::vector<PossibleAnomaly> ConsistencyRequirements::find_possible_anomalies(
    const QuorumModel& model, LevelPair pair) const {
  std::vector<PossibleAnomaly> found;
  const auto [write, read] = pair;
  const QuorumModel::QuorumIntersection with_write = model.compute_overlap(write, read);
  if (with_write.within_dc == 0) {
    found.push_back({&anomaly::stale_read, get_missed_write_cause(write, read, false)});
    found.push_back({&anomaly::own_write_missed, get_missed_write_cause(write, read, false)});
  }
  if (with_write.across_dcs == 0) {
    found.push_back({&anomaly::cross_dc_gap, get_missed_write_cause(write, read, true)});
    // To survive the loss of their datacenter, sessions move to another.
    if (has_roaming_clients_ || must_survive(OutageScope::dc))
      found.push_back({&anomaly::own_write_missed, get_missed_write_cause(write, read, true)});
  }

  const QuorumModel::QuorumIntersection between_reads = model.compute_overlap(read, read);
  if (between_reads.within_dc == 0)
    found.push_back({&anomaly::non_monotonic_read, get_missed_write_cause(read, read, false)});
  if (between_reads.across_dcs == 0)
    found.push_back({&anomaly::non_monotonic_read, get_missed_write_cause(read, read, true)});
  if (!has_read_repair_ && !model.requires_all_replicas(read))
    found.push_back({&anomaly::non_monotonic_read, &cause::read_repair_off});

  if (write == ConsistencyLevel::any) found.push_back({&anomaly::lost_write, &cause::hint_only});
  return found;
}

std::vector<PossibleAnomaly> ConsistencyRequirements::find_data_loss_anomalies(
    const QuorumModel& model, LevelPair pair) const {
  std::vector<PossibleAnomaly> found;
  // An outage that must be survived may be permanent, and loses writes that have no other replica.
  std::vector<OutageScope> permanent_loss_scopes = survive_;
  if (is_forbidden_by_cause(anomaly::lost_write, cause::replica_lost))
    permanent_loss_scopes.push_back(OutageScope::node);
  if (std::ranges::any_of(permanent_loss_scopes, [&](OutageScope scope) {
        return model.can_acknowledge_within(pair.write, scope);
      })) {
    found.push_back({&anomaly::lost_write, &cause::replica_lost});
  }
  // A single crash then loses the write.
  if (has_periodic_sync_ && model.can_acknowledge_within(pair.write, OutageScope::node)) {
    found.push_back({&anomaly::lost_write, &cause::unsynced_commit_log});
  }
  // After one replica loses a write, a read sees it only if the overlap is at least two replicas.
  for (const AnomalyKind* kind : missed_write_anomalies) {
    if (!is_forbidden_by_cause(*kind, cause::replica_lost)) continue;
    const ConsistencyLevel earlier = kind == &anomaly::non_monotonic_read ? pair.read : pair.write;
    const QuorumModel::QuorumIntersection overlap = model.compute_overlap(earlier, pair.read);
    const bool stays_in_dc = kind == &anomaly::own_write_missed && !has_roaming_clients_ &&
                             !must_survive(OutageScope::dc);
    const bool fails_within = overlap.within_dc < 2 && kind != &anomaly::cross_dc_gap;
    const bool fails_across = overlap.across_dcs.value_or(2) < 2 && !stays_in_dc;
    if (fails_within || fails_across) found.push_back({kind, &cause::replica_lost});
  }
  return found;
}

std::vector<UnmetRequirement> ConsistencyRequirements::find_unmet(const QuorumModel& model,
                                                                  LevelPair pair) const {
  std::vector<PossibleAnomaly> possible = find_possible_anomalies(model, pair);
  if (const auto overlap = model.compute_overlap(pair.write, pair.read);
      overlap.within_dc == 0 || overlap.across_dcs == 0) {
    possible.push_back({&anomaly::counter_drift,
                        get_missed_write_cause(pair.write, pair.read, overlap.within_dc > 0)});
  }
  std::ranges::copy(find_data_loss_anomalies(model, pair), std::back_inserter(possible));

  std::vector<UnmetRequirement> found = always_unmet_;
  for (const auto& [kind, cause] : possible) {
    if (forbidden_.is_forbidden(*kind, cause) && !contains(found, kind, &UnmetRequirement::kind)) {
      found.push_back(make_unmet_requirement(*kind, cause));
    }
  }
  std::ranges::copy(find_unmet_availability(model, pair), std::back_inserter(found));
  return found;
}

std::vector<UnmetRequirement> ConsistencyRequirements::find_unmet_availability(
    const QuorumModel& model, LevelPair pair) const {
  std::vector<UnmetRequirement> found;
  const auto check_outage = [&](std::optional<OutageScope> scope) {
    const double fraction = std::max(model.get_failing_fraction(pair.write, true, scope),
                                     model.get_failing_fraction(pair.read, false, scope));
    if (fraction == 0) return;
    found.push_back({.text = format_outage_failure(fraction, scope),
                     .scope = scope.value_or(OutageScope::node)});
  };
  check_outage(std::nullopt);
  for (const OutageScope scope : all_scopes) {
    if (must_survive(scope)) check_outage(scope);
  }
  return found;
}

}  // namespace faultline
