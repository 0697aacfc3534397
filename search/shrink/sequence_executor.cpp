#include "search/shrink/sequence_executor.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "base/contains.h"
#include "history/history_builder.h"
#include "nemesis/ring_change.h"
#include "runner/cluster_session.h"
#include "runner/run.h"
#include "runner/test_phases.h"
#include "runtime/wait.h"
#include "scenario_engine/execution/response_matcher.h"
#include "scenario_engine/execution/script_interpreter.h"
#include "search/shrink/fault_adapter.h"
#include "topology/layout.h"
#include "workloads/table_options.h"

namespace faultline {
namespace {

using scenario::Step;
using scenario::StepType;

constexpr const char* replay_keyspace = "scenario";
// Enough for real nodes to deliver their hints and replay their batches.
constexpr Duration drain_time = 60s;

// A scenario step that has been started.
struct ExecutedStep {
  Step step;
  std::optional<PendingOperation> call;
  std::size_t group = 0;  // steps of one group run in parallel
  Duration offset = 0s;   // from the start of the group
  bool has_failed = false;
};

Step make_sleep_step(Duration duration) { return {.type = StepType::sleep, .duration = duration}; }

scenario::Script make_empty_script(const TestConfig& test, const ReplaySettings& settings) {
  scenario::Script script{.topology = format_topology_spec(*test.effective_options.topology),
                          .rf = format_replication_factors(*test.effective_options.rf),
                          .settings = settings.node_settings};
  if (test.specified_options.wan_rtt) script.wan_rtt = test.cluster.wan_rtt;
  return script;
}

// Returns one scenario step for each group. A fault that failed is left out.
std::vector<Step> assemble_steps(const std::deque<ExecutedStep>& executed_steps) {
  std::vector<Step> steps;
  std::optional<std::size_t> group;
  for (const ExecutedStep& executed : executed_steps) {
    if (executed.has_failed) continue;
    if (executed.group != group) steps.push_back({.type = StepType::parallel});
    group = executed.group;
    const Step delayed{.type = StepType::steps,
                       .steps = {make_sleep_step(executed.offset), executed.step}};
    steps.back().steps.push_back(executed.offset > 0s ? delayed : executed.step);
  }
  for (Step& step : steps) {
    if (step.steps.size() == 1) step = Step(step.steps.front());
  }
  return steps;
}

// Runs the steps with the same pauses as the scenario interpreter, so that the script repeats them.
class SequenceExecutor {
 public:
  SequenceExecutor(const TestConfig& test, const StatementFormatter& formatter,
                   const ReplaySettings& settings, RecordedOrder order, std::uint64_t seed)
      : test_(test),
        formatter_(formatter),
        order_(order),
        script_(make_empty_script(test, settings)),
        session_(scenario::make_cluster_config(script_, {.seed = seed, .bug = test.cluster.bug})) {
    test_.cluster.settings = session_.get_config().settings;
    test_.cluster.layout = session_.get_target().get_layout();
    test_.table_options = settings.table_options;
    test_.server_timestamps = false;
    open_history(test_, loop_, history_);
    session_.start_cluster();
    Result unused;
    scenario::run_script_on_target(injector_, script_, replay_keyspace, unused);
    for (const std::string& text :
         formatter.get_table().get_schema(format_table_options(settings.table_options))) {
      run_required_step({.statement = {.text = text}});
    }
  }

  void execute_steps(std::span<const SequenceStep> steps) {
    while (!steps.empty()) {
      const auto next_group =
          std::ranges::find(steps.subspan(1), false, &SequenceStep::is_concurrent);
      execute_group({steps.begin(), next_group});
      steps = {next_group, steps.end()};
    }
  }

  ReplayResult check_history() {
    Result result = check_workload_history(history_.take_history());
    if (result.verdict != Verdict::invalid) return {std::move(result)};
    const Anomaly& anomaly = result.anomalies.front();
    const Witness& witness = anomaly.witnesses.front();
    for (ExecutedStep& executed : executed_steps_) {
      if (!executed.call || !contains(witness.ops, executed.call->op.index)) continue;
      const Index index = executed.call->op.index;
      executed.step.note = fmt::format("op {}", index);
      if (index == std::ranges::max(witness.ops)) executed.step.note += ". " + witness.text;
    }
    script_.title = fmt::format("{} in the {} workload", anomaly.name, test_.workload->name);
    script_.steps = assemble_steps(executed_steps_);
    return {std::move(result), std::move(script_)};
  }

