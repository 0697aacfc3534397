#include <fmt/core.h>

#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

FaultInjection make_disk_injection(const InjectionContext& context, DiskFault disk_fault,
                                   std::string_view state_description) {
  FaultInjector& injector = context.injector;
  const NodeIds nodes = context.sample_members(1);
  const NodeId node = nodes.front();
  const Job clear_fault = make_apply_job(injector, fault::disk, DiskOperation{nodes});
  // A node exits or stops serving when its disk fails, so it must be restarted.
  const Jobs undo_jobs{
      clear_fault,
      make_apply_job(injector, fault::disk, ProcessOperation{ProcessAction::kill, nodes}),
      make_apply_job(injector, fault::disk, ProcessOperation{ProcessAction::start, nodes})};
  const Job clear_and_restart = [&injector, undo_jobs](const StatusCallback& done) {
    run_sequentially(injector.get_loop(), undo_jobs, done);
  };
  return {
      .description = fmt::format("the disk of {} {}", format_node_name(node), state_description),
      .nodes = nodes,
      .inject = make_apply_job(injector, fault::disk, DiskOperation{nodes, disk_fault}),
      .undo = disk_fault == DiskFault::slow ? clear_fault : clear_and_restart};
}

}  // namespace

Fault make_disk_fault() {
  return {"disk",
          "Injects a disk fault on one node, then clears it and restarts the node",
          Capability::disk_faults,
          {{"full", "No space is left",
            [](const InjectionContext& context) {
              return make_disk_injection(context, DiskFault::full, "is full");
            }},
           {"failing", "Reads and writes fail",
            [](const InjectionContext& context) {
              return make_disk_injection(context, DiskFault::failing, "is failing");
            }},
           {"slow", "Syncs are slow",
            [](const InjectionContext& context) {
              return make_disk_injection(context, DiskFault::slow, "is slow");
            }},
           {"flipped-bits", "Reads return corrupted bytes", [](const InjectionContext& context) {
              return make_disk_injection(context, DiskFault::flipped_bits, "flips bits");
            }}}};
}

}  // namespace faultline
