#include "nemesis/ring_change.h"

#include <memory>

#include <fmt/core.h>

#include "base/contains.h"
#include "runtime/wait.h"

namespace faultline {
namespace {

constexpr Duration poll_period = 100ms;
constexpr Duration propagation_timeout = 60s;  // for every node to learn of a completed change

// Polls one node until its view of the ring includes one change.
class RingChangeObserver : public std::enable_shared_from_this<RingChangeObserver> {
 public:
  RingChangeObserver(FaultInjector& injector, NodeId node, NodeId moving_node, bool is_join,
                     std::shared_ptr<const Time> deadline, StatusCallback done)
      : injector_(injector),
        node_(node),
        moving_node_(moving_node),
        is_join_(is_join),
        deadline_(std::move(deadline)),
        done_(std::move(done)) {}

  void schedule_poll() {
    injector_.schedule_task(poll_period, [self = shared_from_this()] {
      const Time poll_time = self->injector_.get_loop().get_time();
      self->injector_.get_node_view(self->node_,
                                    [self, poll_time](const std::optional<NodeView>& view) {
                                      self->check_view(view, poll_time);
                                    });
    });
  }

 private:
  void check_view(const std::optional<NodeView>& view, Time poll_time) {
    if (view && contains(view->moving_nodes, moving_node_)) {
      if (!last_seen_moving_) record_observation(action::observed_range_movement, 0s);
      last_seen_moving_ = poll_time;
    } else if (view && view->is_serving && contains(view->ring_nodes, moving_node_) == is_join_) {
      const Time now = injector_.get_loop().get_time();
      record_observation(action::observed_new_ring, last_seen_moving_.value_or(now) - now);
      return done_({});
    }
    if (injector_.get_loop().get_time() < *deadline_) return schedule_poll();
    done_(Status::make_failure(fmt::format("timed out waiting for {} to learn that {} has {}",
                                           format_node_name(node_), format_node_name(moving_node_),
                                           is_join_ ? "joined" : "left")));
  }

  void record_observation(std::string_view name, Duration offset) {
    injector_.record_event({.name = std::string(name),
                            .fault = std::string(fault::membership),
                            .nodes = {node_},
                            .offset = offset});
  }

  FaultInjector& injector_;
  NodeId node_;
  NodeId moving_node_;
  bool is_join_;
  std::optional<Time> last_seen_moving_;
  std::shared_ptr<const Time> deadline_;
  StatusCallback done_;
};

template <class MembershipOperation>
void apply_and_observe(FaultInjector& injector, const MembershipOperation& operation,
                       StatusCallback done) {
  const Layout layout = compute_resulting_layout(injector.get_target().get_layout(), operation);
  NodeIds observers;
  for (std::size_t node = 0; node < layout.size(); ++node) {
    if (!layout[node].tokens.empty()) observers.push_back(node);
  }
  const StatusCallback on_part_done =
      make_countdown_callback(observers.size() + 1, std::move(done));
  const auto deadline = std::make_shared<Time>(Time::max());
  injector.apply_operation(
      operation, fault::membership, [&injector, deadline, on_part_done](const Status& status) {
        *deadline = injector.get_loop().get_time() + (status.is_ok() ? propagation_timeout : 0s);
        on_part_done(status);
      });
  const bool is_join = contains(observers, operation.node);
  for (const NodeId node : observers) {
    std::make_shared<RingChangeObserver>(injector, node, operation.node, is_join, deadline,
                                         on_part_done)
        ->schedule_poll();
  }
}

}  // namespace

void change_ring(FaultInjector& injector, const JoinOperation& operation, StatusCallback done) {
  apply_and_observe(injector, operation, std::move(done));
}

void change_ring(FaultInjector& injector, const LeaveOperation& operation, StatusCallback done) {
  apply_and_observe(injector, operation, std::move(done));
}

}  // namespace faultline
