#include "nemesis/fault.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "topology/layout.h"

namespace faultline {

// Each factory is defined in faults/, in the file named after its fault.
Fault make_partition_fault();
Fault make_clock_fault();
Fault make_kill_fault();
Fault make_admin_fault();
Fault make_pause_fault();
Fault make_packet_fault();
Fault make_message_fault();
Fault make_power_loss_fault();
Fault make_disk_fault();
Fault make_outage_fault();
Fault make_membership_fault();

const std::vector<Fault>& get_faults() {
  static const std::vector<Fault> faults{
      make_partition_fault(), make_clock_fault(),  make_kill_fault(),       make_admin_fault(),
      make_pause_fault(),     make_packet_fault(), make_message_fault(),    make_power_loss_fault(),
      make_disk_fault(),      make_outage_fault(), make_membership_fault(),
  };
  return faults;
}

namespace {

bool is_large_enough(const MinClusterSize& min_size, const Layout& layout) {
  std::map<std::string, std::set<std::string>> racks;
  for (const NodeInfo& node : layout) racks[node.dc].insert(node.rack);
  return layout.size() >= min_size.node_count && racks.size() >= min_size.datacenter_count &&
         std::ranges::any_of(
             racks, [&](const auto& dc) { return dc.second.size() >= min_size.rack_count; });
}

std::string format_min_size(const MinClusterSize& min_size) {
  if (min_size.rack_count > 1)
    return format_count(min_size.rack_count, "rack") + " in a datacenter, such as dc1:2+2";
  return format_count(min_size.node_count, "node") +
         (min_size.datacenter_count > 1
              ? " in " + format_count(min_size.datacenter_count, "datacenter")
              : "");
}

std::vector<const FaultVariant*> get_applicable_variants(const Fault& fault,
                                                         const FaultScope& scope) {
  std::vector<const FaultVariant*> variants;
  for (const FaultVariant& variant : fault.variants) {
    if (is_large_enough(variant.min_size, scope.layout) &&
        (!variant.required_message_kind ||
         std::ranges::count(scope.message_kinds, *variant.required_message_kind) > 0)) {
      variants.push_back(&variant);
    }
  }
  return variants;
}

// Returns the variants that `item` selects, at least one. Throws InputError if none is applicable.
std::vector<const FaultVariant*> resolve_variants(const Fault& fault, std::string_view item,
                                                  const FaultScope& scope) {
  if (!scope.profile.capabilities.contains(fault.required_capability)) {
    const auto remedy = scope.profile.remedies.find(fault.required_capability);
    throw InputError(
        fmt::format("the target {} does not support {}{}", scope.target, fault.name,
                    remedy == scope.profile.remedies.end() ? "" : ": " + remedy->second));
  }
  const FaultVariant* variant = &fault.variants.front();
  if (const std::size_t colon = item.find(':'); colon != std::string_view::npos) {
    variant = &find_by_name(fault.variants, fmt::format("kind of {}", fault.name),
                            trim_whitespace(item.substr(colon + 1)));
    if (is_large_enough(variant->min_size, scope.layout)) return {variant};
  } else if (auto variants = get_applicable_variants(fault, scope); !variants.empty()) {
    return variants;
  }
  throw InputError(fmt::format("{} needs a --topology with at least {}", item,
                               format_min_size(variant->min_size)));
}

}  // namespace

NodeIds InjectionContext::sample_members(std::size_t count) const {
  NodeIds nodes = shuffle_members();
  nodes.resize(std::clamp<std::size_t>(count, 1, nodes.size()));
  std::ranges::sort(nodes);
  return nodes;
}

std::vector<FaultSelection> parse_faults(std::string_view text, const FaultScope& scope) {
  std::vector<FaultSelection> selections;
  const auto add_selection = [&](const Fault& fault,
                                 const std::vector<const FaultVariant*>& variants) {
    if (variants.empty()) return;
    auto selection = std::ranges::find(selections, &fault, &FaultSelection::fault);
    if (selection == selections.end()) selection = selections.insert(selection, {&fault});
    selection->can_delay_messages = scope.profile.capabilities.contains(Capability::message_rules);
    selection->variants.insert(selection->variants.end(), variants.begin(), variants.end());
  };
  if (is_same_name(trim_whitespace(text), "none")) return selections;
  for (const std::string_view item : split_text(text, ',')) {
    if (is_same_name(item, "none")) throw InputError("none cannot be combined with a fault");
    if (is_same_name(item, "all")) {
      for (const Fault& fault : get_faults()) {
        if (scope.profile.capabilities.contains(fault.required_capability))
          add_selection(fault, get_applicable_variants(fault, scope));
      }
    } else {
      const Fault& fault =
          find_by_name(get_faults(), "fault", trim_whitespace(item.substr(0, item.find(':'))));
      add_selection(fault, resolve_variants(fault, item, scope));
    }
  }
  if (selections.empty()) throw InputError("expected a fault name, all or none");
  return selections;
}

}  // namespace faultline
