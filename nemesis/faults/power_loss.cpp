#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

FaultInjection make_power_loss_injection(FaultInjector& injector, const NodeIds& nodes) {
  return make_process_injection(injector, "power-loss", format_node_list(nodes) + " without power",
                                nodes, ProcessAction::power_loss);
}

}  // namespace

Fault make_power_loss_fault() {
  return {"power-loss", "Simulates a power loss, so that unsynced writes are lost or torn",
          Capability::power_loss, make_node_count_variants<make_power_loss_injection>()};
}

}  // namespace faultline
