#include <atomic>
#include <mutex>

#include "cluster/loopback/addresses.h"
#include "platform/http_server.h"
#include "runtime/real/loop.h"
#include "tests/e2e_targets/daemon_cluster_fixture.h"

namespace faultline::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

class WebhookReceiver {
 public:
  WebhookReceiver() {
    thread_ = std::jthread([this](const std::stop_token& stop) {
      loop_->run_until([&] { return stop.stop_requested(); });
    });
  }

  std::string get_url() const { return "http://" + address_ + ":8080/secret-token"; }
  Arguments take_bodies() {
    const std::lock_guard lock(mutex_);
    return std::exchange(bodies_, {});
  }

  std::atomic<int> code = 200;

 private:
  std::mutex mutex_;
  Arguments bodies_;
  std::unique_ptr<RealLoop> loop_ = make_real_loop();
  LoopbackAddresses addresses_{*loop_};
  std::string address_ = addresses_.get_listen_address(0);
  std::unique_ptr<Listener> server_ =
      serve_http(*loop_, {address_, 8080}, [this](const IncomingHttpRequest& call) {
        const std::lock_guard lock(mutex_);
        bodies_.push_back(call.body);
        call.respond_json(code, '"' + call.path + '"');
      });
  std::jthread thread_;
};

const std::string valid_run = "run --seed 1 --time-limit 10 --nemesis none";
const std::string invalid_run = "run --seed 1 --time-limit 30 --nemesis clock --forbid lost-write";

TEST_CASE("a result reaches JUnit, Markdown and Prometheus, even if the test cannot start") {
  const TestDirectory directory;
  const std::string files = " --junit ci/junit.xml --summary ci/summary.md --prometheus ci/m.prom";
  const auto read_report = [&](const char* name) {
    return read_file(directory.get_path() / "ci" / name);
  };
  expect_exit_code(1, make_faultline_command(invalid_run + files), directory);
  CHECK_THAT(read_report("junit.xml"), Contains(R"(failures="1")"));
  CHECK_THAT(read_report("summary.md"),
             Contains("invalid (anomaly)") && Contains("| lost-write |"));
  CHECK_THAT(
      read_report("m.prom"),
      Contains("faultline_verdict{test=\"register\",target=\"sim\",verdict=\"invalid\"} 1\n") &&
          Contains(R"(anomaly="lost-write",cause="clock-skew",allowed="false"})"));

  expect_exit_code(254, make_faultline_command("run --target <a\"b>.toml" + files), directory);
  CHECK_THAT(read_report("junit.xml"), Contains(R"(errors="1")") && Contains("&lt;a"));
  CHECK_THAT(read_report("summary.md"), Contains("| lost-write |") && Contains(R"(\<a"b\>.toml)"));
  CHECK_THAT(read_report("m.prom"), Contains(R"(target="<a\"b>.toml",reason="bad-input"} 1)"));

  for (const std::string bad_arguments :
       {"run --time-limt 2s", "suite --webhook env:NOT_SET_AT_ALL"}) {
    std::filesystem::remove_all(directory.get_path() / "ci");
    expect_exit_code(254, make_faultline_command(bad_arguments + files), directory);
    CHECK_THAT(read_report("m.prom"), Contains(R"(reason="bad-input"} 1)"));
  }

  CHECK_THAT(expect_exit_code(254, make_faultline_command("run --prometheus ci"), directory),
             Contains("not a file"));
}

TEST_CASE("the webhook is called for the chosen results, and its URL stays secret") {
  const TestDirectory directory;
  WebhookReceiver receiver;
  const auto collect_webhook_calls = [&](int code, const std::string& arguments) {
    const Arguments command = Arguments{"env", "HOOK=" + receiver.get_url()} +
                              make_faultline_command(arguments + " --webhook env:HOOK");
    CHECK_THAT(expect_exit_code(code, command, directory), !Contains("secret-token"));
    return receiver.take_bodies();
  };
  CHECK(collect_webhook_calls(0, valid_run).empty());
  CHECK(collect_webhook_calls(0, valid_run + " --notify-on VALID").size() == 1);
  CHECK(collect_webhook_calls(1, invalid_run + " --notify-on locked,unhealthy").empty());
  CHECK_THAT(collect_webhook_calls(1, invalid_run + " --notify-on anomaly").at(0),
             Contains(R"("verdict":"invalid")") && Contains(R"("text":"faultline: invalid)"));
  CHECK_THAT(collect_webhook_calls(254, "run --workload absent.toml").at(0),
             Contains(R"("reason":"bad-input")"));
  CHECK(collect_webhook_calls(254, valid_run + " --notify-on lockd").empty());
  CHECK_FALSE(has_recorded(directory, "secret-token"));

  receiver.code = 503;
  CHECK(collect_webhook_calls(1, invalid_run).size() == 3);
  receiver.code = 404;
  CHECK(collect_webhook_calls(255, valid_run + " --notify-on valid").size() == 1);
}

TEST_CASE("a cluster that is down calls the webhook, and the runner's own failure does not") {
  const DaemonClusterFixture cluster("dc1:2");
  WebhookReceiver receiver;
  const auto get_calls = [&](int code, const std::string& read_report) {
    cluster.run_command(code, "run --notify-on invalid,not-recovered --target " + read_report +
                                  " --webhook " + receiver.get_url());
    return receiver.take_bodies();
  };
  cluster.replace_keys({"kill"}, "kill = ['no-such-program']");
  CHECK(get_calls(255, "other.toml").empty());
  cluster.run_command(0, "cluster do kill n2");
  CHECK_THAT(get_calls(2, "cluster.toml").at(0), Contains(R"("reason":"unhealthy")"));
  cluster.run_command(0, "cluster do kill n1");
  CHECK_THAT(get_calls(255, "cluster.toml").at(0), Contains(R"("reason":"unreachable")"));
}

TEST_CASE("a scenario's expected anomaly does not make an unknown run valid") {
  const TestDirectory directory;
  directory.create_file("skew.toml",
                        "format = 1\nnemesis = 'clock'\nexpect = ['lost-write:clock-skew']\n");
  expect_exit_code(0, make_faultline_command("run skew.toml --seed 1"), directory);
  CHECK_THAT(
      expect_exit_code(2, make_faultline_command("run skew.toml --seed 1 --read-fraction 0 --json"),
                       directory),
      Contains(R"("reason": "no-read")"));
}

TEST_CASE("an HTTP server rejects a foreign Host header") {
  const TestDirectory directory;
  const WebhookReceiver receiver;
  const auto get_code = [&](const std::string& header) {
    return expect_exit_code(0,
                            {"curl", "-s", "--noproxy", "*", "-o", "/dev/null", "-w",
                             "%{http_code}", "-H", header, receiver.get_url()},
                            directory);
  };
  for (const char* header : {"Accept: */*", "Host: LocalHost:8080", "Host: [::1]:8080"}) {
    CHECK(get_code(header) == "200");
  }
  for (const char* header :
       {"Host: a.example", "Host: 127.0.0.1.example:8080", "Host: 192.0.2.1"}) {
    CHECK(get_code(header) == "403");
  }
}

}  // namespace
}  // namespace faultline::testing
