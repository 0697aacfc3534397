#include <algorithm>
#include <map>

#include <catch2/catch.hpp>

#include "base/contains.h"
#include "base/names.h"
#include "base/random.h"
#include "checker/txn/isolation.h"

namespace faultline::txn {
namespace {

using ElementList = std::vector<std::int64_t>;
using ListStore = std::array<ElementList, 3>;

void apply_write(const TransactionHistory& history, const MicroOperation& write, ListStore& store) {
  if (!history.is_list_append) store.at(write.key).clear();
  if (history.values[write.first] != history.initial_value)
    store.at(write.key).push_back(history.values[write.first]);
}

// Runs the transactions against a store in every order of commits, and with every snapshot.
class BruteForceChecker {
 public:
  BruteForceChecker(const TransactionHistory& history, const IsolationLevel& level)
      : history_(history), level_(level) {}

  bool is_valid() {
    bool finished = true;
    for (const Transaction& next : history_.transactions) {
      if (next.outcome == Outcome::fail || contains(order_, &next)) continue;
      finished &= next.outcome != Outcome::ok;
      if (!can_commit(next)) continue;
      ListStore after = states_.back();
      for (const MicroOperation& step : get_steps(next)) {
        if (step.is_write) apply_write(history_, step, after);
      }
      order_.push_back(&next);
      states_.push_back(after);
      if (is_valid()) return true;
      order_.pop_back();
      states_.pop_back();
    }
    if (level_.strength != IsolationStrength::uncommitted || !finished) return finished;
    return std::ranges::all_of(
        order_, [&](const auto* transaction) { return has_valid_dirty_reads(*transaction); });
  }

 private:
  std::span<const MicroOperation> get_steps(const Transaction& transaction) const {
    return std::span(history_.steps)
        .subspan(transaction.first_step, transaction.end_step - transaction.first_step);
  }

  bool must_precede(const Transaction& first, const Transaction& second) const {
    if (level_.timing == OrderingConstraint::realtime) return first.end < second.begin;
    return level_.timing == OrderingConstraint::process && first.process == second.process &&
           first.begin < second.begin;
  }

  bool has_write_conflict(const Transaction& first, const Transaction& second) const {
    for (const MicroOperation& one : get_steps(first)) {
      for (const MicroOperation& other : get_steps(second)) {
        if (one.is_write && other.is_write && one.key == other.key) return true;
      }
    }
    return false;
  }

  // The number of commits after which the key first held what `read` returned.
  std::optional<std::size_t> find_version(const MicroOperation& read) const {
    for (std::size_t index = 0; index < states_.size(); ++index) {
      if (std::ranges::equal(history_.get_values(read), states_[index].at(read.key))) return index;
    }
    return std::nullopt;
  }

  // Whether `transaction`, committed at `index`, depends on the one committed at `ancestor` through
  // write-write and write-read edges.
  bool has_dependency(const Transaction& transaction, std::size_t index,
                      std::size_t ancestor) const {
    for (std::size_t parent = ancestor; parent < index; ++parent) {
      bool is_direct = has_write_conflict(*order_[parent], transaction);
      for (const MicroOperation& step : get_steps(transaction)) {
        if (!step.is_write && transaction.outcome == Outcome::ok &&
            find_version(step) == parent + 1)
          is_direct = true;
      }
      if (is_direct && (parent == ancestor || has_dependency(*order_[parent], parent, ancestor)))
        return true;
    }
    return false;
  }

  // Adya's levels, under which each read may return any committed version that the level's cycles
  // permit. A read after the transaction's own write only has to return a committed or own write.
  bool is_valid_without_snapshot(const Transaction& reader) const {
    ListStore local_store = states_.back();
    std::array<std::vector<ElementList>, 3> own_versions;
    for (const MicroOperation& step : get_steps(reader)) {
      std::vector<ElementList>& versions = own_versions.at(step.key);
      if (step.is_write) {
        apply_write(history_, step, local_store);
        versions.push_back(local_store.at(step.key));
        continue;
      }
      const auto values = history_.get_values(step);
      if (contains(versions, ElementList(values.begin(), values.end()))) continue;
      const std::optional<std::size_t> version = find_version(step);
      if (!version) return false;
      if (!versions.empty() || level_.strength == IsolationStrength::committed) continue;
      for (std::size_t later = *version; later < order_.size(); ++later) {
        if (states_[later + 1].at(step.key) == states_[later].at(step.key)) continue;
        if (level_.strength == IsolationStrength::serializable ||
            has_dependency(reader, order_.size(), later))
          return false;
      }
    }
    return true;
  }

