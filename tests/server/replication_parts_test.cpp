#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include <catch2/catch.hpp>

#include "runtime/sim/disk.h"
#include "runtime/sim/simulation.h"
#include "runtime/wait.h"
#include "server/coordinator/latency_histogram.h"
#include "server/gossip/failure_detector.h"
#include "server/hints/hint_files.h"
#include "server/messaging/request_callbacks.h"
#include "server/repair/merkle_tree.h"

namespace faultline::server {
namespace {

struct TimeoutCallback final : RequestCallback {
  explicit TimeoutCallback(Task on_expiry) : on_expiry(std::move(on_expiry)) {}
  void on_response(NodeId, std::string_view) override {}
  void on_failure(NodeId) override {}
  void on_timer() override { on_expiry(); }
  Task on_expiry;
};

std::vector<std::string> drain_hints(HintFiles& files) {
  std::vector<std::string> writes;
  while (files.has_closed_file()) {
    for (const Hint& hint : files.peek_hints(30)) writes.emplace_back(hint.write);
    files.advance_cursor();
  }
  return writes;
}

}  // namespace

TEST_CASE("each pending request callback fires exactly at its most recently set time") {
  sim::Simulation world(1);
  sim::Process host(world);
  RequestCallbacks exchanges(host);
  Random random(2);
  std::vector<MessageId> ids;
  std::map<std::size_t, Time> expected;
  std::map<std::size_t, Time> fired;
  for (std::size_t index = 0; index < 2000; ++index) {
    expected[index] = host.get_time() + random.next_between(1ms, 50ms);
    ids.push_back(exchanges.register_callback(std::make_shared<TimeoutCallback>([&, index] {
                                                fired[index] = host.get_time();
                                                exchanges.remove_callback(ids[index]);
                                              }),
                                              expected[index]));
    const std::size_t other = index - random.next_below(std::min<std::size_t>(index + 1, 40));
    if (exchanges.find(ids[other]) && random.next_bool(1, 2)) {
      exchanges.remove_callback(ids[other]);
      expected.erase(other);
    } else if (exchanges.find(ids[other])) {
      exchanges.set_timer(ids[other],
                          expected[other] = host.get_time() + random.next_between(1ms, 50ms));
    }
    sleep_for(host, random.next_between(0ms, 1ms));
  }
  sleep_for(host, 1s);
  CHECK(fired.size() > 500);
  CHECK(fired == expected);
}

TEST_CASE("a peer is suspected after about 18 missed heartbeats, but not after a local pause") {
  FailureDetector detector(8, 0s);
  for (Time now = 0s; now <= 100s; now += 1s) {
    detector.record_heartbeat(1, now);
    CHECK(detector.begin_round(now));
  }
  CHECK_FALSE(detector.is_suspected(1, 118s));
  CHECK(detector.is_suspected(1, 119s));
  CHECK_FALSE(detector.is_suspected(2, 119s));

  CHECK_FALSE(detector.begin_round(1h));
  detector.record_heartbeat(1, 1h + 1s);
  CHECK_FALSE(detector.begin_round(1h + 4s));
  CHECK(detector.begin_round(1h + 5s));
  CHECK(detector.is_suspected(1, 1h + 20s));  // the 1 h pause is excluded from the mean
}

TEST_CASE("a percentile is rounded up by at most a quarter") {
  LatencyHistogram latencies;
  CHECK_FALSE(latencies.get_percentile(99, 0s, 5s));
  for (int millis = 1; millis <= 1000; ++millis) latencies.record_latency(millis * 1ms);
  CHECK_FALSE(latencies.get_percentile(50, 4s, 5s));
  const Duration median = *latencies.get_percentile(50, 5s, 5s);
  CHECK(median >= 500ms);
  CHECK(median <= 625ms);
}

TEST_CASE("Merkle trees differ around exactly the tokens whose data differs") {
  constexpr Token min_token = std::numeric_limits<Token>::min();
  constexpr Token max_token = std::numeric_limits<Token>::max();
  const TokenSpan span = GENERATE_COPY(TokenSpan{min_token, max_token}, TokenSpan{-5, 90},
                                       TokenSpan{7, 7}, TokenSpan{max_token - 100'000, max_token});
  const int depth = GENERATE(0, 3, 10);
  Random random(depth);
  const auto width = static_cast<std::uint64_t>(span.last) - static_cast<std::uint64_t>(span.first);
  const auto generate_token = [&] {
    return static_cast<Token>(span.first + random.next_below(width));
  };
  MerkleTree local_tree(span, depth);
  MerkleTree remote_tree(span, depth);
  for (int i = 0; i < 200; ++i) {
    const Token token = generate_token();
    const std::uint64_t digest = random.next_uint64();
    local_tree.add_digest(token, digest);
    remote_tree.add_digest(token, digest);
  }
  CHECK(local_tree.find_differences(remote_tree).empty());

  const std::set<Token> changed{span.first, span.last, generate_token()};
  for (const Token token : changed) remote_tree.add_digest(token, random.next_uint64());
  std::string bytes;
  ByteWriter out(bytes);
  remote_tree.encode_hashes(out);
  MerkleTree received(span, depth);
  ByteReader in(bytes);
  received.decode_hashes(in);

  std::size_t covered_count = 0;
  for (const TokenSpan& found : local_tree.find_differences(received)) {
    const auto inside_count = std::ranges::count_if(
        changed, [&](Token token) { return found.first <= token && token <= found.last; });
    CHECK(inside_count > 0);
    CHECK((static_cast<std::uint64_t>(found.last) - static_cast<std::uint64_t>(found.first)) /
              inside_count <=
          (width >> depth));
    covered_count += inside_count;
  }
  CHECK(covered_count == changed.size());
}

TEST_CASE("flushed hints survive a restart, up to the first torn hint") {
  sim::Simulation world(1);
  sim::Process host(world);
  sim::MemoryDisk disk(world.fork_random());
  disk.mount_on_host(host);
  HintFiles before(disk, 7);
  for (const char* write : {"a", "b", "c"}) before.add_hint({write});
  before.flush_buffer(100);
  before.add_hint({"only in the buffer"});
  CHECK_FALSE(before.has_closed_file());
  disk.append_to_file(disk.list_files().front(), "\x20torn");

  CHECK(HintFiles::list_targets(disk) == std::vector<internode::Address>{7});
  HintFiles after(disk, 7);
  after.add_hint({"d"});
  after.flush_buffer(50);  // the clock has gone back
  after.close_open_file();
  CHECK(after.get_oldest_timestamp() == 100);
  CHECK(drain_hints(after) == std::vector<std::string>{"a", "b", "c", "d"});
  CHECK(disk.list_files().empty());
}

}  // namespace faultline::server
