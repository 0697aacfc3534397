#include "matrix/experiment.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/progress.h"
#include "cluster/convergence.h"
#include "cluster/existing/target.h"
#include "history/history_builder.h"
#include "nemesis/injection_factories.h"
#include "runner/cluster_session.h"
#include "runner/schema.h"
#include "runner/test_executor.h"
#include "runtime/wait.h"
#include "topology/layout.h"

namespace faultline {
namespace {

constexpr Duration convergence_timeout = 120s;
// A write and three reads can fall on the two sides of a partition in this many ways.
constexpr std::size_t side_pattern_count = 16;

class MatrixExperiment {
 public:
  MatrixExperiment(const TestConfig& test, const QuorumModel& model,
                   const std::vector<LevelPair>& pairs, Target& target, HistoryRecorder& recorder,
                   Timestamp epoch)
      : test_(test),
        model_(model),
        pairs_(pairs),
        target_(target),
        layout_(target.get_layout()),
        capabilities_(get_target_profile(test.cluster).capabilities),
        random_(~test.cluster.seed),
        fault_injector_(target, recorder, test.keyspace, test.replication, false),
        runner_(test, fault_injector_, recorder, epoch),
        trial_interval_(capabilities_.contains(Capability::virtual_time) ? 1ms : 8ms) {
    for (const NodeId node : fault_injector_.get_members()) {
      if (contains(model.get_client_dcs(), layout_[node].dc)) coordinators_.push_back(node);
    }
  }

  ExperimentResult run_trials(std::size_t trials_per_pair) {
    create_schema(test_, fault_injector_);
    show_progress("warming up");
    run_healthy_trials(
        TrialPhase::warming_up,
        (capabilities_.contains(Capability::virtual_time) ? 100 : 1500) / pairs_.size() + 1);
    show_progress("measuring a healthy cluster");
    run_healthy_trials(TrialPhase::healthy, trials_per_pair);

    const std::size_t round_count =
        std::max<std::size_t>(2, trials_per_pair / 4 / side_pattern_count);
    for (const NodeIds& partition_side : list_partition_sides()) {
      if (check_fault_permitted(Capability::partition, partition_side, "partitions"))
        run_partitioned_trials(partition_side, round_count * side_pattern_count);
    }
    show_progress("reading every key again");
    if (contains(pairs_, ConsistencyLevel::any, &LevelPair::write)) {
      wait_for_callback(target_.get_loop(), [&](StatusCallback done) {
        wait_for_pending_replay(target_, convergence_timeout, std::move(done));
      });
    }
    runner_.run_final_reads();

    for (const OutageScope scope : all_scopes) {
      const NodeIds& down = model_.get_worst_outage(scope).nodes;
      if (!exclude_nodes(coordinators_, down).empty() &&
          check_fault_permitted(Capability::kill, down, "outages"))
        run_outage_trials(scope, down);
    }
    return {.trials = runner_.take_trials(), .notes = notes_};
  }

 private:
  void run_healthy_trials(TrialPhase phase, std::size_t count) {
    const std::vector<Duration> read_delays = get_read_delays(test_);
    std::vector<Trial> trials;
    for (std::size_t index = 0; index < count; ++index) {
      for (std::size_t cell = 0; cell < pairs_.size(); ++cell) {
        Trial trial{pairs_[cell], phase, cell, random_.pick_element(coordinators_),
                    read_delays[index % read_delays.size()]};
        for (int read = 0; read < 3; ++read) add_read(trial, coordinators_);
        trials.push_back(std::move(trial));
      }
    }
    random_.shuffle(trials);
    runner_.run_trials(trials, trial_interval_);
  }

