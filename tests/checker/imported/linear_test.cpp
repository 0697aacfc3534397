#include <algorithm>
#include <set>

#include <catch2/catch.hpp>

#include "base/contains.h"
#include "base/random.h"
#include "checker/linear/linearizability.h"

namespace faultline::linear {
namespace {

// Tries every order of the operations, straight from the definition.
class BruteForceLinearizer {
 public:
  explicit BruteForceLinearizer(const RegisterHistory& history) : history_(history) {}

  bool is_linearizable() { return is_linearizable(0, get_text(history_.initial)); }

 private:
  using OperationBitmask = __uint128_t;

  std::string get_text(std::int64_t value) const {
    return history_.texts.empty() ? std::to_string(value) : std::string(history_.texts[value]);
  }

  // `decided` has the operations that took effect, and those that no longer can.
  bool is_linearizable(OperationBitmask decided, const std::string& state) {
    const std::size_t count = history_.ops.size();
    const RegisterOperation* ops = history_.ops.data();
    std::int64_t deadline = unbounded;
    for (std::size_t index = 0; index < count; ++index) {
      if ((decided >> index & 1) == 0 && ops[index].outcome == Outcome::ok)
        deadline = std::min(deadline, ops[index].end);
    }
    if (deadline == unbounded) return true;
    if (!tried_.emplace(decided, state).second) return false;
    for (std::size_t index = 0; index < count; ++index) {
      const RegisterOperation& op = ops[index];
      if ((decided >> index & 1) != 0 || op.outcome == Outcome::fail || op.begin > deadline)
        continue;
      if (op.action == RegisterAction::read &&
          (op.outcome != Outcome::ok || state != get_text(op.value)))
        continue;
      if (op.action == RegisterAction::cas && state != get_text(op.expected)) continue;
      OperationBitmask after = decided | OperationBitmask{1} << index;
      for (std::size_t other = 0; other < count; ++other)
        after |= ops[other].end < op.begin ? OperationBitmask{1} << other : 0;
      if (is_linearizable(after,
                          (op.action == RegisterAction::append ? state : "") + get_text(op.value)))
        return true;
    }
    return false;
  }

  const RegisterHistory& history_;
  std::set<std::pair<OperationBitmask, std::string>> tried_;
};

enum class ValueMode : std::uint8_t { unique, repeated, lock, strings };

// A real execution with timeouts, bounds and ties in time, after which a few results are changed.
class RandomHistoryGenerator {
 public:
  RandomHistoryGenerator(ValueMode values, std::uint64_t seed, int max_op_count)
      : values_(values), random_(seed) {
    history.initial = intern_text("");
    const std::int64_t count = random_.next_between(1, max_op_count);
    const std::int64_t max_offset = random_.next_between(1, 12);
    const std::uint64_t timeouts = random_.next_below(4);
    value_count_ = random_.next_between(2, 4);
    for (std::int64_t index = 0; index < count; ++index) {
      RegisterOperation op = generate_op();
      op.begin = index * 2 - random_.next_between(0, max_offset);
      op.end = index * 2 + random_.next_between(0, max_offset);
      if (random_.next_bool(timeouts, std::max<std::int64_t>(8, count / 2)))
        op.outcome = Outcome::info;
      if (op.outcome == Outcome::info && random_.next_bool(2, 3)) op.end = unbounded;
      if (op.outcome == Outcome::ok || random_.next_bool(1, 2)) apply_operation(op);
      history.ops.push_back(op);
    }
    for (std::uint64_t changes = random_.next_below(4); changes > 0; --changes) {
      RegisterOperation& op = history.ops[random_.next_below(count)];
      const std::int64_t corrupted_value = random_.next_below(strings_.size());
      if (op.action == RegisterAction::cas) op.expected = corrupted_value;
      if (op.action == RegisterAction::read) op.value = corrupted_value;
      if (random_.next_bool(1, 6)) op.outcome = Outcome::fail;
    }
    random_.shuffle(history.ops);
    texts_.assign(strings_.begin(), strings_.end());
    if (values == ValueMode::strings) history.texts = texts_;
  }

  RegisterHistory history;

 private:
  std::int64_t intern_text(const std::string& text) {
    if (!contains(strings_, text)) strings_.push_back(text);
    return std::ranges::find(strings_, text) - strings_.begin();
  }

  RegisterOperation generate_op() {
    if (values_ == ValueMode::lock)
      return {.value = state_ == 0 ? intern_text("held") : 0,
              .expected = state_,
              .action = RegisterAction::cas};
    const auto action =
        static_cast<RegisterAction>(random_.next_below(values_ == ValueMode::strings ? 5 : 4) %
                                    (values_ == ValueMode::strings ? 4 : 3));
    if (action == RegisterAction::read) return {.value = state_};
    const std::uint64_t letter =
        values_ == ValueMode::unique ? strings_.size() : random_.next_below(value_count_);
    RegisterOperation op{.value = intern_text(letter == 0 ? "" : std::string(1, 'a' + letter)),
                         .expected = state_,
                         .action = action};
    if (random_.next_bool(1, 5)) op.expected = random_.next_below(strings_.size());
    return op;
  }

  void apply_operation(RegisterOperation& op) {
    if (op.action == RegisterAction::cas && op.expected != state_) {
      if (op.outcome == Outcome::ok) op.outcome = Outcome::fail;
    } else {
      state_ = op.action == RegisterAction::append
                   ? intern_text(strings_[state_] + strings_[op.value])
                   : op.value;
    }
  }

