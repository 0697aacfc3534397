#include "scenario_engine/execution/script_interpreter.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/default_settings.h"
#include "runner/cluster_session.h"
#include "runtime/wait.h"
#include "scenario_engine/execution/response_matcher.h"
#include "scenario_engine/script/cql_text.h"
#include "scenario_engine/script/reader.h"
#include "scenario_engine/script/verbs.h"
#include "scenario_engine/script/writer.h"
#include "server/types/unsupported.h"
#include "topology/layout.h"

namespace faultline::scenario {
namespace {

using StepStatus = StepResult::StepStatus;

// The outcomes of a group's conditional statements.
struct ConditionalCounts {
  std::int64_t applied = 0;
  std::int64_t indeterminate = 0;

  bool satisfies_bounds(const AppliedCount& expected) const {
    const std::int64_t possible = applied + (expected.counts_indeterminate ? indeterminate : 0);
    return possible >= expected.min && applied <= expected.max.value_or(applied);
  }
  std::string format_counts() const {
    if (indeterminate == 0) return fmt::format("applied = {}", applied);
    return fmt::format("applied = {}, and {} of unknown outcome", applied, indeterminate);
  }
};

// The state that a step inherits from its enclosing groups.
struct StepContext {
  std::int64_t iteration = 1;
  bool in_parallel = false;
  bool skips_statement_delay = false;  // no `inter_statement_delay`
  std::vector<std::shared_ptr<ConditionalCounts>>
      conditional_counts;  // one for each enclosing group
};

// Each `run_*` method calls `done` with a failure if its step's outcome is not the expected one.
class ScriptInterpreter {
 public:
  ScriptInterpreter(StepExecutor& executor, const std::vector<Step>& steps, Result& result,
                    StepObserver observer)
      : executor_(executor),
        loop_(executor.get_target().get_loop()),
        result_(result),
        observer_(std::move(observer)) {
    register_steps(steps, 0);
  }

  void run_sequence(const std::vector<Step>& steps, std::size_t next_index,
                    const StepContext& context, const StatusCallback& done) {
    if (next_index == steps.size()) return done({});
    run_step(steps[next_index], context, [=, this, &steps](const Status& status) {
      if (status.is_ok()) {
        run_sequence(steps, next_index + 1, context, done);
      } else {
        done(status);
      }
    });
  }

 private:
  void register_steps(const std::vector<Step>& steps, int depth) {
    for (const Step& step : steps) {
      result_indexes_[&step] = steps_.size();
      steps_.push_back(describe_step(step));
      steps_.back().depth = depth;
      register_steps(step.steps, depth + 1);
    }
  }

  StepResult& get_step_result(const Step& step) { return steps_[result_indexes_.at(&step)]; }

  void run_step(const Step& step, const StepContext& context, const StatusCallback& done) {
    get_step_result(step).start_time = loop_.get_time();
    const bool starts_skipping_delay = !context.skips_statement_delay &&
                                       (step.repeat_count > 1 || step.type == StepType::parallel);
    StepContext inner = context;
    inner.skips_statement_delay |= starts_skipping_delay;
    run_iterations(step, 1, inner, [=, this, &step](const Status& status) {
      get_step_result(step).end_time = loop_.get_time();
      get_step_result(step).state = status.is_ok() ? StepStatus::passed : StepStatus::failed;
      loop_.schedule_task(starts_skipping_delay ? inter_statement_delay : 0s,
                          [=] { done(status); });
    });
  }

  void run_iterations(const Step& step, std::int64_t iteration, StepContext context,
                      const StatusCallback& done) {
    if (step.repeat_count > 1) context.iteration = iteration;
    run_with_retries(step, loop_.get_time(), context, [=, this, &step](const Status& status) {
      if (status.is_ok() && iteration < step.repeat_count)
        return run_iterations(step, iteration + 1, context, done);
      if (!status.is_ok() && step.repeat_count > 1)
        get_step_result(step).outcome += fmt::format(", in iteration {}", iteration);
      done(status);
    });
  }

