#include "bench/check/generator.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/random.h"
#include "history/operation.h"

namespace faultline::bench {
namespace {

using linear::RegisterAction;
using linear::RegisterOperation;

class RegisterSimulation {
 public:
  RegisterSimulation(const HistoryParameters& shape, std::uint64_t seed)
      : shape_(shape),
        random_(seed),
        clients_(shape.client_count),
        next_process_(shape.client_count) {
    for (int index = 0; index < shape.client_count; ++index) clients_[index].process = index;
  }

  GeneratedHistory generate_operations(InjectedAnomaly defect) {
    constexpr std::int64_t unique_value = 1'000'000'000;
    if (defect == InjectedAnomaly::stale) execute_operation(RegisterAction::write, unique_value);
    if (defect == InjectedAnomaly::middle || defect == InjectedAnomaly::twice) {
      run_until(shape_.operation_count / 2);
      inject_defect(defect);
    }
    run_until(shape_.operation_count);
    while (!std::ranges::all_of(clients_, &SimulatedClient::is_idle)) run_step(false);
    if (defect == InjectedAnomaly::stale) execute_operation(RegisterAction::read, unique_value);
    return std::move(out_);
  }

 private:
  struct SimulatedClient {
    enum class RequestState : std::uint8_t { idle, sent, responded } phase = RequestState::idle;
    std::int64_t process = 0;
    std::size_t op = 0;
    bool is_idle() const { return phase == RequestState::idle; }
  };

  std::vector<RegisterOperation>& get_ops() { return out_.history.ops; }
  void run_until(std::size_t count) {
    while (get_ops().size() < count) run_step(true);
  }

  std::size_t invoke_operation(RegisterOperation op, std::int64_t process) {
    op.begin = out_.events.size();
    out_.events.push_back({get_ops().size(), process});
    get_ops().push_back(op);
    return get_ops().size() - 1;
  }
  void complete_operation(std::size_t op, std::int64_t process) {
    if (get_ops()[op].outcome != Outcome::info) get_ops()[op].end = out_.events.size();
    out_.events.push_back({op, process});
  }
  // Runs one operation to completion on a new process. A read returns `value`, regardless of the
  // register's state.
  void execute_operation(RegisterAction action, std::int64_t value) {
    const std::int64_t process = next_process_++;
    complete_operation(invoke_operation({.value = value, .action = action}, process), process);
    if (action == RegisterAction::write) state_ = value;
  }

  // The other clients keep running, but do not write the value 0.
  void inject_defect(InjectedAnomaly defect) {
    const auto run_other_clients = [&] { run_until(get_ops().size() + 2); };
    if (defect == InjectedAnomaly::middle) execute_operation(RegisterAction::write, 0);
    lowest_value_ = 1;
    while (std::ranges::any_of(clients_, [&](const SimulatedClient& client) {
      return !client.is_idle() && get_ops()[client.op].action != RegisterAction::read &&
             get_ops()[client.op].value == 0;
    })) {
      run_step(true);
    }
    execute_operation(RegisterAction::write, 1);
    const std::int64_t slow_process = next_process_++;
    const std::size_t slow = defect == InjectedAnomaly::twice
                                 ? invoke_operation({.action = RegisterAction::write}, slow_process)
                                 : 0;
    run_other_clients();
    execute_operation(RegisterAction::read, 0);
    if (defect == InjectedAnomaly::twice) {
      run_other_clients();
      execute_operation(RegisterAction::write, 1);
      run_other_clients();
      execute_operation(RegisterAction::read, 0);
      complete_operation(slow, slow_process);
    }
    lowest_value_ = 0;
  }

  RegisterOperation generate_op() {
    const std::uint64_t kind = random_.next_below(4);
    if (kind < 2) return {.value = nil};
    RegisterOperation op{.action = kind == 2 || shape_.cas == HistoryParameters::CasMode::none
                                       ? RegisterAction::write
                                       : RegisterAction::cas};
    op.value = shape_.value_count == 0
                   ? std::ssize(get_ops())
                   : random_.next_between(lowest_value_, shape_.value_count - 1);
    op.expected = shape_.cas == HistoryParameters::CasMode::current
                      ? state_
                      : random_.next_below(shape_.value_count);
    return op;
  }

  void apply_op(RegisterOperation& op) {
    const bool times_out = random_.next_bool(shape_.timeout_percent, 100);
    const bool is_lost = times_out && random_.next_bool(1, 2);
    const bool is_rejected = op.action == RegisterAction::cas && op.expected != state_;
    op.outcome = is_rejected ? Outcome::fail : Outcome::ok;
    if (times_out) op.outcome = Outcome::info;
    if (is_lost || is_rejected) return;
    if (op.action == RegisterAction::read) {
      op.value = state_;
    } else {
      state_ = op.value;
    }
  }

  void run_step(bool may_invoke) {
    SimulatedClient& client = clients_[random_.next_below(clients_.size())];
    if (client.phase == SimulatedClient::RequestState::sent) {
      apply_op(get_ops()[client.op]);
      client.phase = SimulatedClient::RequestState::responded;
      return;
    }
    if (client.phase == SimulatedClient::RequestState::responded) {
      complete_operation(client.op, client.process);
      if (get_ops()[client.op].outcome == Outcome::info) client.process = next_process_++;
      client.phase = SimulatedClient::RequestState::idle;
    }
    if (!may_invoke) return;
    client.op = invoke_operation(generate_op(), client.process);
    client.phase = SimulatedClient::RequestState::sent;
  }

  const HistoryParameters& shape_;
  Random random_;
  std::vector<SimulatedClient> clients_;
  std::int64_t next_process_;
  std::int64_t state_ = nil;
  std::int64_t lowest_value_ = 0;
  GeneratedHistory out_;
};

std::string format_json_value(std::int64_t value) {
  return value == nil ? "null" : std::to_string(value);
}

}  // namespace

GeneratedHistory generate_history(const HistoryParameters& shape, InjectedAnomaly defect,
                                  std::uint64_t seed) {
  return RegisterSimulation(shape, seed).generate_operations(defect);
}

std::string generate_json_lines(const HistoryParameters& shape, InjectedAnomaly defect,
                                std::uint64_t seed) {
  constexpr std::array functions{"read", "write", "cas"};
  Random seeds(seed);
  std::string text;
  for (int key = 0; key < shape.key_count; ++key) {
    const GeneratedHistory generated = generate_history(
        shape, key + 1 == shape.key_count ? defect : InjectedAnomaly::none, seeds.next_uint64());
    for (std::int64_t index = 0; index < std::ssize(generated.events); ++index) {
      const RegisterOperation& op = generated.history.ops[generated.events[index].op];
      const bool invokes = op.begin == index;
      const bool is_blank =
          op.action == RegisterAction::read && (invokes || op.outcome != Outcome::ok);
      std::string value = format_json_value(is_blank ? nil : op.value);
      if (op.action == RegisterAction::cas)
        value = fmt::format("[{},{}]", format_json_value(op.expected), value);
      text +=
          fmt::format(R"({{"type":"{}","process":{},"f":"{}","key":{},"value":{}}})"
                      "\n",
                      invokes ? "invoke" : get_name(op.outcome), generated.events[index].process,
                      functions.at(static_cast<std::size_t>(op.action)), key, value);
    }
  }
  return text;
}

}  // namespace faultline::bench
