#include "search/shrink/sequence_generator.h"

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "history/byte_pattern.h"
#include "search/shrink/candidates.h"
#include "search/shrink/reduction.h"
#include "topology/layout.h"
#include "topology/placement.h"

namespace faultline {
namespace {

constexpr int generated_operation_count = 40;

class SequenceGenerator {
 public:
  SequenceGenerator(const TestConfig& test, const Timeline& timeline, Random random)
      : test_(test), random_(random) {
    WorkloadOptions options = test.options;
    options.active_key_count = 1;
    generator_ = test.workload->create_generator(options, random_.fork_generator());
    reach_percent_ = random_.pick_element(std::array{0, 30, 60});
    delay_percent_ = random_.pick_element(std::array{0, 10});
    select_faults(timeline);
  }

  Sequence build_sequence() {
    for (int index = 0; index < generated_operation_count; ++index) {
      while (!faults_.empty() && random_.next_bool(1, 3)) add_next_fault();
      add_operation();
    }
    if (test_.compares_replicas && random_.next_bool(1, 2)) add_replica_reads();
    add_final_reads();
    return std::move(sequence_);
  }

 private:
  // Keeps the run's order, so that each fault is followed by the operation that heals it.
  void select_faults(const Timeline& timeline) {
    const bool keeps_links = random_.next_bool(1, 2);
    const bool keeps_others = random_.next_bool(1, 2);
    for (const TimelineEntry& entry : timeline.entries) {
      if (entry.step.call || entry.step.is_final_repair) continue;
      if (is_link_fault(entry.step) ? keeps_links : keeps_others) faults_.push_back(entry.step);
    }
    faults_ = merge_maintenance_steps(faults_);
    std::vector<internode::MessageKind> kinds = timeline.late_kinds;
    kinds.insert(kinds.end(), test_.workload->messages.begin(), test_.workload->messages.end());
    if (!kinds.empty() && (faults_.empty() || random_.next_bool(1, 2))) {
      const LinkRule rule{.kinds = {random_.pick_element(kinds)}};
      const Sequence drop{{.fault = LinkOperation{{rule}}}, {.fault = HealOperation()}};
      faults_.insert(faults_.end(), drop.begin(), drop.end());
    }
    next_fault_index_ = random_.next_below(faults_.size());
  }

  void add_next_fault() {
    make_deterministic(sequence_.emplace_back(faults_[next_fault_index_]).fault);
    next_fault_index_ = (next_fault_index_ + 1) % faults_.size();
  }

  void add_operation() {
    const Layout& layout = test_.cluster.layout;
    const auto node = static_cast<NodeId>(random_.next_below(layout.size()));
    const WorkerSession session{node, node, layout[node].dc == layout.front().dc};
    PendingOperation call;
    generator_->generate_operation(session, call);
    call.op.node = node;
    call.op.process = node;
    if (!call.op.is_read() && call.op.timestamp == no_value) {
      call.op.timestamp = backdated_timestamp_limit + std::ssize(sequence_);
    }
    SequenceStep& step = sequence_.emplace_back(SequenceStep{call});
    if (random_.next_bool(reach_percent_, 100)) {
      step.reachable_nodes = pick_reachable_nodes(node, layout.size(), random_);
    }
    if (random_.next_bool(delay_percent_, 100)) {
      step.delay = random_.pick_element(std::array{3s, 30s});
    }
    // The generator is told that every write succeeded, and learns nothing from reads.
    call.op.outcome = call.op.is_read() ? Outcome::fail : Outcome::ok;
    generator_->on_operation_completed(session, call);
  }

  void add_replica_reads() {
    const Placement placement(test_.cluster.layout, test_.replication);
    for (Key key = 0; key < generator_->get_key_count(); ++key) {
      const auto replicas = placement.get_replicas(
          compute_murmur3_token(make_partition_key(test_.workload->key_pattern, key)));
      sequence_.push_back(
          {.fault = MaintenanceOperation{AdminOperation::repair, {random_.pick_element(replicas)}},
           .is_final_repair = true});
      for (const NodeId replica : replicas) {
        PendingOperation call{
            {.key = key, .node = replica, .level = ConsistencyLevel::node_local, .is_final = true}};
        generator_->customize_replica_read(call);
        sequence_.push_back({call});
      }
    }
  }

  void add_final_reads() {
    for (int round = 0; round < generator_->get_final_round_count(); ++round) {
      for (Key key = 0; key < generator_->get_key_count(); ++key) {
        PendingOperation call{{.key = key, .level = ConsistencyLevel::all, .is_final = true}};
        generator_->customize_final_read(round, call);
        sequence_.push_back({call});
      }
    }
  }

  const TestConfig& test_;
  Random random_;
  std::unique_ptr<OperationGenerator> generator_;
  int reach_percent_ = 0;
  int delay_percent_ = 0;
  Sequence faults_;
  std::size_t next_fault_index_ = 0;
  Sequence sequence_;
};

}  // namespace

Sequence generate_sequence(const TestConfig& test, const Timeline& timeline, Random random) {
  return SequenceGenerator(test, timeline, random).build_sequence();
}

}  // namespace faultline
