#include "runtime/real/loop.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/interrupt.h"
#include "runtime/real/sockets.h"

namespace faultline {
namespace {

namespace asio = boost::asio;

// A signal does not interrupt Asio's wait, so the loop polls the interrupt flag at this interval.
constexpr Duration max_wait = 100ms;

// Most timers are timeouts that never fire. Unlike Asio's timers, these need no system call.
class TimerHeap {
 public:
  TimerId add_timer(Time deadline, Task task) {
    tasks_.emplace(++last_id_, std::move(task));
    queue_.emplace_back(deadline, last_id_);
    std::ranges::push_heap(queue_, std::greater{});
    return last_id_;
  }

  void cancel_timer(TimerId timer) {
    // Extracted, because the task's destructor may cancel other timers.
    const auto cancelled = tasks_.extract(timer);
    constexpr std::size_t min_compaction_size = 1024;
    if (queue_.size() < 2 * tasks_.size() + min_compaction_size) return;
    std::erase_if(queue_, [&](const auto& entry) { return !tasks_.contains(entry.second); });
    std::ranges::make_heap(queue_, std::greater{});
  }

  // Returns a lower bound on the deadlines of the pending tasks.
  Time get_earliest_deadline() const { return queue_.empty() ? Time::max() : queue_.front().first; }

  void run_earliest_task() {
    std::ranges::pop_heap(queue_, std::greater{});
    const auto entry = tasks_.extract(queue_.back().second);
    queue_.pop_back();
    if (entry) entry.mapped()();
  }

  void clear() {
    while (!tasks_.empty()) std::exchange(tasks_, {});
  }

 private:
  TimerId last_id_ = 0;
  std::vector<std::pair<Time, TimerId>> queue_;  // a heap; may contain canceled timers
  std::unordered_map<TimerId, Task> tasks_;
};

class AsioLoop final : public RealLoop {
 public:
  explicit AsioLoop(RealLoopOptions options)
      : options_(std::move(options)), random_(options_.seed) {}
  ~AsioLoop() override { timers_.clear(); }

  Time get_time() const override { return std::chrono::steady_clock::now() - options_.origin; }
  Timestamp get_wall_clock() const override {
    const Duration offset = options_.clock_offset ? options_.clock_offset() : 0s;
    return to_micros(std::chrono::system_clock::now().time_since_epoch() + offset);
  }
  Random& get_random() override { return random_; }

  TimerId schedule_task(Duration delay, Task task) override {
    return timers_.add_timer(get_time() + std::max(delay, Duration(0)), std::move(task));
  }
  void cancel_timer(TimerId timer) override { timers_.cancel_timer(timer); }
  void post_task(Task task) override { asio::post(io_, std::move(task)); }

  std::unique_ptr<Stream> open_connection(const Endpoint& to) override {
    return connect_socket(io_, to);
  }
  std::unique_ptr<Listener> open_listener(
      const Endpoint& endpoint, std::function<void(std::unique_ptr<Stream>)> on_accept) override {
    return listen_on_socket(io_, endpoint, std::move(on_accept));
  }

  void write_log(std::string_view line) override {
    if (options_.log) options_.log(line);
  }

  void run_until(const std::function<bool()>& is_done) override {
    while (!is_done()) {
      if (options_.is_interruptible) throw_if_interrupted();
      if (timers_.get_earliest_deadline() <= last_wakeup_time_) {
        timers_.run_earliest_task();
      } else {
        if (timers_.get_earliest_deadline() < wakeup_deadline_ || wakeup_deadline_ == Time::max())
          schedule_wakeup();
        io_.run_one();
      }
    }
  }

 private:
  // Timers fire only through Asio's queue, so that a chain of timers cannot starve the sockets.
  void schedule_wakeup() {
    const Time current_time = get_time();
    const Time deadline = std::min(timers_.get_earliest_deadline(), current_time + max_wait);
    if (deadline <= current_time) {
      if (is_wakeup_queued_) return;
      is_wakeup_queued_ = true;
      asio::post(io_, [this] {
        is_wakeup_queued_ = false;
        last_wakeup_time_ = get_time();
      });
      return;
    }
    wakeup_deadline_ = deadline;
    wakeup_timer_.expires_at(options_.origin + deadline);
    wakeup_timer_.async_wait([this](const boost::system::error_code& cancellation) {
      if (cancellation) return;
      wakeup_deadline_ = Time::max();
      last_wakeup_time_ = get_time();
    });
  }

  RealLoopOptions options_;
  Random random_;
  TimerHeap timers_;
  // Only `post_task` is called from other threads, so sockets need no locks.
  asio::io_context io_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::executor_work_guard<asio::io_context::executor_type> work_{io_.get_executor()};
  asio::steady_timer wakeup_timer_{io_};
  Time wakeup_deadline_ = Time::max();
  Time last_wakeup_time_ = Time::min();
  bool is_wakeup_queued_ = false;
};

}  // namespace

std::unique_ptr<RealLoop> make_real_loop(RealLoopOptions options) {
  return std::make_unique<AsioLoop>(std::move(options));
}

}  // namespace faultline
