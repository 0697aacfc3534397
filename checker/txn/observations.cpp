#include "checker/txn/observations.h"

#include <algorithm>
#include <numeric>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

namespace faultline::txn {
namespace {

constexpr std::string_view duplicate_elements = "duplicate-elements";

using StepIndexes = std::span<const std::uint32_t>;

// Checks the reads of one key at a time, and infers its version order.
class ReadChecker {
 public:
  ReadChecker(const TransactionHistory& history, const IsolationLevel& level,
              const WitnessFormatter& formatter, AnomalyCollector& collector,
              HistoryObservations& observations)
      : history_(history),
        level_(level),
        has_snapshots_(level.strength > IsolationStrength::committed),
        formatter_(formatter),
        collector_(collector),
        observations_(observations),
        write_info_(history.steps.size()) {}

  // `steps` are all of the key's, in order, so those of one transaction are together.
  KeyObservations check_key(StepIndexes steps) {
    KeyObservations key;
    if (!index_writes(steps, key)) return {};
    if (history_.is_list_append) trace_order(steps, key);
    while (!steps.empty()) {
      const auto others = std::ranges::find_if(steps, [&](std::uint32_t step) {
        return get_transaction_index(step) != get_transaction_index(steps.front());
      });
      const std::size_t count = others - steps.begin();
      if (get_outcome(steps.front()) == Outcome::ok) check_transaction(steps.first(count), key);
      steps = steps.subspan(count);
    }
    if (has_snapshots_) find_lost_updates(key);
    return key;
  }

 private:
  struct WriteOrderMetadata {
    std::uint32_t earlier = none;  // by the same transaction to the same key
    bool is_last = true;
    bool is_ordered = false;
  };

  std::uint32_t get_transaction_index(std::uint32_t step) const {
    return formatter_.get_transaction_index(step);
  }
  Outcome get_outcome(std::uint32_t step) const {
    return history_.transactions[get_transaction_index(step)].outcome;
  }
  bool is_write(std::uint32_t step) const { return history_.steps[step].is_write; }
  std::span<const std::int64_t> get_values(std::uint32_t step) const {
    return history_.get_values(history_.steps[step]);
  }

  template <class TextFactory>
  void report_anomaly(std::string_view name, std::initializer_list<std::uint32_t> steps,
                      TextFactory format_text) {
    // The others can all result from reading uncommitted writes.
    if (level_.strength == IsolationStrength::uncommitted && name != anomaly::phantom.name &&
        name != duplicate_elements) {
      return;
    }
    collector_.add_anomaly(name, [&] { return formatter_.make_witness(steps, format_text()); });
  }

  // False if a value is written twice, so that reads cannot be traced.
  bool index_writes(StepIndexes steps, KeyObservations& key) {
    writes_by_value_.clear();
    std::uint32_t earlier = none;
    for (const std::uint32_t step : steps) {
      if (!is_write(step)) continue;
      const auto [entry, is_new] = writes_by_value_.try_emplace(get_values(step).front(), step);
      if (get_outcome(step) == Outcome::fail) continue;
      if (!is_new && get_outcome(entry->second) != Outcome::fail)
        return report_repeated_value(entry->second, step);
      entry->second = step;
      if (earlier != none && get_transaction_index(earlier) == get_transaction_index(step)) {
        write_info_[step].earlier = earlier;
        write_info_[earlier].is_last = false;
        key.writes.pop_back();
      }
      key.writes.push_back(step);
      earlier = step;
    }
    return true;
  }

  bool report_repeated_value(std::uint32_t first, std::uint32_t second) {
    if (!collector_.is_inconclusive()) {
      collector_.mark_inconclusive(
          Reason::repeated_values,
          fmt::format("{}, and so did {}. A read can be traced only if values are unique, so such "
                      "keys were "
                      "not checked.",
                      formatter_.format_step(first), formatter_.format_transaction(second)));
    }
    return false;
  }

  // The write of a value that `read` saw, or `none` if there is none that can have committed.
  std::uint32_t trace_value(std::uint32_t read, std::int64_t value) {
    const auto entry = writes_by_value_.find(value);
    if (entry == writes_by_value_.end()) {
      report_anomaly(anomaly::phantom.name, {read}, [&] {
        return fmt::format("{}, but {} was never written to that key.",
                           formatter_.format_step(read), formatter_.format_value(value));
      });
      return none;
    }
    const std::uint32_t write = entry->second;
    if (get_outcome(write) == Outcome::fail) {
      report_anomaly("G1a", {write, read}, [&] {
        return fmt::format("{} and failed, but {}.", formatter_.format_step(write),
                           formatter_.format_step(read));
      });
      return none;
    }
    if (!observations_.committed[get_transaction_index(write)] &&
        level_.strength != IsolationStrength::uncommitted) {
      observations_.committed[get_transaction_index(write)] = true;
      observations_.confirming_reads[get_transaction_index(write)] = read;
    }
    return write;
  }

