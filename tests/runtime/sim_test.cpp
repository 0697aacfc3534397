#include <map>
#include <set>

#include <catch2/catch.hpp>

#include "runtime/sim/disk.h"
#include "runtime/sim/simulation.h"
#include "runtime/wait.h"

using namespace faultline;
using namespace faultline::sim;

namespace {

const Endpoint address{"server", 1};

// Echoes the bytes that it receives.
struct EchoServer {
  explicit EchoServer(Simulation& simulation) : process(simulation) {
    listener = process.open_listener(address, [this](std::unique_ptr<Stream> stream) {
      stream->start_reading(
          {.on_receive = [to = stream.get()](std::string_view bytes) { to->send_bytes(bytes); },
           .on_close = [this](const CloseReason&) { ++closed; }});
      streams.push_back(std::move(stream));
    });
  }

  Process process;
  std::unique_ptr<Listener> listener;
  std::vector<std::unique_ptr<Stream>> streams;
  int closed = 0;
};

}  // namespace

TEST_CASE("a loop in which no time passes ends the simulation") {
  Simulation simulation(1);
  Process process(simulation);
  const Duration step = GENERATE(0ns, 1ns);
  int iteration_count = 0;
  std::function<void()> schedule_next = [&] {
    ++iteration_count;
    process.schedule_task(step, [&] { schedule_next(); });
  };
  schedule_next();
  const auto run_simulation = [&] {
    simulation.run_until([&] { return iteration_count > 5'000'000; });
  };
  if (step == 0ns) {
    CHECK_THROWS_WITH(run_simulation(), Catch::Contains("no time passes"));
  } else {
    CHECK_NOTHROW(run_simulation());
  }
}

TEST_CASE("simulated timers fire by time and then in order, unless cancelled") {
  Simulation simulation(1);
  Process process(simulation);
  Random random(7);
  std::map<std::pair<Time, int>, TimerId> pending;
  std::vector<TimerId> fired;
  for (int number = 0; number < 5000; ++number) {
    const Duration delay = random.next_below(50) * 1ms;
    const std::pair key(process.get_time() + delay, number);
    pending[key] = process.schedule_task(delay, [&, key] {
      REQUIRE(pending.begin()->first == key);
      REQUIRE(process.get_time() == key.first);
      fired.push_back(pending.extract(key).mapped());
    });
    if (random.next_bool(1, 3)) {
      process.cancel_timer(
          pending.extract(std::next(pending.begin(), random.next_below(pending.size()))).mapped());
    }
    if (!fired.empty()) process.cancel_timer(random.pick_element(fired));
    if (random.next_bool(1, 20)) sleep_for(process, 10ms);
  }
  process.run_until([&] { return pending.empty(); });
  CHECK_THROWS_AS(process.run_until([] { return false; }), HarnessError);
}

TEST_CASE("a simulated pause holds tasks, and a kill drops them") {
  Simulation simulation(1);
  Process loop(simulation);
  Process process(simulation);
  std::string ran;
  process.schedule_task(1s, [&] { ran += 'a'; });
  const TimerId cancelled = process.schedule_task(2s, [&] { ran += 'x'; });
  process.schedule_task(3s, [&] { ran += 'b'; });
  process.schedule_task(9s, [&] { ran += 'y'; });
  process.pause_process();
  sleep_for(loop, 5s);
  CHECK(ran.empty());
  process.cancel_timer(cancelled);
  process.resume_process();
  sleep_for(loop, 1s);
  process.kill_process();
  sleep_for(loop, 9s);
  CHECK(ran == "ab");
}

TEST_CASE("simulated streams") {
  Simulation simulation(1);
  Process loop(simulation);
  EchoServer server(simulation);
  std::string events;
  const auto open_stream = [&](const Endpoint& to) {
    auto stream = loop.open_connection(to);
    stream->start_reading({.on_connect = [&] { events += '['; },
                           .on_receive = [&](std::string_view bytes) { events += bytes; },
                           .on_close = [&](const CloseReason&) { events += ']'; }});
    return stream;
  };
  auto stream = open_stream(address);
  stream->send_bytes("a");
  stream->send_bytes("b");
  sleep_for(loop, 1s);
  REQUIRE(events == "[ab");

  SECTION("a paused server responds late") {
    server.process.pause_process();
    stream->send_bytes("c");
    sleep_for(loop, 1s);
    CHECK(events == "[ab");
    server.process.resume_process();
    sleep_for(loop, 1s);
    CHECK(events == "[abc");
  }
  SECTION("a kill closes streams after their last bytes, and refuses new ones") {
    server.streams[0]->send_bytes("c");
    server.process.kill_process();
    sleep_for(loop, 1s);
    const auto refused = open_stream(address);
    sleep_for(loop, 1s);
    CHECK(events == "[abc]]");
  }
  SECTION("a handler may destroy its stream") {
    stream = loop.open_connection(address);
    stream->start_reading({.on_receive = [&](std::string_view) { stream.reset(); }});
    stream->send_bytes("c");
    sleep_for(loop, 1s);
    CHECK(server.closed == 2);
  }
}

TEST_CASE("a simulated power loss keeps what was synced, and loses or tears the rest") {
  std::set<std::string> outcomes;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Simulation simulation(seed);
    Process process(simulation);
    MemoryDisk disk(simulation.fork_random());
    disk.mount_on_host(process);
    disk.append_to_file("draft", "safe");
    REQUIRE(wait_for_callback(process, [&](const StatusCallback& done) {
              disk.sync_file("draft", done);
              disk.append_to_file("draft", "at risk");
              disk.rename_file("draft", "log");
            }).is_ok());
    disk.simulate_power_loss();
    const std::string content = disk.read_range("log", 0, 100);
    REQUIRE(content.starts_with("safe"));
    const bool is_prefix = std::string_view("safeat risk").starts_with(content);
    if (content == "safe") {
      outcomes.insert("lost");
    } else {
      outcomes.insert(is_prefix ? "cut" : "garbled");
    }
  }
  CHECK(outcomes.size() == 3);
}

TEST_CASE("simulated disk faults") {
  Simulation simulation(1);
  Process process(simulation);
  MemoryDisk disk(simulation.fork_random());
  disk.mount_on_host(process);
  disk.append_to_file("file", "bytes");
  const auto sync_file = [&] {
    return wait_for_callback(process,
                             [&](const StatusCallback& done) { disk.sync_file("file", done); });
  };

  disk.set_fault(DiskFault::failing);
  CHECK_THROWS_AS(disk.read_range("file", 0, 5), DiskError);
  CHECK_FALSE(sync_file().is_ok());

  disk.set_fault(DiskFault::slow);
  CHECK(sync_file().is_ok());
  CHECK(process.get_time() >= 50ms);

  disk.set_fault(DiskFault::flipped_bits);
  std::set<std::string> reads;
  for (int i = 0; i < 40; ++i) reads.insert(disk.read_range("file", 0, 5));
  CHECK(reads.size() > 1);

  disk.set_fault(DiskFault::full);
  CHECK_THROWS_AS(disk.append_to_file("file", "more"), DiskError);
  CHECK(disk.read_range("file", 0, 5) == "bytes");
}
