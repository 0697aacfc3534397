#include <algorithm>

#include <fmt/core.h>

#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

FaultInjection generate_outage(const InjectionContext& context, bool is_rack_outage) {
  const Layout& layout = context.injector.get_target().get_layout();
  const NodeInfo& node_info = layout[context.sample_members(1).front()];
  NodeIds nodes = context.injector.get_members();
  std::erase_if(nodes, [&](NodeId node) {
    return layout[node].dc != node_info.dc ||
           (is_rack_outage && layout[node].rack != node_info.rack);
  });
  return make_process_injection(
      context.injector, "outage",
      fmt::format("{}{} is down: {} killed", is_rack_outage ? node_info.rack + " of " : "",
                  node_info.dc, format_node_list(nodes)),
      nodes, ProcessAction::kill);
}

}  // namespace

Fault make_outage_fault() {
  return {"outage",
          "Kills every node of one rack or datacenter, and restarts them",
          Capability::kill,
          {{"rack",
            "A rack",
            [](const InjectionContext& context) { return generate_outage(context, true); },
            {.rack_count = 2}},
           {"dc",
            "A datacenter",
            [](const InjectionContext& context) { return generate_outage(context, false); },
            {.node_count = 2, .datacenter_count = 2}}}};
}

}  // namespace faultline
