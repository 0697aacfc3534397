#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/node.h"
#include "base/time.h"
#include "history/operation.h"
#include "history/reason.h"

namespace faultline {

// The names of the nemesis operations that checkers or reports interpret. A fault may use other
// names too.
namespace action {
inline constexpr std::string_view kill = "kill";
inline constexpr std::string_view start = "start";
inline constexpr std::string_view pause = "pause";
inline constexpr std::string_view resume = "resume";
inline constexpr std::string_view power_loss = "power-loss";
inline constexpr std::string_view wipe = "wipe";
inline constexpr std::string_view replace = "replace";
// One node joins or leaves the ring. `layout` is the resulting ring.
inline constexpr std::string_view join = "join";
inline constexpr std::string_view decommission = "decommission";
// `nodes` were observed to know that the latest range movement is in progress, or that it is
// complete. For the latter, the negative `offset` is the time back to the last poll at which they
// did not know.
inline constexpr std::string_view observed_range_movement = "sees-move";
inline constexpr std::string_view observed_new_ring = "sees-new-ring";
inline constexpr std::string_view node_clock = "set-clock";
// for the clients of `nodes`
inline constexpr std::string_view client_clock = "set-client-clock";
// The system clock of this machine, which local nodes share, stepped by `offset` relative to its
// monotonic clock.
inline constexpr std::string_view system_clock_step = "date-moved";
// A fault is injected, and later healed. Each of the two may enclose some of the operations above.
inline constexpr std::string_view inject = "strike";
inline constexpr std::string_view undo = "undo";
// Between those two, a milder fault replaces the injected one.
inline constexpr std::string_view recover_partly = "recover-partly";
// The phases of a run.
inline constexpr std::string_view workload = "workload";
inline constexpr std::string_view recover = "recover";
inline constexpr std::string_view drain = "drain";  // no hint or batch is left to replay
// A full repair of the ranges that its nodes replicate or, without nodes, of all ranges.
inline constexpr std::string_view repair = "repair";
inline constexpr std::string_view compare_replicas = "compare-replicas";
inline constexpr std::string_view final_reads = "final-reads";
// The run ended early, for `abort_reason`.
inline constexpr std::string_view abort = "abort";
}  // namespace action

// The values of `NemesisOperation::fault` that checkers interpret.
namespace fault {
inline constexpr std::string_view admin = "admin";
inline constexpr std::string_view clock = "clock";
inline constexpr std::string_view disk = "disk";
inline constexpr std::string_view kill = "kill";
inline constexpr std::string_view membership = "membership";
inline constexpr std::string_view message = "message";
inline constexpr std::string_view outage = "outage";
inline constexpr std::string_view packet = "packet";
inline constexpr std::string_view partition = "partition";
inline constexpr std::string_view power_loss = "power-loss";
}  // namespace fault

// An operation of the harness on the cluster. A history records it under process `nemesis`, with
// one line when it starts and one when it has taken effect or failed.
struct NemesisOperation {
  std::string name;
  std::string fault;  // the kind of fault that it is part of, if any
  NodeIds nodes;
  std::string text;      // a human-readable description
  Duration offset = 0s;  // for clocks
  Layout layout;         // the ring afterwards, if this changed it

  Index index = 0;
  Time start_time{};
  Time end_time = Time::max();
  bool succeeded = false;
  std::string error;
  Reason abort_reason = Reason::none;
};

}  // namespace faultline
