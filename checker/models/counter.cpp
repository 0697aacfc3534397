// A counter: a read includes every add that was acknowledged before it began, and may include any
// other that began before it ended.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/errors.h"
#include "checker/models/requests.h"

namespace faultline::models {
namespace {

using jepsen::Value;
using CounterSum = __int128_t;

constexpr std::array counter_aliases{FunctionAlias{"add", ModelFunction::add},
                                     FunctionAlias{"inc", ModelFunction::add},
                                     FunctionAlias{"incr", ModelFunction::add},
                                     FunctionAlias{"increment", ModelFunction::add},
                                     FunctionAlias{"dec", ModelFunction::subtract},
                                     FunctionAlias{"decr", ModelFunction::subtract},
                                     FunctionAlias{"decrement", ModelFunction::subtract}};

// Prefix sums of adds over time, with increments and decrements summed separately.
class PrefixSums {
 public:
  struct PrefixSum {
    std::int64_t time_point;
    CounterSum increments;
    CounterSum decrements;
    const ModelRequest* latest;
  };

  void add_amount(std::int64_t time_point, std::int64_t amount, const ModelRequest& request) {
    entries_.push_back(
        {time_point, std::max<CounterSum>(amount, 0), std::min<CounterSum>(amount, 0), &request});
  }
  void accumulate_sums() {
    std::ranges::stable_sort(entries_, {}, &PrefixSum::time_point);
    for (std::size_t index = 1; index < entries_.size(); ++index) {
      entries_[index].increments += entries_[index - 1].increments;
      entries_[index].decrements += entries_[index - 1].decrements;
    }
  }
  const PrefixSum& get_sum_before(std::int64_t time_point) const {
    return *(std::ranges::lower_bound(entries_, time_point, {}, &PrefixSum::time_point) - 1);
  }

 private:
  std::vector<PrefixSum> entries_{PrefixSum{-1, 0, 0, nullptr}};
};

std::int64_t parse_amount(const jepsen::History& history, const ModelRequest& request) {
  if (!request.argument.is_nil() && !request.argument.is_integer()) {
    history.reject_operation(history.operations[request.index],
                             "expected an integer argument for an add, got " +
                                 history.values.format_abbreviated(request.argument));
  }
  const std::int64_t amount = request.argument.is_nil() ? 1 : request.argument.get_integer();
  return request.function == ModelFunction::subtract ? -std::abs(amount) : amount;
}

// Returns the number of reads that it checked.
std::size_t check_counter(const jepsen::History& history, const ObjectHistory& object,
                          std::int64_t initial, bool only_final, AnomalyCollector& collector) {
  PrefixSums begun;
  PrefixSums acknowledged;
  for (const ModelRequest& add : object.requests) {
    if (add.function == ModelFunction::read || add.outcome == Outcome::fail) continue;
    begun.add_amount(add.begin, parse_amount(history, add), add);
    if (add.outcome == Outcome::ok)
      acknowledged.add_amount(add.end, parse_amount(history, add), add);
  }
  begun.accumulate_sums();
  acknowledged.accumulate_sums();
  std::size_t checked_count = 0;
  for (const ModelRequest& read : object.requests) {
    const jepsen::Operation& operation = history.operations[read.index];
    if (read.function != ModelFunction::read || (only_final && !operation.is_final)) continue;
    if (!read.result.is_nil() && !read.result.is_integer()) {
      history.reject_result(operation, "expected an integer result for a read of a counter, got " +
                                           history.values.format_abbreviated(read.result));
    }
    ++checked_count;
    const std::int64_t count = read.result.is_nil() ? initial : read.result.get_integer();
    const PrefixSums::PrefixSum& certain = acknowledged.get_sum_before(read.begin);
    const PrefixSums::PrefixSum& possible = begun.get_sum_before(read.end + 1);
    const CounterSum min_count = initial + certain.increments + possible.decrements;
    const CounterSum max_count = initial + possible.increments + certain.decrements;
    if (min_count <= count && count <= max_count) continue;
    collector.add_anomaly("counter-drift", [&] {
      std::vector<std::uint64_t> indexes{read.index};
      const ModelRequest* add = count < min_count ? certain.latest : possible.latest;
      if (add != nullptr) indexes.insert(indexes.begin(), add->index);
      return make_object_witness(
          history, object, indexes,
          fmt::format("The read on {} returned {}, but the adds that were acknowledged before "
                      "it began and those that began before it ended permit only {} to {}.",
                      make_format_options(history).format_op(read.index), count, min_count,
                      max_count));
    });
  }
  return checked_count;
}

}  // namespace

PreparedCheck prepare_counter(jepsen::History& history, const ModelOptions& options) {
  const Value initial = parse_value("--initial", options.initial.value_or("0"), history.values);
  if (!initial.is_integer())
    throw InputError("--initial: expected an integer for the counter's initial value");
  return [&history, initial, objects = group_by_object(history, counter_aliases, options)](
             const Budget&, AnomalyCollector& collector) {
    // Maelstrom's counters promise only to converge, and it marks the reads that have to show that.
    const bool only_final = std::ranges::any_of(history.operations, &jepsen::Operation::is_final);
    std::size_t unread_count = 0;
    for (const ObjectHistory& object : objects) {
      if (check_counter(history, object, initial.get_integer(), only_final, collector) == 0)
        ++unread_count;
    }
    if (only_final) collector.add_note("Only the reads marked :final? were checked.");
    const std::string_view read_kind = only_final ? "final read" : "read";
    if (unread_count == objects.size()) {
      collector.mark_inconclusive(
          Reason::no_final_read,
          fmt::format("No {} succeeded, so nothing was checked.", read_kind));
    } else if (unread_count > 0) {
      std::string note = fmt::format("Of {} counters, {} had no successful {}.", objects.size(),
                                     unread_count, read_kind);
      if (only_final) {
        collector.mark_inconclusive(Reason::no_final_read, std::move(note));
      } else {
        collector.add_note(std::move(note));
      }
    }
  };
}

}  // namespace faultline::models