  // The append behind each element of a list.
  std::vector<std::uint32_t> trace_list(std::uint32_t read) {
    std::vector<std::uint32_t> appends;
    appends.reserve(get_values(read).size());
    for (const std::int64_t value : get_values(read)) {
      std::uint32_t append = trace_value(read, value);
      if (append != none && write_info_[append].is_ordered) {
        report_anomaly(duplicate_elements, {append, read}, [&] {
          return fmt::format("{} once, but {}.", formatter_.format_step(append),
                             formatter_.format_step(read));
        });
        append = none;
      }
      if (append != none) write_info_[append].is_ordered = true;
      const std::uint32_t earlier = append == none ? none : write_info_[append].earlier;
      if (earlier != none && !write_info_[earlier].is_ordered) {
        report_anomaly("incompatible-order", {append, read}, [&] {
          return fmt::format("{} and then {}, but {}.", formatter_.format_step(earlier),
                             formatter_.format_value(get_values(append).front()),
                             formatter_.format_step(read));
        });
      }
      appends.push_back(append);
    }
    return appends;
  }

  void trace_order(StepIndexes steps, KeyObservations& key) {
    longest_read_ = none;
    const auto is_read = [&](std::uint32_t step) {
      return !is_write(step) && get_outcome(step) == Outcome::ok;
    };
    for (const std::uint32_t step : steps) {
      if (is_read(step) &&
          (longest_read_ == none || get_values(step).size() > get_values(longest_read_).size())) {
        longest_read_ = step;
      }
    }
    for (const std::uint32_t step : steps) {
      if (!is_read(step) || is_prefix_of_longest(step)) continue;
      report_anomaly("incompatible-order", {step, longest_read_}, [&] {
        return fmt::format("{} and {}: neither list begins with the other.",
                           formatter_.format_step(step, longest_read_),
                           formatter_.format_step(longest_read_, step));
      });
      for (const std::uint32_t append : trace_list(step)) {
        if (append != none) write_info_[append].is_ordered = false;
      }
    }
    if (longest_read_ != none) key.order = trace_list(longest_read_);
    key.longest_read = longest_read_;
    find_dirty_updates(key);
    for (const std::uint32_t last : key.writes) {
      std::uint32_t first_unobserved = none;
      for (std::uint32_t index = last; index != none && !write_info_[index].is_ordered;
           index = write_info_[index].earlier) {
        first_unobserved = index;
      }
      if (first_unobserved != none) key.unobserved_appends.push_back(first_unobserved);
    }
  }

  void find_dirty_updates(const KeyObservations& key) {
    for (std::size_t index = 1; index < key.order.size(); ++index) {
      if (key.order[index] == none || key.order[index - 1] != none) continue;
      const auto before = writes_by_value_.find(get_values(longest_read_)[index - 1]);
      if (before == writes_by_value_.end() || get_outcome(before->second) != Outcome::fail)
        continue;
      report_anomaly("dirty-update", {before->second, key.order[index], longest_read_}, [&] {
        return fmt::format(
            "{} and failed, but {} on top of that: {}.", formatter_.format_step(before->second),
            formatter_.format_step(key.order[index]), formatter_.format_step(longest_read_));
      });
    }
  }

  bool is_prefix_of_longest(std::uint32_t read) const {
    return std::ranges::equal(get_values(read),
                              get_values(longest_read_).first(get_values(read).size()));
  }

  void check_transaction(StepIndexes steps, KeyObservations& key) {
    const auto last_write =
        std::find_if(steps.rbegin(), steps.rend(), [&](auto step) { return is_write(step); });
    const std::uint32_t own_write = last_write == steps.rend() ? none : *last_write;
    bool has_written = false;
    std::size_t last_read = 0;
    for (std::size_t index = 0; index < steps.size(); ++index) {
      has_written |= is_write(steps[index]);
      if (is_write(steps[index])) continue;
      if (has_snapshots_ && index > 0 && (level_.reads_own_writes || !has_written))
        check_internal(steps.subspan(last_read, index - last_read), steps[index]);
      last_read = index;
      ExternalRead external_read{steps[index], none, none, own_write};
      if (!identify_version(external_read, key)) continue;
      if (!has_written) {
        key.external_reads.push_back(external_read);
      } else if (!level_.reads_own_writes && external_read.write != none) {
        key.reads_after_own_write.push_back(external_read);
      }
    }
  }

