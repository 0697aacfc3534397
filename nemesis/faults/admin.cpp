#include <algorithm>
#include <array>
#include <span>

#include "nemesis/fault.h"
#include "runtime/wait.h"

namespace faultline {
namespace {

// Runs `commands` in order on `node`, and stops at the first failure. Unlike `run_sequentially` it
// calls `done` without an extra event, which would reorder the histories of saved seeds.
void run_admin_commands(FaultInjector& injector, NodeId node,
                        std::span<const AdminOperation> commands, const StatusCallback& done) {
  injector.apply_operation(MaintenanceOperation{commands.front(), {node}}, fault::admin,
                           [&injector, node, commands, done](const Status& status) {
                             if (status.is_ok() && commands.size() > 1) {
                               run_admin_commands(injector, node, commands.subspan(1), done);
                             } else {
                               done(status);
                             }
                           });
}

// Runs `commands` concurrently on up to `node_count` random nodes, running ones if there are any.
FaultInjection make_admin_injection(const InjectionContext& context, std::string_view description,
                                    std::size_t node_count,
                                    std::span<const AdminOperation> commands) {
  FaultInjector& injector = context.injector;
  NodeIds nodes = injector.get_running_nodes();
  if (nodes.empty()) nodes = injector.get_members();
  context.random.shuffle(nodes);
  nodes.resize(std::min(node_count, nodes.size()));
  std::ranges::sort(nodes);
  return {.description = std::string(description) + " on " + format_node_list(nodes),
          .nodes = nodes,
          .inject = [&injector, nodes, commands](StatusCallback done) {
            const StatusCallback on_node_done =
                make_countdown_callback(nodes.size(), std::move(done));
            for (const NodeId node : nodes)
              run_admin_commands(injector, node, commands, on_node_done);
          }};
}

std::size_t choose_node_count(const InjectionContext& context) {
  return context.random.next_bool(1, 3) ? 1 : context.injector.get_members().size();
}

FaultInjection generate_flush_and_compaction(const InjectionContext& context) {
  static constexpr std::array commands{AdminOperation::flush, AdminOperation::compact};
  return make_admin_injection(context, "flush and compaction", choose_node_count(context),
                              commands);
}

// What was written since the last flush stays in memtables, and may be older than a tombstone.
FaultInjection generate_compaction(const InjectionContext& context) {
  static constexpr std::array commands{AdminOperation::compact};
  return make_admin_injection(context, "compaction", choose_node_count(context), commands);
}

FaultInjection generate_flush(const InjectionContext& context) {
  static constexpr std::array commands{AdminOperation::flush};
  return make_admin_injection(context, "flush", choose_node_count(context), commands);
}

FaultInjection generate_repair(const InjectionContext& context) {
  static constexpr std::array commands{AdminOperation::repair};
  return make_admin_injection(context, "repair", 1, commands);
}

}  // namespace

Fault make_admin_fault() {
  return {"admin",
          "Runs routine nodetool operations",
          Capability::admin,
          {{"compact", "A flush, then a major compaction", generate_flush_and_compaction},
           {"flush", "Writes memtables to disk", generate_flush},
           {"compact-only", "A major compaction with no flush before it", generate_compaction},
           {"repair", "A full repair of one node's ranges", generate_repair}}};
}

}  // namespace faultline