  ValueMode values_;
  Random random_;
  std::uint64_t value_count_ = 0;
  std::int64_t state_ = 0;

  std::vector<std::string> strings_;
  std::vector<std::string_view> texts_;
};

// A witness must still be a violation if every operation outside it had timed out. With unique
// values, that also holds if each `cas` outside it had been an unconditional write.
bool is_valid_witness(RegisterHistory history, LinearizabilityResult result,
                      bool has_unique_values) {
  std::ranges::copy(result.supporting_ops, back_inserter(result.ops));
  std::ranges::copy(result.linking_ops, back_inserter(result.ops));
  for (std::size_t index = 0; index < history.ops.size(); ++index) {
    RegisterOperation& op = history.ops[index];
    if (op.outcome == Outcome::fail || contains(result.ops, index)) continue;
    op.outcome = Outcome::info;
    if (has_unique_values && op.action == RegisterAction::cas && op.expected != op.value)
      op.action = RegisterAction::write;
  }
  return !BruteForceLinearizer(history).is_linearizable();
}

void compare_with_brute_force(std::uint64_t history_count, int max_op_count,
                              std::initializer_list<ValueMode> kinds) {
  for (const ValueMode values : kinds) {
    std::uint64_t invalid_count = 0;
    for (std::uint64_t seed = 0; seed < history_count; ++seed) {
      const RandomHistoryGenerator random(values, seed, max_op_count);
      const LinearizabilityResult result = check_linearizability(random.history);
      const Verdict expected = BruteForceLinearizer(random.history).is_linearizable()
                                   ? Verdict::valid
                                   : Verdict::invalid;
      const bool is_invalid = result.verdict == Verdict::invalid;
      const bool is_small = random.history.ops.size() <= 30;  // for brute force, with all timed out
      if (result.verdict != expected ||
          (is_invalid && is_small &&
           !is_valid_witness(random.history, result, values == ValueMode::unique))) {
        FAIL("values " << static_cast<int>(values) << ", seed " << seed << ": "
                       << get_name(result.verdict) << " with violation kind "
                       << static_cast<int>(result.violation_kind) << ", expected "
                       << get_name(expected));
      }
      if (is_invalid && !make_witness(random.history, result).ops.empty()) ++invalid_count;
    }
    CHECK(invalid_count > history_count / 20);
    CHECK(invalid_count < history_count * 3 / 4);
  }
}

RegisterOperation make_write(std::int64_t value, std::int64_t begin, std::int64_t end,
                             Outcome outcome = Outcome::ok) {
  return {.begin = begin,
          .end = end,
          .value = value,
          .action = RegisterAction::write,
          .outcome = outcome};
}
RegisterOperation make_read(std::int64_t value, std::int64_t begin, std::int64_t end) {
  return {.begin = begin, .end = end, .value = value};
}

TEST_CASE("linearizability agrees with brute force") {
  compare_with_brute_force(
      3'000, 14, {ValueMode::unique, ValueMode::repeated, ValueMode::lock, ValueMode::strings});
  // Long enough for the search to backtrack, and to refute a single window.
  compare_with_brute_force(150, 120, {ValueMode::repeated, ValueMode::lock});
}

TEST_CASE("linearizability agrees with brute force at length", "[.long]") {
  compare_with_brute_force(
      100'000, 16, {ValueMode::unique, ValueMode::repeated, ValueMode::lock, ValueMode::strings});
  compare_with_brute_force(3'000, 120, {ValueMode::repeated, ValueMode::lock});
}

TEST_CASE("a timed-out write may surface late, unless it has a bound") {
  RegisterHistory history{
      .ops = {make_write(1, 0, unbounded, Outcome::info), make_read(0, 2, 3), make_read(1, 4, 5)}};
  CHECK(check_linearizability(history).verdict == Verdict::valid);
  history.ops[0].end = 1;
  CHECK(check_linearizability(history).verdict == Verdict::invalid);
  history.ops[2].value = 0;
  CHECK(check_linearizability(history).verdict == Verdict::valid);
}

TEST_CASE("a timed-out write takes effect once, however far apart its readers are") {
  RegisterHistory history{.ops = {make_write(9, 0, unbounded, Outcome::info), make_read(9, 1, 2)}};
  for (std::int64_t index = 1; index < 500; ++index)
    history.ops.push_back(make_write(index % 3, index * 10, index * 10 + 25));
  history.ops.push_back(make_read(9, 9'000, 9'001));
  const LinearizabilityResult result = check_linearizability(history);
  CHECK(result.verdict == Verdict::invalid);
  CHECK(result.ops.size() == 3);
  history.ops.push_back(make_write(9, 50, unbounded, Outcome::info));
  CHECK(check_linearizability(history).verdict == Verdict::valid);
}

TEST_CASE("a search that runs out of steps or slots says unknown") {
  RegisterHistory history;
  for (std::int64_t index = 0; index < 3'000; ++index)
    history.ops.push_back(make_write(index % 3, index, index + 500));
  CHECK(check_linearizability(history).verdict == Verdict::valid);
  CHECK(check_linearizability(history, {.max_steps = 100}).reason == Reason::time_limit);
  for (RegisterOperation& op : history.ops) op.end = 5'000;
  CHECK(check_linearizability(history).reason == Reason::too_concurrent);
}

}  // namespace
}  // namespace faultline::linear
