#include "nemesis/fault_operation.h"

#include <array>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "topology/layout.h"

namespace faultline {
namespace {

struct NamedDiskFault {
  std::string_view name;
  DiskFault fault;
};

// Indexed by DiskFault.
constexpr auto disk_faults = std::to_array<NamedDiskFault>({
    {"none", DiskFault::none},
    {"full", DiskFault::full},
    {"failing", DiskFault::failing},
    {"slow", DiskFault::slow},
    {"flipped-bits", DiskFault::flipped_bits},
});

}  // namespace

std::string_view get_name(DiskFault fault) {
  return disk_faults.at(static_cast<std::size_t>(fault)).name;
}

DiskFault parse_disk_fault(std::string_view name) {
  return find_by_name(disk_faults, "disk fault", name).fault;
}

std::vector<LinkRule> make_partition_rules(const std::vector<NodeIds>& sides) {
  std::vector<LinkRule> rules;
  for (const NodeIds& from : sides) {
    for (const NodeIds& to : sides) {
      if (&from != &to) rules.push_back({.from = from, .to = to});
    }
  }
  return rules;
}

std::string describe_link_rule(const LinkRule& rule) {
  std::vector<std::string> kinds;
  for (const internode::MessageKind kind : rule.kinds) kinds.emplace_back(get_name(kind));
  std::vector<std::string> effects;
  if (rule.loss_percent == 100) {
    effects.emplace_back("dropped");
  } else if (rule.loss_percent > 0) {
    effects.push_back(fmt::format("{}% lost", rule.loss_percent));
  }
  if (rule.bytes_per_second > 0) {
    effects.push_back(fmt::format("limited to {} bytes per second", rule.bytes_per_second));
  }
  if (rule.delay > 0s || effects.empty()) {
    effects.push_back("delayed by " + format_duration(rule.delay));
  }
  const auto format_nodes = [](const NodeIds& nodes) {
    return nodes.empty() ? "all" : format_node_list(nodes);
  };
  return fmt::format("{} messages from {} to {} are {}",
                     kinds.empty() ? "all" : join_text(kinds, ", "), format_nodes(rule.from),
                     format_nodes(rule.to), join_text(effects, " and "));
}

Layout compute_resulting_layout(Layout layout, const JoinOperation& operation) {
  layout.push_back(operation.node_info);
  return layout;
}

Layout compute_resulting_layout(Layout layout, const LeaveOperation& operation) {
  layout.at(operation.node).tokens.clear();
  return layout;
}

}  // namespace faultline