  // Finds the version that was read. Returns false if it is the reader's own, or has no known
  // position in the version order.
  bool identify_version(ExternalRead& external_read, const KeyObservations& key) {
    const std::uint32_t read = external_read.read;
    const std::span<const std::int64_t> read_values = get_values(read);
    if (history_.is_list_append) {
      if (!is_prefix_of_longest(read)) return false;
      if (!read_values.empty()) external_read.write = key.order[read_values.size() - 1];
      if (read_values.size() < key.order.size()) external_read.next = key.order[read_values.size()];
      if (read_values.size() < key.order.size() && external_read.next == none) return false;
    } else if (!read_values.empty()) {
      external_read.write = trace_value(read, read_values.front());
    }
    const std::uint32_t write = external_read.write;
    if (write == none) return read_values.empty();
    if (get_transaction_index(write) == get_transaction_index(read) && write > read) {
      report_anomaly("future-read", {read}, [&] {
        return fmt::format("{} before it had itself written {}.", formatter_.format_step(read),
                           formatter_.format_value(read_values.back()));
      });
    } else if (get_transaction_index(write) != get_transaction_index(read) &&
               !write_info_[write].is_last) {
      report_anomaly("G1b", {write, read}, [&] {
        return fmt::format("{} and then wrote that key again, but {}, a state in between.",
                           formatter_.format_step(write), formatter_.format_step(read));
      });
    }
    return get_transaction_index(write) != get_transaction_index(read) &&
           write_info_[write].is_last;
  }

  // `before` are the transaction's steps on the key from its previous read on, or from its start.
  void check_internal(StepIndexes before, std::uint32_t read) {
    std::span<const std::int64_t> read_values = get_values(read);
    bool is_consistent = true;
    for (auto step = before.rbegin(); step != before.rend() && is_consistent; ++step) {
      if (!is_write(*step)) {
        is_consistent = std::ranges::equal(read_values, get_values(*step));
        break;
      }
      is_consistent = !read_values.empty() && read_values.back() == get_values(*step).front();
      if (!is_consistent || !history_.is_list_append) break;
      read_values = read_values.first(read_values.size() - 1);
    }
    if (is_consistent) return;
    report_anomaly("internal", {read}, [&] {
      std::string earlier;
      for (const std::uint32_t step : before) earlier += formatter_.format_action(step) + ", then ";
      return fmt::format("{} {}{}: it does not see its own steps, or sees others' between them.",
                         formatter_.format_transaction(read), earlier,
                         formatter_.format_action(read));
    });
  }

  void find_lost_updates(const KeyObservations& key) {
    updaters_by_version_.clear();
    for (const ExternalRead& external_read : key.external_reads) {
      if (external_read.own_write == none) continue;
      const std::uint32_t first_updater =
          updaters_by_version_.try_emplace(external_read.write, external_read.read).first->second;
      if (get_transaction_index(first_updater) == get_transaction_index(external_read.read))
        continue;
      report_anomaly("lost-update", {first_updater, external_read.read}, [&] {
        return fmt::format("{} and so did {}. Both then wrote that key, and both committed.",
                           formatter_.format_step(first_updater),
                           formatter_.format_transaction(external_read.read));
      });
    }
  }

  const TransactionHistory& history_;
  const IsolationLevel& level_;
  bool has_snapshots_;
  const WitnessFormatter& formatter_;
  AnomalyCollector& collector_;
  HistoryObservations& observations_;
  std::vector<WriteOrderMetadata> write_info_;  // by step
  absl::flat_hash_map<std::int64_t, std::uint32_t> writes_by_value_;
  absl::flat_hash_map<std::uint32_t, std::uint32_t> updaters_by_version_;
  std::uint32_t longest_read_ = none;  // the read of the longest list
};

}  // namespace

HistoryObservations::HistoryObservations(const TransactionHistory& history,
                                         const IsolationLevel& level,
                                         const WitnessFormatter& formatter,
                                         AnomalyCollector& collector) {
  for (const Transaction& transaction : history.transactions) {
    committed.push_back(transaction.outcome == Outcome::ok);
  }
  std::vector<std::vector<std::uint32_t>> steps_by_key;
  for (std::uint32_t step = 0; step < history.steps.size(); ++step) {
    const auto [entry, is_new] =
        key_indexes.try_emplace(history.steps[step].key, key_indexes.size());
    if (is_new) steps_by_key.emplace_back().reserve(16);
    steps_by_key[entry->second].push_back(step);
  }
  ReadChecker checker(history, level, formatter, collector, *this);
  for (const auto& steps : steps_by_key) keys.push_back(checker.check_key(steps));
  const auto is_indeterminate = [&](std::uint32_t step) {
    return !committed[formatter.get_transaction_index(step)];
  };
  for (KeyObservations& key : keys) {
    std::erase_if(key.writes, is_indeterminate);
    std::erase_if(key.unobserved_appends, is_indeterminate);
    if (level.strength != IsolationStrength::uncommitted) continue;
    // A dirty read does not show that a timed-out transaction committed.
    for (std::uint32_t& append : key.order) {
      if (append != none && is_indeterminate(append)) append = none;
    }
  }
}

}  // namespace faultline::txn
