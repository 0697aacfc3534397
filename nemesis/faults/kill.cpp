#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

FaultInjection make_kill_injection(FaultInjector& injector, const NodeIds& nodes) {
  return make_process_injection(injector, "kill", format_node_list(nodes) + " killed", nodes,
                                ProcessAction::kill);
}

}  // namespace

Fault make_kill_fault() {
  return {"kill", "Kills nodes with SIGKILL, and restarts them", Capability::kill,
          make_node_count_variants<make_kill_injection>()};
}

}  // namespace faultline