  // Runs trials before and after the failure detector reports the partition. Before, requests time
  // out and may leave partial writes, but they also exhaust a real node's threads. After, requests
  // succeed or fail immediately.
  void run_partitioned_trials(const NodeIds& partition_side, std::size_t count) {
    show_progress(fmt::format("measuring with {} partitioned", format_node_list(partition_side)));
    const NodeIds other_side = exclude_nodes(fault_injector_.get_members(), partition_side);
    const std::vector<LinkRule> rules{{.from = partition_side, .to = other_side},
                                      {.from = other_side, .to = partition_side}};
    wait_or_throw([&](StatusCallback done) {
      fault_injector_.apply_operation(LinkOperation{rules}, fault::partition, std::move(done));
    });
    runner_.run_trials(make_partitioned_trials(partition_side, count), trial_interval_);
    wait_or_throw([&](StatusCallback done) {
      wait_for_gossip_convergence(target_, rules, convergence_timeout, std::move(done));
    });
    runner_.run_trials(make_partitioned_trials(partition_side, side_pattern_count),
                       trial_interval_);
    wait_or_throw([&](StatusCallback done) {
      fault_injector_.apply_operation(HealOperation(), fault::partition, std::move(done));
    });
    wait_or_throw(
        [&](StatusCallback done) { fault_injector_.wait_for_convergence(std::move(done)); });
  }

  // Each bit of a trial's index selects the side of one operation, so every pattern is covered.
  std::vector<Trial> make_partitioned_trials(const NodeIds& partition_side, std::size_t count) {
    const std::array partition_sides{partition_side, exclude_nodes(coordinators_, partition_side)};
    std::vector<Trial> trials;
    for (std::size_t index = 0; index < count; ++index) {
      for (std::size_t cell = 0; cell < pairs_.size(); ++cell) {
        Trial trial{pairs_[cell], TrialPhase::partitioned, cell,
                    random_.pick_element(partition_sides.at(index & 1))};
        for (int read = 1; read <= 3; ++read)
          add_read(trial, partition_sides.at(index >> read & 1));
        trials.push_back(std::move(trial));
      }
    }
    return trials;
  }

  // A driver spreads a session over the nodes of its datacenter. Another client sends the second
  // read, so that stale reads are detected as well as missed own writes.
  void add_read(Trial& trial, const NodeIds& nodes) {
    const NodeId node = random_.pick_element(nodes);
    const bool is_same_dc = layout_[node].dc == layout_[trial.writer].dc;
    trial.reads.push_back({node, is_same_dc
                                     ? trial.reads.size() != 1
                                     : random_.next_bool(test_.load.roams_per_million, 1'000'000)});
  }

  // Returns one side of each partition: one node; a minority of each datacenter; and, with several
  // datacenters, a majority of the first and all of the first.
  std::vector<NodeIds> list_partition_sides() const {
    const auto get_first_nodes = [&](const std::string& dc, auto get_count) {
      NodeIds nodes = list_nodes_in_dc(layout_, dc);
      nodes.resize(get_count(nodes.size()));
      return nodes;
    };
    const std::vector<std::string>& dcs = model_.get_client_dcs();
    NodeIds minority_of_each_dc;
    for (const std::string& dc : dcs) {
      for (const NodeId node : get_first_nodes(dc, [](auto size) { return size / 2; }))
        minority_of_each_dc.push_back(node);
    }
    std::vector<NodeIds> sides{{coordinators_.front()}, minority_of_each_dc};
    if (dcs.size() > 1) {
      sides.push_back(get_first_nodes(dcs[0], [](auto size) { return compute_majority(size); }));
      sides.push_back(list_nodes_in_dc(layout_, dcs[0]));
    }
    std::erase_if(sides, [&](const NodeIds& partition_side) {
      return partition_side.empty() || partition_side.size() == coordinators_.size();
    });
    std::ranges::sort(sides);
    sides.erase(std::ranges::unique(sides).begin(), sides.end());
    return sides;
  }

