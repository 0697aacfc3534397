#include "cluster/cassandra/target.h"

#include <fmt/core.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "base/files.h"
#include "cluster/cassandra/configuration.h"
#include "cluster/cassandra/jolokia.h"
#include "cluster/cassandra/jvm.h"
#include "cluster/loopback/target.h"
#include "platform/secret.h"
#include "server/settings.h"

namespace faultline {
namespace cassandra {
namespace {

namespace fs = std::filesystem;

CassandraRelease find_configured_release(const ClusterConfig& config) {
  const std::size_t colon = config.target.find(':');
  return find_release(colon == std::string::npos ? "" : config.target.substr(colon + 1));
}

bool has_hint_files(const NodeSetup& node) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(node.get_data_directory() / "hints", ignored)) {
    if (entry.path().extension() == ".hints") return true;
  }
  return false;
}

class CassandraBackend final : public NodeBackend {
 public:
  CassandraBackend(Host& host, HttpClient& http, CassandraRelease release)
      : host_(host), http_(http), release_(std::move(release)) {}

  void on_cluster_starting() override { jvm_.emplace(install_release(release_)); }
  void on_cluster_started() override { jvm_->archive_classes(); }
  Duration get_poll_interval() const override { return 50ms; }

  LaunchOptions prepare_launch(const NodeSetup& node) override {
    std::vector<std::string> options = write_node_configuration(node);
    write_file(node.directory / "jolokia.properties",
               fmt::format("host={}\nuser=faultline\npassword={}\nexecutor=cached\n"
                           "discoveryEnabled=false\ndisableDetectors=true\n",
                           node.listen_address, password_));
    options.push_back(fmt::format("-javaagent:{}=config=jolokia.properties",
                                  jvm_->get_installation().jolokia.string()));
    hint_buffers_[node.id] = {};
    LaunchOptions launch{jvm_->make_command(options, node.directory)};
    if (libfaketime_) {
      if (!fs::exists(get_clock_file(node))) set_clock_offset(node, 0s);
      launch.environment = {
          {"LD_PRELOAD", *libfaketime_},         {"FAKETIME_TIMESTAMP_FILE", get_clock_file(node)},
          {"FAKETIME_CACHE_DURATION", "0"},      {"FAKETIME_DONT_FAKE_MONOTONIC", "1"},
          {"FAKETIME_FORCE_MONOTONIC_FIX", "0"}, {"NO_FAKE_STAT", "1"}};
    }
    return launch;
  }

  // libfaketime removes its semaphore and shared memory on a clean exit, but nodes are always
  // killed.
  void remove_startup_resources(int pid) override {
    sem_unlink(fmt::format("/faketime_sem_{}", pid).c_str());
    shm_unlink(fmt::format("/faketime_shm_{}", pid).c_str());
  }

  std::string parse_exit_reason(const NodeSetup& node, const std::string& output) const override {
    return parse_log_exit_reason(output, node.settings);
  }

  void get_status(const NodeSetup& node, StatusHandler handler) override {
    make_jolokia_client(node).get_status(
        [this, node, handler](auto status, std::uint64_t written_hint_count) {
          if (status && (may_buffer_hints(node, written_hint_count) || has_hint_files(node))) {
            status->has_pending_hints = true;
          }
          handler(status);
        });
  }

  void run_admin_request(const NodeSetup& node, const server::AdminRequest& request,
                         StatusCallback done) override {
    make_jolokia_client(node).run_admin_request(request, std::move(done));
  }

  Duration set_clock_offset(const NodeSetup& node, Duration offset) override {
    if (!libfaketime_ && offset != 0s) throw HarnessError("libfaketime is not installed");
    write_file(get_clock_file(node), fmt::format("{:+.6f}\n", to_seconds(offset)));
    // libfaketime rereads the file when the second of the real clock changes.
    return 1020ms - std::chrono::microseconds(host_.get_wall_clock() % 1'000'000);
  }

  std::map<std::string, std::uint64_t> get_coverage_counts(const std::vector<NodeSetup>&) override {
    return {};
  }

 private:
  struct HintBufferState {
    std::uint64_t written_count = 0;
    Time flush_deadline = 0s;
  };

  static fs::path get_clock_file(const NodeSetup& node) { return node.directory / "clock"; }

  JolokiaClient make_jolokia_client(const NodeSetup& node) const {
    return {host_,
            http_,
            {.url = fmt::format("http://{}:8778/jolokia/", node.listen_address),
             .user = "faultline",
             .password = password_}};
  }

  // A new hint stays in a memory buffer, which no metric shows, until the next flush.
  bool may_buffer_hints(const NodeSetup& node, std::uint64_t written_count) {
    HintBufferState& state = hint_buffers_[node.id];
    if (written_count != state.written_count) {
      const auto specified = node.settings.find("hints_flush_period");
      const Duration period = specified == node.settings.end()
                                  ? server::NodeSettings().hints_flush_period
                                  : parse_duration(specified->second);
      state = {written_count, host_.get_time() + period + 1s};
    }
    return host_.get_time() < state.flush_deadline;
  }

  Host& host_;
  HttpClient& http_;
  CassandraRelease release_;
  std::optional<JvmLauncher> jvm_;
  std::optional<fs::path> libfaketime_ = find_libfaketime();
  std::string password_ = generate_secret();  // JMX can run any code
  std::map<NodeId, HintBufferState> hint_buffers_;
};

}  // namespace
}  // namespace cassandra

TargetProfile get_cassandra_profile(const ClusterConfig& config) {
  if (!config.bug.empty()) throw InputError("only --target sim and local have planted bugs");
  cassandra::check_settings(config.settings);
  TargetProfile profile{.capabilities = get_loopback_capabilities(config),
                        .version = cassandra::find_configured_release(config).version,
                        .product = "cassandra"};
  if (!cassandra::find_libfaketime()) {
    profile.capabilities.erase(Capability::clock);
    profile.remedies[Capability::clock] =
        "install libfaketime; on Debian: apt-get install libfaketime";
  }
  return profile;
}

std::unique_ptr<Target> make_cassandra_target(const ClusterConfig& config) {
  return make_loopback_target(config, [&](Host& host, HttpClient& http) {
    return std::make_unique<cassandra::CassandraBackend>(
        host, http, cassandra::find_configured_release(config));
  });
}

}  // namespace faultline