  void run_with_retries(const Step& step, Time start_time, const StepContext& context,
                        const StatusCallback& done) {
    run_attempt(step, context, [=, this, &step](const Status& status) {
      const Duration elapsed = loop_.get_time() - start_time;
      if (status.is_ok() || elapsed >= step.retry_timeout) return done(status);
      const Duration retry_delay =
          std::min(std::max(inter_statement_delay, elapsed / 10), step.retry_timeout - elapsed);
      run_sleep(retry_delay, context, [=, this, &step](const Status&) {
        run_with_retries(step, start_time, context, done);
      });
    });
  }

  void run_sleep(Duration duration, const StepContext& context, const StatusCallback& done) {
    if (context.in_parallel) {
      loop_.schedule_task(duration, [done] { done({}); });
    } else {
      executor_.get_target().wait_idle(duration, done);
    }
  }

  void run_attempt(const Step& step, const StepContext& context, const StatusCallback& done) {
    ++get_step_result(step).execution_count;
    if (observer_) observer_(get_step_result(step));
    if (step.type == StepType::cql) return run_statement(step, context, done);
    if (step.type == StepType::steps || step.type == StepType::parallel)
      return run_group(step, context, done);
    const StatusCallback record_outcome = [=, this, &step](const Status& status) {
      get_step_result(step).outcome =
          status.is_ok() ? "success" : "failure: " + status.get_message();
      if (status.is_ok() && is_injection(step)) ++result_.faults[std::string(get_verb(step).name)];
      done(status.is_ok() != step.expects_failure ? Status() : Status::make_failure(""));
    };
    if (step.type == StepType::sleep) {
      run_sleep(step.duration, context, record_outcome);
    } else {
      executor_.execute_step(step, record_outcome);
    }
  }

  // Whether `step` injects a fault, as opposed to ending one.
  static bool is_injection(const Step& step) {
    return step.type == StepType::fault && find_operation<HealOperation>(step) == nullptr &&
           !is_process_step(step, ProcessAction::start) &&
           !is_process_step(step, ProcessAction::resume);
  }

  void run_group(const Step& step, StepContext context, const StatusCallback& done) {
    for (const Step* inner : flatten_steps(step.steps))
      get_step_result(*inner).state = StepStatus::not_reached;
    const auto counts =
        context.conditional_counts.emplace_back(std::make_shared<ConditionalCounts>());
    const StatusCallback record_outcome = [=, this, &step](const Status& status) {
      if (!status.is_ok()) {
        get_step_result(step).outcome = "a nested step failed";
      } else {
        get_step_result(step).outcome = step.applied ? counts->format_counts() : "success";
      }
      done(!step.applied || counts->satisfies_bounds(*step.applied) ? status
                                                                    : Status::make_failure(""));
    };
    if (step.type == StepType::steps) return run_sequence(step.steps, 0, context, record_outcome);
    context.in_parallel = true;
    const StatusCallback on_branch_done =
        make_countdown_callback(step.steps.size(), record_outcome);
    for (const Step& branch : step.steps) run_step(branch, context, on_branch_done);
  }

  void run_statement(const Step& step, const StepContext& context, const StatusCallback& done) {
    const StepExecutor::StatementOptions options{
        context.iteration, context.in_parallel,
        context.skips_statement_delay && !step.statement.reachable_nodes ? 0s
                                                                         : inter_statement_delay};
    executor_.execute_statement(
        step.statement, options,
        [=, this, &step](const Status& status, const cql::Response& response) {
          if (status.is_ok()) return done(check_response(step, context, response));
          get_step_result(step).outcome = "failure: " + status.get_message();
          done(status);
        });
  }