  // As in the model, a local level is measured in the affected datacenter while it has a live node.
  void run_outage_trials(OutageScope scope, const NodeIds& down) {
    show_progress(fmt::format("measuring with a {} down", get_name(scope)));
    const NodeIds live_nodes = exclude_nodes(coordinators_, down);
    NodeIds same_dc_nodes = live_nodes;
    std::erase_if(same_dc_nodes,
                  [&](NodeId node) { return layout_[node].dc != layout_[down.front()].dc; });
    if (scope != OutageScope::dc && same_dc_nodes.empty() && contains(coordinators_, down.front()))
      return;

    std::vector<Trial> trials;
    for (std::size_t index = 0; index < 12 * std::max<std::size_t>(pairs_.size(), 10); ++index) {
      const NodeId node = random_.pick_element(same_dc_nodes.empty() ? live_nodes : same_dc_nodes);
      trials.push_back({pairs_[index % pairs_.size()],
                        TrialPhase::outage,
                        static_cast<std::size_t>(scope),
                        node,
                        0s,
                        {{node}}});
    }
    wait_or_throw([&](StatusCallback done) {
      fault_injector_.apply_operation(ProcessOperation{ProcessAction::kill, down}, fault::outage,
                                      std::move(done));
    });
    wait_or_throw([&](StatusCallback done) {
      wait_for_gossip_convergence(target_, {}, convergence_timeout, std::move(done));
    });
    runner_.run_trials(trials, trial_interval_);
    wait_or_throw(
        [&](StatusCallback done) { fault_injector_.restart_stopped_nodes(std::move(done)); });
  }

  bool check_fault_permitted(Capability capability, const NodeIds& nodes,
                             std::string_view fault_name) {
    if (capabilities_.contains(capability) && target_.is_fault_permitted(capability, nodes))
      return true;
    const std::string note =
        fmt::format("The target does not allow some {}, so they were not measured.", fault_name);
    if (!contains(notes_, note)) notes_.push_back(note);
    return false;
  }

  void wait_or_throw(const std::function<void(StatusCallback)>& step) {
    const Status status = wait_for_callback(target_.get_loop(), step);
    if (!status.is_ok()) throw HarnessError(status.get_message());
  }

  const TestConfig& test_;
  const QuorumModel& model_;
  const std::vector<LevelPair>& pairs_;
  Target& target_;
  const Layout& layout_;
  std::set<Capability> capabilities_;
  Random random_;
  FaultInjector fault_injector_;
  TrialRunner runner_;
  Duration trial_interval_;  // between the starts of trials
  NodeIds coordinators_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<Duration> get_read_delays(const TestConfig& test) {
  if (list_datacenters(test.cluster.layout).size() == 1 || test.cluster.wan_rtt < 20ms) {
    return {0ms, 250us, 500us, 1ms, 2ms, 5ms, 10ms, 50ms};
  }
  const Duration one_way = test.cluster.wan_rtt / 2;
  return {0ms, 1ms, 2ms, one_way / 2, one_way * 4 / 5, one_way, one_way * 6 / 5, one_way * 2};
}

ExperimentResult run_experiment(const TestConfig& test, const QuorumModel& model,
                                const std::vector<LevelPair>& pairs, std::size_t trials_per_pair,
                                const std::filesystem::path& log_directory) {
  TestConfig history_config = test;
  history_config.load.concurrency = UINT32_MAX;  // each process is a separate client
  HistoryBuilder history;
  ClusterSession session(test.cluster);
  const Timestamp epoch = open_history(history_config, session.get_loop(), history);
  session.start_cluster(log_directory);
  ExperimentResult result =
      MatrixExperiment(test, model, pairs, session.get_target(), history, epoch)
          .run_trials(trials_per_pair);
  result.history = history.take_history();
  if (const Status status = session.close_session(); !status.is_ok()) {
    // Also printed now, in case the checks that follow throw.
    print_to_stderr(status.get_message());
    result.cleanup_error = status.get_message();
  }
  return result;
}

}  // namespace faultline
