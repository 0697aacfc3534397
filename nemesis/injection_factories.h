#pragma once

#include <string>
#include <vector>

#include "nemesis/fault.h"
#include "runtime/async.h"

namespace faultline {

// Returns a job that applies `operation` as part of `fault`.
Job make_apply_job(FaultInjector& injector, std::string_view fault, FaultOperation operation);

// Returns an injection that installs `rules`, and removes them on undo.
FaultInjection make_link_injection(FaultInjector& injector, std::string_view fault,
                                   std::string description, NodeIds nodes,
                                   std::vector<LinkRule> rules);

// Returns an injection that applies `process_action` to `nodes` immediately after a write is
// acknowledged, and starts or resumes them on undo.
FaultInjection make_process_injection(FaultInjector& injector, std::string_view fault,
                                      std::string description, const NodeIds& nodes,
                                      ProcessAction process_action);

NodeIds exclude_nodes(NodeIds nodes, const NodeIds& excluded);

// Returns the variants that apply `MakeInjection` to one node, a minority and all nodes.
template <FaultInjection (*MakeInjection)(FaultInjector&, const NodeIds&)>
std::vector<FaultVariant> make_node_count_variants() {
  return {{"one", "One node",
           [](const InjectionContext& context) {
             return MakeInjection(context.injector, context.sample_members(1));
           }},
          {"minority",
           "Just under half of the nodes",
           [](const InjectionContext& context) {
             return MakeInjection(context.injector, context.sample_minority());
           },
           {.node_count = 3}},
          {"all", "Every node", [](const InjectionContext& context) {
             return MakeInjection(context.injector, context.injector.get_members());
           }}};
}

}  // namespace faultline
