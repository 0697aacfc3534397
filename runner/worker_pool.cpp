#include "runner/worker_pool.h"

#include <algorithm>
#include <cmath>

#include "runner/database.h"

namespace faultline {
namespace {

// Delay after an error, so that a worker does not busy-loop.
constexpr Duration error_backoff = 20ms;
// Delay between connection attempts to a node that a fault has stopped.
constexpr Duration reconnect_interval = 500ms;
constexpr Duration final_read_backoff = 500ms;
// Final reads are abandoned when none has succeeded for this long.
constexpr Duration final_read_timeout = 60s;

// Orders `members` round-robin by datacenter, so that even a few workers cover every datacenter.
NodeIds interleave_by_datacenter(const Layout& layout, const NodeIds& members) {
  NodeIds nodes = members;
  std::ranges::stable_sort(nodes, {}, [&](NodeId node) {
    return std::ranges::count_if(
        members, [&](NodeId other) { return other < node && layout[other].dc == layout[node].dc; });
  });
  return nodes;
}

}  // namespace

WorkerPool::WorkerPool(const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder,
                       Timestamp epoch, Random random)
    : config_(config),
      injector_(injector),
      random_(random),
      generator_(config.workload->create_generator(config.options, random_.fork_generator())),
      workers_(config.load.concurrency),
      client_(config.get_database().make_workload_client(
          config, injector, recorder, epoch,
          [this](const PendingOperation& pending) { on_operation_completed(pending); })) {
  for (std::uint32_t index = 0; index < workers_.size(); ++index) {
    workers_[index].session.index = workers_[index].process = index;
  }
}

WorkerPool::~WorkerPool() { stop_workers(); }

void WorkerPool::start_workers() {
  phase_ = WorkerPoolPhase::workload;
  for (Worker& worker : workers_) schedule_next_operation(worker, 0s);
}

void WorkerPool::stop_workers() {
  phase_ = WorkerPoolPhase::stopped;
  for (Worker& worker : workers_) {
    if (worker.timer == 0) continue;
    injector_.get_loop().cancel_timer(std::exchange(worker.timer, 0));
    --busy_count_;
  }
}

void WorkerPool::start_replica_reads(std::function<NodeIds(Key)> get_replicas) {
  get_replicas_ = std::move(get_replicas);
  start_read_phase(WorkerPoolPhase::replica_reads);
}

void WorkerPool::start_final_reads(int round) {
  final_round_ = round;
  start_read_phase(WorkerPoolPhase::final_reads);
}

void WorkerPool::start_read_phase(WorkerPoolPhase phase) {
  phase_ = phase;
  next_final_key_ = 0;
  pending_final_reads_.clear();
  last_final_success_ = injector_.get_loop().get_time();
  for (Worker& worker : workers_) schedule_next_operation(worker, 0s);
}

// Called at the start, and whenever a node has joined or left the ring.
void WorkerPool::assign_nodes() {
  ring_change_count_ = injector_.get_ring_change_count();
  const NodeIds nodes =
      interleave_by_datacenter(injector_.get_target().get_layout(), injector_.get_members());
  for (Worker& worker : workers_) assign_node(worker, nodes[worker.session.index % nodes.size()]);
}

void WorkerPool::assign_node(Worker& worker, NodeId node) const {
  const Layout& layout = injector_.get_target().get_layout();
  worker.session.node = node;
  worker.session.is_in_first_dc = layout[node].dc == layout.front().dc;
}

void WorkerPool::switch_datacenter(Worker& worker) {
  const Layout& layout = injector_.get_target().get_layout();
  NodeIds remote_nodes = injector_.get_members();
  std::erase_if(remote_nodes,
                [&](NodeId node) { return layout[node].dc == layout[worker.session.node].dc; });
  if (!remote_nodes.empty()) assign_node(worker, random_.pick_element(remote_nodes));
}

// Half of the gaps are under 1 ms, because races need closely spaced operations at any rate.
Time WorkerPool::reserve_send_time() {
  const Duration mean_gap(std::llround(1e9 / config_.load.rate));
  const Duration short_gap = std::min<Duration>(mean_gap, 1ms);
  const Duration gap =
      random_.next_between(0s, random_.next_bool(1, 2) ? short_gap : 4 * mean_gap - short_gap);
  // Send times that were missed because all workers were busy are made up only for the last 5 ms.
  last_send_time_ = std::max(last_send_time_, injector_.get_loop().get_time() - 5ms) + gap;
  return last_send_time_;
}

void WorkerPool::schedule_next_operation(Worker& worker, Duration min_delay) {
  Duration delay = min_delay;
  if (phase_ == WorkerPoolPhase::workload && config_.load.rate > 0) {
    delay = std::max(delay, reserve_send_time() - injector_.get_loop().get_time());
  }
  send_after_delay(worker, delay);
}

// A worker that cannot connect reserves no send times, so the others sustain the full rate.
void WorkerPool::schedule_reconnect(Worker& worker) {
  // An unplanned outage in an existing cluster counts against its success rate, so the worker must
  // keep sending its full fraction of the requests.
  const bool is_unplanned =
      config_.cluster.existing && injector_.get_target().is_running(worker.session.node);
  Duration delay = is_unplanned ? error_backoff : reconnect_interval;
  if (config_.load.rate > 0) {
    const Duration mean_gap(std::llround(1e9 * config_.load.concurrency / config_.load.rate));
    delay = std::max(delay, mean_gap);
  }
  if (phase_ == WorkerPoolPhase::workload) send_after_delay(worker, delay);
}

void WorkerPool::send_after_delay(Worker& worker, Duration delay) {
  if (delay <= 0s) {
    send_next_operation(worker);
    return;
  }
  ++busy_count_;
  worker.timer = injector_.get_loop().schedule_task(delay, [this, &worker] {
    worker.timer = 0;
    --busy_count_;
    send_next_operation(worker);
  });
}

void WorkerPool::send_next_operation(Worker& worker) {
  PendingOperation& pending = worker.pending;
  pending.op = {};
  pending.arguments.clear();
  pending.results.clear();
  pending.error = {};
  if (ring_change_count_ != injector_.get_ring_change_count()) assign_nodes();
  if (phase_ == WorkerPoolPhase::workload) {
    const std::uint32_t roams_per_million = config_.load.roams_per_million;
    if (roams_per_million > 0 && random_.next_bool(roams_per_million, 1'000'000))
      switch_datacenter(worker);
    generator_->generate_operation(worker.session, pending);
    ++invocation_count_;
    if (invocation_count_ == config_.load.operation_limit) stop_workers();
  } else if (phase_ == WorkerPoolPhase::stopped || !choose_final_read(worker)) {
    return;
  }
  pending.op.process = worker.process;
  pending.op.node = worker.session.node;
  ++busy_count_;
  client_->send_operation(pending);
}

bool WorkerPool::choose_final_read(Worker& worker) {
  if (injector_.get_loop().get_time() - last_final_success_ > final_read_timeout) return false;
  while (pending_final_reads_.empty() && next_final_key_ < generator_->get_key_count()) {
    enqueue_final_reads(next_final_key_++);
  }
  if (pending_final_reads_.empty()) return false;
  const FinalRead read = pending_final_reads_.back();
  pending_final_reads_.pop_back();
  PendingOperation& pending = worker.pending;
  pending.op = {.key = read.key, .level = ConsistencyLevel::all, .is_final = true};
  if (phase_ == WorkerPoolPhase::replica_reads) {
    assign_node(worker, read.replica);
    pending.op.level = ConsistencyLevel::node_local;
    generator_->customize_replica_read(pending);
  } else {
    generator_->customize_final_read(final_round_, pending);
  }
  return true;
}

void WorkerPool::enqueue_final_reads(Key key) {
  if (phase_ == WorkerPoolPhase::final_reads) {
    pending_final_reads_.push_back({key});
    return;
  }
  for (const NodeId replica : get_replicas_(key)) {
    pending_final_reads_.push_back({key, replica});
  }
}

void WorkerPool::on_operation_completed(const PendingOperation& pending) {
  --busy_count_;
  const Operation& op = pending.op;
  Worker& worker = workers_[op.process % workers_.size()];
  if (op.outcome == Outcome::info) worker.process += workers_.size();
  if (!op.is_final) {
    if (op.is_ok() && !op.is_read()) injector_.on_write_acknowledged();
    generator_->on_operation_completed(worker.session, pending);
    if (pending.error == cql::get_name(cql::ErrorCode::not_sent)) {
      schedule_reconnect(worker);
      return;
    }
    const bool has_response = pending.error.empty() || pending.error == not_applied;
    schedule_next_operation(worker, has_response ? 0s : error_backoff);
    return;
  }
  if (op.is_ok()) {
    last_final_success_ = op.completion_time;
  } else {
    pending_final_reads_.push_back({op.key, op.node});
    assign_node(worker, random_.pick_element(injector_.get_members()));
  }
  schedule_next_operation(worker, op.is_ok() ? 0s : final_read_backoff);
}

}  // namespace faultline
