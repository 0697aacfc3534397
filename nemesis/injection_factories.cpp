#include "nemesis/injection_factories.h"

#include "base/contains.h"

namespace faultline {

Job make_apply_job(FaultInjector& injector, std::string_view fault, FaultOperation operation) {
  return [&injector, fault = std::string(fault), operation = std::move(operation)](
             const StatusCallback& done) { injector.apply_operation(operation, fault, done); };
}

FaultInjection make_link_injection(FaultInjector& injector, std::string_view fault,
                                   std::string description, NodeIds nodes,
                                   std::vector<LinkRule> rules) {
  // In a LinkOperation, an empty list would mean every node.
  std::erase_if(rules, [](const LinkRule& rule) { return rule.from.empty() || rule.to.empty(); });
  const std::string name(fault);
  return {.description = std::move(description),
          .nodes = std::move(nodes),
          .inject = make_apply_job(injector, fault, LinkOperation{std::move(rules), name}),
          .undo = make_apply_job(injector, fault, HealOperation{name})};
}

FaultInjection make_process_injection(FaultInjector& injector, std::string_view fault,
                                      std::string description, const NodeIds& nodes,
                                      ProcessAction process_action) {
  const ProcessAction inverse_action =
      process_action == ProcessAction::pause ? ProcessAction::resume : ProcessAction::start;
  const Job stop_nodes = make_apply_job(injector, fault, ProcessOperation{process_action, nodes});
  return {.description = std::move(description),
          .nodes = nodes,
          .inject =
              [&injector, stop_nodes](const StatusCallback& done) {
                injector.run_after_next_write([stop_nodes, done] { stop_nodes(done); });
              },
          .undo = make_apply_job(injector, fault, ProcessOperation{inverse_action, nodes})};
}

NodeIds exclude_nodes(NodeIds nodes, const NodeIds& excluded) {
  std::erase_if(nodes, [&](NodeId node) { return contains(excluded, node); });
  return nodes;
}

}  // namespace faultline
