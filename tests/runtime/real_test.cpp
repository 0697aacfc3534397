#include <thread>

#include <catch2/catch.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "runtime/real/disk.h"
#include "runtime/real/loop.h"
#include "runtime/wait.h"
#include "tests/support/paths.h"

namespace faultline {
namespace {

// A loopback address derived from the process ID, so that several test processes can run at once.
Endpoint get_test_endpoint() {
  const int id = getpid();
  return {fmt::format("127.{}.{}.{}", 192 + (id >> 16), id >> 8 & 255, id & 255), 19000};
}

TEST_CASE("real timers fire in order, unless cancelled") {
  const auto loop = make_real_loop();
  std::string order;
  loop->schedule_task(200ms, [&] { order += 'c'; });
  loop->schedule_task(0s, [&] { order += 'a'; });
  loop->schedule_task(0s, [&] { order += 'b'; });
  for (int count = 0; count < 5000; ++count)
    loop->cancel_timer(loop->schedule_task(1ms, [&] { order += 'x'; }));
  loop->run_until([&] { return order.ends_with('c'); });
  CHECK(order == "abc");
  CHECK(loop->get_time() >= 200ms);
}

TEST_CASE("a chain of timers does not starve another thread's task") {
  const auto loop = make_real_loop();
  Task spin = [&] { loop->schedule_task(0s, spin); };
  spin();
  bool ran = false;
  const std::jthread other([&] { loop->post_task([&] { ran = true; }); });
  loop->run_until([&] { return ran; });
  CHECK(ran);
}

TEST_CASE("a destroyed socket stream still delivers its buffered bytes") {
  const auto loop = make_real_loop();
  std::string sent(20'000'000, 'x');
  for (std::size_t offset = 0; offset < sent.size(); offset += 997)
    sent[offset] = static_cast<char>(offset);
  std::unique_ptr<Stream> server;
  const auto listener =
      loop->open_listener(get_test_endpoint(), [&](std::unique_ptr<Stream> stream) {
        server = std::move(stream);
        server->start_reading(
            {.on_receive =
                 [&](std::string_view) {
                   server->send_bytes(sent);
                   server.reset();
                 },
             .on_close = [](const CloseReason&) { FAIL("a handler ran after its stream"); }});
      });
  CHECK_THROWS_WITH(loop->open_listener(get_test_endpoint(), {}),
                    Catch::Contains("already in use"));

  std::string received;
  std::string reason;
  const auto client = loop->open_connection(get_test_endpoint());
  client->send_bytes("!");
  client->start_reading(
      {.on_receive = [&](std::string_view bytes) { received += bytes; },
       .on_close = [&](const CloseReason& close_reason) { reason = close_reason.message; }});
  loop->run_until([&] { return !reason.empty(); });
  CHECK(reason == "closed by the peer");
  CHECK((received == sent));
}

TEST_CASE("a refused connection closes with the reason") {
  const auto loop = make_real_loop();
  std::string reason;
  const auto client = loop->open_connection(get_test_endpoint());
  client->start_reading(
      {.on_close = [&](const CloseReason& close_reason) { reason = close_reason.message; }});
  loop->run_until([&] { return !reason.empty(); });
  CHECK(reason == "Connection refused");
}

TEST_CASE("the real disk appends, syncs, renames and removes") {
  const testing::TestDirectory directory;
  const auto loop = make_real_loop();
  const auto disk = make_real_disk(*loop, directory.get_path() / "data");
  disk->append_to_file("b", "hello ");
  disk->append_to_file("b", "world");
  disk->append_to_file("a", "old");
  CHECK(wait_for_callback(*loop, [&](const StatusCallback& done) {
          disk->sync_file("b", done);
        }).is_ok());
  CHECK_FALSE(wait_for_callback(*loop, [&](const StatusCallback& done) {
                disk->sync_file("c", done);
              }).is_ok());
  CHECK(disk->list_files() == std::vector<std::string>{"a", "b"});
  disk->rename_file("b", "a");
  CHECK(disk->get_file_size("a") == 11);
  CHECK(disk->read_range("a", 6, 100) == "world");
  CHECK(disk->read_range("a", 50, 1).empty());
  disk->remove_file("a");
  CHECK_THROWS_AS(disk->read_range("a", 0, 1), DiskError);
}

}  // namespace
}  // namespace faultline