 private:
  void execute_group(std::span<const SequenceStep> steps) {
    if (is_after_recovery(steps.front())) recover_cluster(steps.front());
    if (steps.front().delay > 0s) run_required_step(make_sleep_step(steps.front().delay));
    ++group_;
    is_parallel_ = steps.size() > 1;
    const std::size_t first_index = executed_steps_.size();
    wait_for_callback(loop_, [&](StatusCallback done) {
      const StatusCallback on_step_done = make_countdown_callback(steps.size(), std::move(done));
      Duration offset = -steps.front().delay;
      for (const SequenceStep& step : steps) {
        offset += step.delay;
        loop_.schedule_task(offset, [=, this, &step] { start_step(step, offset, on_step_done); });
      }
    });
    if (!is_parallel_) return;
    for (std::size_t index = first_index; index < executed_steps_.size(); ++index) {
      std::optional<PendingOperation>& call = executed_steps_[index].call;
      if (call && order_ == RecordedOrder::guaranteed) record_completion(*call, loop_.get_time());
    }
    sleep_for(loop_, scenario::inter_statement_delay);
  }

  // Calls `done` with success, whatever the outcome of the step.
  void start_step(const SequenceStep& step, Duration offset, const StatusCallback& done) {
    if (step.call) {
      const std::optional<NodeId> node = adapter_.translate_node(step.call->op.node);
      if (node && contains(injector_.get_running_nodes(), *node)) {
        ExecutedStep& executed = executed_steps_.emplace_back(
            ExecutedStep{.call = step.call, .group = group_, .offset = offset});
        executed.call->op.node = *node;
        start_operation(executed, step.reachable_nodes, done);
        return;
      }
    } else if (const auto fault = adapter_.adapt_operation(step.fault)) {
      ExecutedStep& executed = executed_steps_.emplace_back(
          ExecutedStep{scenario::make_fault_step(*fault), std::nullopt, group_, offset});
      start_fault(executed.step, [&executed, done](const Status& status) {
        executed.has_failed = !status.is_ok();
        done({});
      });
      return;
    }
    done({});
  }

  // Ring changes are observed as in a run, since the checker allows anomalies until they are known.
  void start_fault(const Step& step, const StatusCallback& done) {
    const StatusCallback wait_for_gossip = [this, done](const Status& status) {
      if (status.is_ok()) {
        executor_.execute_step({.type = StepType::settle}, done);
      } else {
        done(status);
      }
    };
    if (const auto* join = scenario::find_operation<JoinOperation>(step)) {
      change_ring(injector_, *join, wait_for_gossip);
    } else if (const auto* leave = scenario::find_operation<LeaveOperation>(step)) {
      change_ring(injector_, *leave, done);
    } else {
      executor_.execute_step(step, done);
    }
  }

  scenario::Statement make_statement(const PendingOperation& call,
                                     const std::optional<NodeIds>& reachable_nodes) const {
    // A final read may select a ballot's write time, which a scenario cannot predict.
    PendingOperation repeatable = call;
    repeatable.op.is_final = false;
    const Operation& op = call.op;
    scenario::Statement statement{
        .text = formatter_.format_statement(repeatable),
        .coordinator = op.node,
        .consistency_level = op.level,
        .serial_level = is_serial(op.serial) ? op.serial : ConsistencyLevel::serial,
        .page_size = formatter_.get_statement(call).page_size};
    if (reachable_nodes) statement.reachable_nodes = adapter_.translate_nodes(*reachable_nodes);
    if (op.timestamp != no_value) statement.timestamp = op.timestamp;
    return statement;
  }

  void start_operation(ExecutedStep& executed, const std::optional<NodeIds>& reachable_nodes,
                       const StatusCallback& done) {
    PendingOperation& call = *executed.call;
    const WorkloadStatement& statement = formatter_.get_statement(call);
    if (!statement.accepts_timestamp()) call.op.timestamp = no_value;
    executed.step.statement = make_statement(call, reachable_nodes);
    record_invocation(call);

    const Duration pause = is_parallel_ && !reachable_nodes ? 0s : scenario::inter_statement_delay;
    executor_.execute_statement(
        executed.step.statement, {.in_parallel = is_parallel_, .delay_after_response = pause},
        [=, this, &executed, &call, &statement](const Status&, const cql::Response& response) {
          executed.step.statement.alternatives = {scenario::make_expectation(response)};
          if (response.error) {
            call.op.outcome = cql::classify_error(*response.error, statement.kind);
            call.error = cql::get_name(response.error->code);
          } else {
            call.op.outcome = Outcome::ok;
            formatter_.get_table().decode_response(response, call);
          }
          if (!is_parallel_ || order_ == RecordedOrder::observed) {
            record_completion(call, loop_.get_time() - pause);
          }
          done({});
        });
  }

