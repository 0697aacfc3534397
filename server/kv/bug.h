#pragma once

#include <array>

#include "base/names.h"
#include "topology/kv/config.h"

namespace faultline::kv {

// A bug planted in one mechanism of the key-value flavors.
enum class Bug : std::uint8_t {
  none,
  quorum_off_by_one,
  ack_before_sync,
  merge_drops_sibling,
  handoff_unconfirmed,
  fallback_counts_as_primary,
  accepts_obsolete,
};

struct KvBugDescriptor {
  Bug bug;
  std::string_view name;
  bool (*is_applicable)(const Flavor&) = [](const Flavor&) { return true; };
};

inline constexpr auto planted_bugs = std::to_array<KvBugDescriptor>({
    {Bug::quorum_off_by_one, "quorum-off-by-one"},
    {Bug::ack_before_sync, "ack-before-sync"},
    {Bug::merge_drops_sibling, "merge-drops-sibling"},
    {Bug::handoff_unconfirmed, "handoff-unconfirmed",
     [](const Flavor& flavor) { return flavor.fallback != FallbackPolicy::none; }},
    {Bug::fallback_counts_as_primary, "fallback-counts-as-primary",
     [](const Flavor& flavor) { return flavor.has_primary_quorums; }},
    {Bug::accepts_obsolete, "accepts-obsolete",
     [](const Flavor& flavor) { return flavor.client_coordinates; }},
});

// Returns `Bug::none` for an empty `name`. Throws InputError, also if the bug does not apply to
// `flavor`.
inline Bug parse_bug(std::string_view name, const Flavor& flavor) {
  if (name.empty()) return Bug::none;
  std::vector<KvBugDescriptor> applicable_bugs(planted_bugs.begin(), planted_bugs.end());
  std::erase_if(applicable_bugs,
                [&](const KvBugDescriptor& info) { return !info.is_applicable(flavor); });
  return find_by_name(applicable_bugs, std::string(flavor.name) + " bug", name).bug;
}

}  // namespace faultline::kv