  Status check_response(const Step& step, const StepContext& context,
                        const cql::Response& response) {
    const Expectation actual = make_expectation(response);
    const bool is_indeterminate =
        response.error && is_conditional_statement(step.statement.text) &&
        classify_error(*response.error, cql::StatementKind::conditional) == Outcome::info;
    for (const auto& counts : context.conditional_counts) {
      if (actual.applied == true) ++counts->applied;
      if (is_indeterminate) ++counts->indeterminate;
    }
    // The statement is not parsed, so assume the kind for which most errors are indeterminate.
    const Outcome outcome =
        response.error ? classify_error(*response.error, cql::StatementKind::unlogged_batch)
                       : Outcome::ok;
    if (outcome == Outcome::ok) {
      ++result_.ops.ok;
    } else if (outcome == Outcome::fail) {
      ++result_.ops.fail;
    } else {
      ++result_.ops.info;
    }

    std::string& text = get_step_result(step).outcome = to_text(actual);
    if (response.error) text += " (" + response.error->message + ")";
    if (response.error && response.error->message.starts_with(server::unsupported_prefix)) {
      result_.reason = Reason::unsupported;
      return Status::make_failure("");
    }
    std::optional<std::string> mismatch;
    for (const Expectation& alternative : step.statement.alternatives) {
      mismatch = find_mismatch(alternative, response, context.iteration);
      if (!mismatch) return {};
    }
    if (step.statement.alternatives.size() == 1 && !mismatch->empty())
      text += " (" + *mismatch + ")";
    return Status::make_failure("");
  }

  StepExecutor& executor_;
  EventLoop& loop_;
  Result& result_;
  std::vector<StepResult>& steps_ = result_.ensure_details<ScenarioDetails>().steps;
  StepObserver observer_;
  std::unordered_map<const Step*, std::size_t> result_indexes_;  // indexes into `steps_`
};

}  // namespace

void run_steps(StepExecutor& executor, const std::vector<Step>& steps, Result& result,
               const StepObserver& observer) {
  result.verdict = Verdict::unknown;
  ScriptInterpreter interpreter(executor, steps, result, observer);
  const Status status = wait_for_callback(
      executor.get_target().get_loop(),
      [&](const StatusCallback& done) { interpreter.run_sequence(steps, 0, {}, done); });
  if (result.reason == Reason::none)
    result.verdict = status.is_ok() ? Verdict::valid : Verdict::invalid;
}

void run_script_on_target(FaultInjector& injector, const Script& script,
                          const std::string& keyspace, Result& result, const StepObserver& observer,
                          HistoryRecorder* statement_recorder) {
  StepExecutor executor(injector, keyspace, false);
  executor.set_statement_recorder(statement_recorder);
  const std::string replication = to_cql(read_rf(script.rf, injector.get_target().get_layout()));
  Result creation;
  run_steps(
      executor,
      {{.statement = {.text = "CREATE KEYSPACE $keyspace WITH replication = " + replication}}},
      creation);
  if (creation.verdict != Verdict::valid) {
    throw HarnessError("cannot create the scenario's keyspace: " + creation.get_steps()[0].outcome);
  }
  executor.use_keyspace(keyspace);
  run_steps(executor, script.steps, result, observer);
}

ClusterConfig make_cluster_config(const Script& script, ClusterConfig base) {
  base.wan_rtt = script.wan_rtt.value_or(base.wan_rtt);
  base.settings.insert(script.settings.begin(), script.settings.end());
  base.settings = add_defaults(base.settings, DefaultsProfile::legacy);
  const auto tokens = base.settings.extract("num_tokens");
  base.layout =
      parse_topology(script.topology, tokens ? parse_integer(tokens.mapped(), 1, 256) : 1);
  // Makes replica selection deterministic.
  base.settings.emplace("dynamic_snitch", "false");
  return base;
}

Result run_script(const Script& script, const ClusterConfig& base) {
  ClusterSession session(make_cluster_config(script, base));
  session.start_cluster();
  Result result{.name = script.title, .target = base.target, .seed = base.seed};
  run_script_on_target(session.get_fault_injector(), script, "scenario", result);
  return result;
}

}  // namespace faultline::scenario
