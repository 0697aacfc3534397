#include <algorithm>

#include <fmt/core.h>

#include "nemesis/injection_factories.h"
#include "nemesis/ring_change.h"

namespace faultline {
namespace {

// Returns a random member whose datacenter has more nodes than replicas, if there is one.
std::optional<NodeId> find_removable_node(const InjectionContext& context) {
  const Layout& layout = context.injector.get_target().get_layout();
  const NodeIds members = context.shuffle_members();
  for (const NodeId node : members) {
    const std::string& dc = layout[node].dc;
    const auto dc_node_count =
        std::ranges::count(members, dc, [&](NodeId other) { return layout[other].dc; });
    if (dc_node_count > std::max(1, context.injector.get_replication().get_dc_factor(dc)))
      return node;
  }
  return std::nullopt;
}

FaultInjection generate_join(const InjectionContext& context) {
  FaultInjector& injector = context.injector;
  const Layout& layout = injector.get_target().get_layout();
  const auto node = static_cast<NodeId>(layout.size());
  NodeInfo node_info = layout[context.sample_members(1).front()];
  for (Token& token : node_info.tokens) token = static_cast<Token>(context.random.next_uint64());
  std::ranges::sort(node_info.tokens);
  return {.description = fmt::format("{} joins {}", format_node_name(node), node_info.dc),
          .inject = [=, &injector](StatusCallback done) {
            change_ring(injector, JoinOperation{node, node_info}, std::move(done));
          }};
}

// Generates a join instead if no node is removable, which allows a later decommission.
FaultInjection generate_decommission(const InjectionContext& context) {
  const std::optional<NodeId> node = find_removable_node(context);
  if (!node) return generate_join(context);
  FaultInjector& injector = context.injector;
  return {.description = format_node_name(*node) + " is decommissioned",
          .nodes = {*node},
          .inject = [=, &injector](StatusCallback done) {
            change_ring(injector, LeaveOperation{*node}, std::move(done));
          }};
}

// Kills a node, waits until its peers mark it down, erases its data with `process_action`, and
// starts it.
FaultInjection make_data_loss_injection(const InjectionContext& context,
                                        std::string_view description,
                                        ProcessAction process_action) {
  FaultInjector& injector = context.injector;
  const NodeIds nodes = context.sample_members(1);
  const auto make_job = [&](ProcessAction job_action) {
    return make_apply_job(injector, fault::membership, ProcessOperation{job_action, nodes});
  };
  // Even if the peers never mark the node down, the next job decides the outcome.
  const Job wait_for_conviction = [&injector](const StatusCallback& done) {
    injector.wait_for_convergence([done](const Status&) { done({}); });
  };
  const Jobs jobs{make_job(ProcessAction::kill), wait_for_conviction, make_job(process_action),
                  make_job(ProcessAction::start)};
  return {.description = fmt::format("{} is {}", format_node_list(nodes), description),
          .nodes = nodes,
          .inject = [&injector, jobs](const StatusCallback& done) {
            run_sequentially(injector.get_loop(), jobs, done);
          }};
}

FaultInjection generate_replace(const InjectionContext& context) {
  // With one replica there is nothing to stream from.
  if (context.injector.get_replication().get_total_factor() == 1) return generate_join(context);
  return make_data_loss_injection(context, "replaced by an empty node that streams from the others",
                                  ProcessAction::replace);
}

FaultInjection generate_wipe(const InjectionContext& context) {
  return make_data_loss_injection(context, "restarted with an empty disk", ProcessAction::wipe);
}

}  // namespace

Fault make_membership_fault() {
  return {
      .name = "membership",
      .summary = "Changes the ring under load, while other faults pause",
      .required_capability = Capability::membership,
      .variants =
          {{"join", "A new node streams its ranges and enters the ring", generate_join},
           {"decommission", "A node streams its ranges away and leaves", generate_decommission},
           {"replace", "An empty node replaces a dead one", generate_replace, {.node_count = 2}},
           {"wipe",
            "A node restarts with an empty disk, without streaming",
            generate_wipe,
            {.node_count = 2}}},
      .is_exclusive = true};
}

}  // namespace faultline
