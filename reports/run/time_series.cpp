#include "reports/run/time_series.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/quantile.h"

namespace faultline {
namespace {

constexpr std::int64_t max_bucket_count = 1200;
constexpr std::int64_t max_node_bucket_count = 40'000;
// With fewer operations per bucket, the charts would show mostly noise.
constexpr std::int64_t min_operations_per_bucket = 30;

// Rounds `duration` up to the next of 1, 2, 5, 10, 20, 50 ms and so on.
Duration round_up_step(Duration duration) {
  for (Duration decade = 1ms;; decade *= 10) {
    for (const int factor : {1, 2, 5}) {
      if (decade * factor >= duration) return decade * factor;
    }
  }
}

class TimeSeriesBuilder {
 public:
  explicit TimeSeriesBuilder(const History& history)
      : history_(history), node_count_(history.setup.layout.size()) {
    for (const NemesisOperation& action : history.actions)
      node_count_ = std::max(node_count_, action.layout.size());
    const Time first = history.operations.front().invocation_time;
    const auto last = std::ranges::find(history.operations.rbegin(), history.operations.rend(),
                                        false, [](const Operation& op) { return op.is_final; });
    const Duration span = std::max(last->invocation_time, first) - first;
    const std::int64_t bucket_limit =
        std::min({max_bucket_count, max_node_bucket_count / std::max<std::int64_t>(node_count_, 1),
                  std::ssize(history.operations) / min_operations_per_bucket});
    series_.step = round_up_step(span / std::max<std::int64_t>(bucket_limit, 10));
    series_.start = first - first % series_.step;
    bucket_count_ = (first + span - series_.start) / series_.step + 1;
  }

  TimeSeries build_series() {
    series_.ok = series_.fail = series_.info = TimeSeries::CountSeries(bucket_count_);
    series_.median = series_.p99 = series_.max_latency = TimeSeries::ValueSeries(bucket_count_);
    requests_.assign(node_count_, std::vector<RequestCounts>(bucket_count_));
    std::size_t bucket = 0;
    for (const Operation& op : history_.operations) {
      if (op.is_final) continue;
      if (op.invocation_time >=
          series_.start + series_.step * static_cast<std::int64_t>(bucket + 1)) {
        summarize_latencies(bucket);
        bucket = get_bucket(op.invocation_time);
      }
      count_operation(op, bucket);
    }
    summarize_latencies(bucket);
    summarize_availability();
    compute_clock_offsets();
    return std::move(series_);
  }

 private:
  struct RequestCounts {
    std::uint32_t ok = 0;
    std::uint32_t total = 0;
  };

  std::size_t get_bucket(Time time) const {
    return std::clamp<std::int64_t>((time - series_.start) / series_.step, 0, bucket_count_ - 1);
  }

  void count_operation(const Operation& op, std::size_t bucket) {
    if (op.is_ok()) {
      ++series_.ok[bucket];
      latencies_.push_back(op.completion_time - op.invocation_time);
    } else if (op.outcome == Outcome::fail) {
      ++series_.fail[bucket];
    } else {
      ++series_.info[bucket];
    }
    if (op.node >= node_count_) return;
    const std::size_t last = op.is_ok() ? bucket : get_bucket(op.completion_time);
    for (std::size_t pending_bucket = bucket; pending_bucket <= last; ++pending_bucket)
      ++requests_[op.node][pending_bucket].total;
    if (op.is_ok()) ++requests_[op.node][bucket].ok;
  }

  void summarize_latencies(std::size_t bucket) {
    if (latencies_.empty()) return;
    series_.median[bucket] = to_micros(compute_quantile(latencies_, 0.5));
    series_.p99[bucket] = to_micros(compute_quantile(latencies_, 0.99));
    series_.max_latency[bucket] = to_micros(compute_quantile(latencies_, 1));
    latencies_.clear();
  }

  void summarize_availability() {
    for (const std::vector<RequestCounts>& buckets : requests_) {
      TimeSeries::ValueSeries& percentages = series_.availability.emplace_back();
      for (const auto& [ok, total] : buckets) {
        percentages.push_back(total == 0 ? std::nullopt
                                         : std::optional(std::int64_t{100} * ok / total));
      }
    }
  }

  void compute_clock_offsets() {
    std::vector<std::vector<const NemesisOperation*>> changes(node_count_);
    for (const NemesisOperation& action : history_.actions) {
      if (action.name != action::node_clock && action.name != action::client_clock) continue;
      for (const NodeId node : action.nodes) {
        if (action.succeeded && node < node_count_) changes[node].push_back(&action);
      }
    }
    if (std::ranges::all_of(changes, [](const auto& node_changes) { return node_changes.empty(); }))
      return;
    for (const std::vector<const NemesisOperation*>& node_changes : changes) {
      TimeSeries::ValueSeries& offsets = series_.clock_offsets.emplace_back();
      Duration offset = 0s;
      for (auto next = node_changes.begin(); std::ssize(offsets) < bucket_count_;) {
        Duration max_offset = offset;
        const Time end = series_.start + series_.step * (std::ssize(offsets) + 1);
        for (; next != node_changes.end() && (*next)->end_time < end; ++next) {
          offset = (*next)->offset;
          if (abs(offset) > abs(max_offset)) max_offset = offset;
        }
        offsets.emplace_back(to_micros(max_offset));
      }
    }
  }

  const History& history_;
  std::size_t node_count_;
  std::int64_t bucket_count_ = 0;
  TimeSeries series_;
  std::vector<Duration> latencies_;  // of the current bucket
  std::vector<std::vector<RequestCounts>> requests_;
};

}  // namespace

TimeSeries compute_time_series(const History& history) {
  return TimeSeriesBuilder(history).build_series();
}

}  // namespace faultline