  // Dirty reads are allowed, but the committed appends in each read must follow the commit order.
  bool has_valid_dirty_reads(const Transaction& reader) const {
    for (const MicroOperation& read : get_steps(reader)) {
      if (read.is_write) continue;
      std::vector<const Transaction*> expected;
      for (const Transaction* writer : order_) {
        for (const MicroOperation& step : get_steps(*writer)) {
          if (step.is_write && step.key == read.key) expected.push_back(writer);
        }
      }
      std::size_t index = 0;
      const auto values = history_.get_values(read);
      for (const std::int64_t value : values) {
        const Transaction* writer = find_writer(read.key, value);
        if (writer == nullptr) return false;
        if (writer->outcome != Outcome::fail && std::ranges::count(values, value) > 1) return false;
        if (history_.is_list_append && contains(order_, writer) && expected[index++] != writer)
          return false;
      }
    }
    return true;
  }

  const Transaction* find_writer(std::int64_t key, std::int64_t value) const {
    for (const Transaction& transaction : history_.transactions) {
      for (const MicroOperation& step : get_steps(transaction)) {
        if (step.is_write && step.key == key && history_.values[step.first] == value)
          return &transaction;
      }
    }
    return nullptr;
  }

  bool can_commit(const Transaction& next) const {
    if (level_.strength == IsolationStrength::uncommitted) return next.outcome == Outcome::ok;
    if (!level_.reads_own_writes)
      return next.outcome != Outcome::ok || is_valid_without_snapshot(next);
    for (const Transaction* earlier : order_) {
      if (must_precede(next, *earlier)) return false;
    }
    for (std::size_t snapshot = order_.size(); !has_valid_reads(next, states_[snapshot]);
         --snapshot) {
      if (snapshot == 0 || level_.strength == IsolationStrength::serializable) return false;
      const Transaction& missed = *order_[snapshot - 1];
      if (must_precede(missed, next) || has_write_conflict(missed, next)) return false;
    }
    return true;
  }

  bool has_valid_reads(const Transaction& reader, ListStore store) const {
    for (const MicroOperation& step : get_steps(reader)) {
      if (step.is_write) {
        apply_write(history_, step, store);
      } else if (reader.outcome == Outcome::ok &&
                 !std::ranges::equal(history_.get_values(step), store.at(step.key))) {
        return false;
      }
    }
    return true;
  }

