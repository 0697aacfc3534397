#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

FaultInjection make_pause_injection(FaultInjector& injector, const NodeIds& nodes) {
  return make_process_injection(injector, "pause", format_node_list(nodes) + " paused", nodes,
                                ProcessAction::pause);
}

}  // namespace

Fault make_pause_fault() {
  return {"pause", "Pauses nodes, as a long garbage collection does, and resumes them",
          Capability::pause, make_node_count_variants<make_pause_injection>()};
}

}  // namespace faultline