  // The client keeps its identity from the run, which session guarantees depend on. As in a run, it
  // gets a new process number while an earlier operation may still take effect.
  void record_invocation(PendingOperation& call) {
    call.op.process %= test_.load.concurrency;
    while (busy_processes_.contains(call.op.process)) call.op.process += test_.load.concurrency;
    busy_processes_.insert(call.op.process);
    call.op.invocation_time = loop_.get_time();
    history_.record_invocation(call);
  }

  void record_completion(PendingOperation& call, Time time) {
    call.op.completion_time = time;
    history_.record_completion(call);
    if (call.op.outcome != Outcome::info) busy_processes_.erase(call.op.process);
  }

  void append_step(Step step) {
    ++group_;
    executed_steps_.push_back({.step = std::move(step), .group = group_});
  }

  void run_required_step(const Step& step) {
    append_step(step);
    Result result;
    scenario::run_steps(executor_, {step}, result);
    if (result.verdict != Verdict::valid) throw HarnessError(result.get_steps().front().outcome);
  }

  // Does what a run does between its workload and `step`, which checkers rely on.
  void recover_cluster(const SequenceStep& step) {
    const bool is_first = !std::exchange(is_recovered_, true);
    if (is_first) heal_faults();
    test_.compares_replicas = step.is_final_repair;
    // A workload that needs a drain also needs one after the read repairs of each final read.
    const bool repeats_drain = test_.workload->needs_drain && !is_comparing_replicas_;
    if ((is_first && is_drain_required(test_)) || repeats_drain) {
      Step sleep = make_sleep_step(drain_time);
      sleep.note = "for hints and batches";
      run_required_step(sleep);
      const Status status = drain_hints(test_, injector_);
      if (!status.is_ok()) throw HarnessError(status.get_message());
    }
    if (step.is_final_repair && !is_comparing_replicas_) {
      is_comparing_replicas_ = true;
      injector_.record_event({.name = std::string(action::compare_replicas)});
    }
  }

  void heal_faults() {
    const std::size_t first_index = injector_.get_applied_operations().size();
    const Status status =
        wait_for_callback(loop_, [&](StatusCallback done) { injector_.heal_all(std::move(done)); });
    if (!status.is_ok()) throw HarnessError(status.get_message());
    for (const AppliedOperation& applied :
         std::span(injector_.get_applied_operations()).subspan(first_index)) {
      append_step(scenario::make_fault_step(applied.operation));
    }
    // Unlike `heal` and `start`, `resume` does not wait for gossip.
    if (scenario::is_process_step(executed_steps_.back().step, ProcessAction::resume)) {
      append_step({.type = StepType::settle});
    }
  }

  TestConfig test_;
  const StatementFormatter& formatter_;
  RecordedOrder order_;
  scenario::Script script_;
  HistoryBuilder history_;
  std::deque<ExecutedStep> executed_steps_;  // pending callbacks refer to the elements
  ClusterSession session_;
  FaultInjectorScope injector_scope_{session_, history_, replay_keyspace, test_.replication, false};
  EventLoop& loop_ = session_.get_loop();
  FaultInjector& injector_ = session_.get_fault_injector();
  scenario::StepExecutor executor_{injector_, replay_keyspace};
  FaultAdapter adapter_{injector_};
  std::set<std::uint32_t> busy_processes_;
  std::size_t group_ = 0;
  bool is_parallel_ = false;
  bool is_recovered_ = false;
  bool is_comparing_replicas_ = false;
};

}  // namespace

ReplayResult execute_sequence(const TestConfig& test, const StatementFormatter& formatter,
                              const ReplaySettings& settings, const Sequence& sequence,
                              RecordedOrder order, std::uint64_t seed) {
  const Sequence normalized = normalize_sequence(sequence);
  SequenceExecutor executor(test, formatter, settings, order, seed);
  executor.execute_steps(normalized);
  return executor.check_history();
}

}  // namespace faultline