  const TransactionHistory& history_;
  const IsolationLevel& level_;
  std::vector<const Transaction*> order_;
  std::vector<ListStore> states_{1};
};

// A few transactions on a weakly isolated store: some use old snapshots, some change snapshots
// midway, and some failed ones take effect.
TransactionHistory generate_history(bool lists, std::uint64_t seed) {
  Random random(seed);
  TransactionHistory history{.is_list_append = lists};
  std::vector<ListStore> states(1);
  std::vector<std::int64_t> free_at;
  const std::uint64_t keys = random.next_between(1, 3);
  const std::int64_t count = random.next_between(2, 6);
  for (std::int64_t index = 0; index < count; ++index) {
    Outcome outcome = Outcome::ok;
    if (random.next_bool(1, 6)) {
      outcome = Outcome::info;
    } else if (random.next_bool(1, 10)) {
      outcome = Outcome::fail;
    }
    const std::int64_t begin = index * 2 - random.next_between(0, 4);
    std::int64_t end = index * 2 + random.next_between(0, 4);
    auto process = std::ranges::find_if(free_at, [&](std::int64_t time) { return time < begin; });
    if (process == free_at.end()) process = free_at.insert(process, 0);
    *process = outcome == Outcome::info ? unbounded : end;
    if (outcome == Outcome::info && random.next_bool(2, 3)) end = unbounded;
    history.add_transaction(process - free_at.begin(), begin, end, outcome);
    ListStore view = random.next_bool(1, 2) ? random.pick_element(states) : states.back();
    ListStore after = random.next_bool(1, 30) ? view : states.back();
    for (std::int64_t remaining = random.next_between(1, 4); remaining > 0; --remaining) {
      const std::int64_t key = random.next_below(keys);
      if (random.next_bool(1, 30)) view = random.pick_element(states);
      if (random.next_bool(1, 2)) {
        history.add_read(key, view.at(key));
        continue;
      }
      history.add_write(key, history.steps.size());
      apply_write(history, history.steps.back(), view);
      apply_write(history, history.steps.back(), after);
      if (random.next_bool(1, 20)) states.push_back(after);
    }
    if (outcome == Outcome::ok || random.next_bool(1, outcome == Outcome::info ? 2 : 8))
      states.push_back(after);
  }
  for (std::int64_t& value : history.values) {
    const bool is_written = std::ranges::any_of(history.steps, [&](const MicroOperation& step) {
      return step.is_write && &history.values[step.first] == &value;
    });
    if (!is_written && random.next_bool(1, 40)) value = random.next_below(history.steps.size());
  }
  return history;
}

const IsolationLevel& get_level(std::string_view name) {
  return find_by_name(isolation_levels, "isolation level", name);
}

// The witness's transactions, and each other write as a transaction of its own that timed out.
TransactionHistory isolate_witness(const TransactionHistory& history, const Witness& witness) {
  TransactionHistory isolated{.is_list_append = history.is_list_append};
  std::int64_t unused_process = 100;
  for (std::size_t index = 0; index < history.transactions.size(); ++index) {
    const Transaction& transaction = history.transactions[index];
    const bool is_in_witness = contains(witness.ops, index);
    if (is_in_witness)
      isolated.add_transaction(transaction.process, transaction.begin, transaction.end,
                               transaction.outcome);
    for (const MicroOperation& step : history.get_steps(transaction)) {
      if (step.is_write) {
        if (!is_in_witness)
          isolated.add_transaction(unused_process++, -100, unbounded, Outcome::info);
        isolated.add_write(step.key, history.values[step.first]);
      } else if (is_in_witness) {
        isolated.add_read(step.key, history.get_values(step));
      }
    }
  }
  return isolated;
}

bool has_anomaly(const CheckResult& result, std::string_view name) {
  return contains(result.anomalies, name, &Anomaly::name);
}

void compare_with_brute_force(std::uint64_t history_count) {
  for (const bool lists : {true, false}) {
    std::map<std::string_view, std::uint64_t> invalid;
    for (std::uint64_t seed = 0; seed < history_count; ++seed) {
      const TransactionHistory history = generate_history(lists, seed);
      // Read uncommitted allows incompatible reads, and then orders appends by the longest one.
      const bool has_one_order =
          !has_anomaly(check_isolation(history, serializable), "incompatible-order");
      for (const IsolationLevel& level : isolation_levels) {
        const bool is_valid_history = BruteForceChecker(history, level).is_valid();
        const CheckResult result = check_isolation(history, level);
        const bool is_exact =
            is_valid_history || has_one_order || level.strength != IsolationStrength::uncommitted;
        if (is_exact && result.verdict != (is_valid_history ? Verdict::valid : Verdict::invalid)) {
          FAIL("lists " << lists << ", seed " << seed << ", " << level.name << ": fits "
                        << is_valid_history);
        }
        invalid[level.name] += is_valid_history ? 0 : 1;
        for (const Anomaly& anomaly : result.anomalies) {
          const Witness& witness = anomaly.witnesses.front();
          if (has_one_order &&
              check_isolation(isolate_witness(history, witness), level).verdict != Verdict::invalid)
            FAIL("lists " << lists << ", seed " << seed << ", " << level.name << ": "
                          << witness.text);
        }
      }
    }
    CHECK(invalid["read-uncommitted"] > 0);
    CHECK(invalid["read-committed"] > invalid["read-uncommitted"]);
    CHECK(invalid["consistent-view"] > invalid["read-committed"]);
    CHECK(invalid["repeatable-read"] > invalid["consistent-view"]);
    CHECK(invalid["snapshot-isolation"] > history_count / 10);
    CHECK(invalid["serializable"] > invalid["snapshot-isolation"]);
    CHECK(invalid["strict-serializable"] > invalid["serializable"]);
    CHECK(invalid["strict-serializable"] < history_count * 3 / 4);
  }
}

TEST_CASE("isolation agrees with brute force") { compare_with_brute_force(800); }

TEST_CASE("isolation agrees with brute force at length", "[.long]") {
  compare_with_brute_force(100'000);
}

TEST_CASE("isolation agrees with brute force when the initial value is written again") {
  constexpr std::int64_t initial_value = 1'000;
  std::uint64_t valid_count = 0;
  for (std::uint64_t seed = 0; seed < 1'500; ++seed) {
    TransactionHistory history = generate_history(false, seed);
    const auto write = std::ranges::find(history.steps, true, &MicroOperation::is_write);
    if (write == history.steps.end()) continue;
    const std::int64_t replaced_value = history.values[write->first];
    const bool was_valid = BruteForceChecker(history, serializable).is_valid();
    // The reference has no initial value, so there the write deletes the key.
    history.values[write->first] = initial_value;
    history.initial_value = initial_value;
    for (MicroOperation& read : history.steps) {
      if (!read.is_write && read.key == write->key && read.count == 1 &&
          history.values[read.first] == replaced_value) {
        read.count = 0;
      }
    }
    valid_count += was_valid ? 1 : 0;
    for (const char* name : {"snapshot-isolation", "serializable", "strict-serializable"}) {
      const bool is_valid_history = BruteForceChecker(history, get_level(name)).is_valid();
      if (check_isolation(history, get_level(name)).verdict !=
          (is_valid_history ? Verdict::valid : Verdict::invalid))
        FAIL("seed " << seed << ", " << name << ": fits " << is_valid_history);
    }
  }
  CHECK(valid_count > 300);
}

TEST_CASE("a cycle's witness omits unrelated transactions") {
  TransactionHistory history;
  for (std::int64_t index = 0; index < 6; ++index) {
    history.add_transaction(index, 0, 10, Outcome::ok);
    history.add_write(10 + index, index);
    if (index != 1 && index != 3) continue;
    // Each misses the other's append, though both append to key 0.
    history.add_read(index, {});
    history.add_write(4 - index, index);
    history.add_write(0, index);
  }
  for (const char* name : {"consistent-view", "snapshot-isolation"}) {
    const CheckResult result = check_isolation(history, get_level(name));
    REQUIRE(has_anomaly(result, "cycle"));
    CHECK(result.anomalies[0].witnesses[0].ops == std::vector<std::uint64_t>{1, 3});
  }
}

TEST_CASE("empty reads precede all unobserved appends, except their own transaction's") {
  TransactionHistory history;
  for (std::int64_t index = 0; index < 40; ++index) {
    history.add_transaction(index, 0, 10, Outcome::ok);
    if (index <= 20) history.add_read(0, {});
    if (index >= 20) history.add_write(0, index);
  }
  for (const IsolationLevel& level : isolation_levels)
    CHECK(check_isolation(history, level).verdict == Verdict::valid);
  for (const std::size_t reader : {3, 20}) {
    TransactionHistory late = history;
    late.transactions[reader].begin = 5;
    late.transactions[33].end = 4;
    const CheckResult result = check_isolation(late, strict_serializable);
    REQUIRE(result.verdict == Verdict::invalid);
    CHECK(result.anomalies[0].name == "G-single-realtime");
    CHECK(result.anomalies[0].witnesses[0].ops == std::vector<std::uint64_t>{reader, 33});
  }
}

}  // namespace
}  // namespace faultline::txn
