#include <memory>

#include <fmt/core.h>

#include "nemesis/injection_factories.h"

namespace faultline {
namespace {

// Returns an offset of either sign, with a roughly log-uniform magnitude from 10 ms to 60 s.
Duration generate_clock_offset(const InjectionContext& context) {
  Random& random = context.random;
  // The first offset is large enough to reorder writes, and too small to make Cassandra drop
  // messages as expired, so that every run has a skew whose writes are acknowledged.
  const std::int64_t min_milliseconds =
      context.is_first_injection ? 750 : 10 << random.next_below(13);
  const std::chrono::milliseconds magnitude(
      random.next_between(min_milliseconds, std::min<std::int64_t>(2 * min_milliseconds, 60'000)));
  return random.next_bool(1, 2) ? magnitude : -magnitude;
}

NodeIds sample_nodes_to_skew(const InjectionContext& context) {
  return context.sample_members(
      1 + context.random.next_below(context.injector.get_members().size() / 2));
}

std::string format_clock_offset(Duration offset) {
  return format_duration(abs(offset)) + (offset > 0s ? " ahead" : " behind");
}

// Skews the side that generates timestamps: `nodes`, or their clients.
Job make_skew_job(FaultInjector& injector, const NodeIds& nodes, Duration offset) {
  if (injector.uses_server_timestamps()) {
    return make_apply_job(injector, fault::clock, ClockOperation{nodes, offset});
  }
  return make_apply_job(injector, fault::clock, ClientClockOperation{nodes, offset});
}

FaultInjection generate_clock_bump(const InjectionContext& context) {
  FaultInjector& injector = context.injector;
  const NodeIds nodes = sample_nodes_to_skew(context);
  const Duration offset = generate_clock_offset(context);
  return {.description = fmt::format("the clock of {} is {}", format_node_list(nodes),
                                     format_clock_offset(offset)),
          .nodes = nodes,
          .inject = make_skew_job(injector, nodes, offset),
          .undo = make_skew_job(injector, nodes, 0s)};
}

// Toggles clocks between true time and `offset`, with at most one change in progress.
class ClockStrobe : public std::enable_shared_from_this<ClockStrobe> {
 public:
  ClockStrobe(FaultInjector& injector, NodeIds nodes, Duration offset, Duration period)
      : injector_(injector), nodes_(std::move(nodes)), offset_(offset), period_(period) {}

  void toggle_offset(const StatusCallback& done) {
    is_changing_ = true;
    is_skewed_ = !is_skewed_;
    make_skew_job(injector_, nodes_, is_skewed_ ? offset_ : 0s)(
        [self = shared_from_this(), done](const Status& status) {
          self->on_offset_changed();
          done(status);
        });
  }

  void stop_strobe(StatusCallback done) {
    on_stopped_ = std::move(done);
    if (!is_changing_) reset_clocks();
  }

 private:
  void on_offset_changed() {
    is_changing_ = false;
    if (on_stopped_) return reset_clocks();
    injector_.schedule_task(period_, [self = shared_from_this()] {
      if (!self->on_stopped_) self->toggle_offset([](const Status&) {});
    });
  }

  void reset_clocks() { make_skew_job(injector_, nodes_, 0s)(on_stopped_); }

  FaultInjector& injector_;
  NodeIds nodes_;
  Duration offset_;
  Duration period_;
  bool is_skewed_ = false;
  bool is_changing_ = false;
  StatusCallback on_stopped_;
};

FaultInjection generate_clock_strobe(const InjectionContext& context) {
  const NodeIds nodes = sample_nodes_to_skew(context);
  const Duration offset = generate_clock_offset(context);
  const std::chrono::milliseconds period(context.random.next_between(100, 1000));
  const auto clock_strobe = std::make_shared<ClockStrobe>(context.injector, nodes, offset, period);
  return {
      .description = fmt::format(
          "the clock of {} toggles between true time and {}, at most every {}",
          format_node_list(nodes), format_clock_offset(offset), format_duration(period)),
      .nodes = nodes,
      .inject = [clock_strobe](const StatusCallback& done) { clock_strobe->toggle_offset(done); },
      .undo = [clock_strobe](StatusCallback done) { clock_strobe->stop_strobe(std::move(done)); }};
}

}  // namespace

Fault make_clock_fault() {
  return {"clock",
          "Skews the clocks that generate timestamps, by 10 ms to 60 s, and resets them",
          Capability::clock,
          {{"bump", "Sets them ahead or behind", generate_clock_bump},
           {"strobe", "Toggles them between true time and an offset", generate_clock_strobe}}};
}

}  // namespace faultline
