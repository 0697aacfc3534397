#include "cluster/local/target.h"

#include <fmt/core.h>

#include "cluster/local/admin_api.h"
#include "cluster/loopback/target.h"
#include "cluster/sim/target.h"
#include "internode/framing.h"

namespace faultline {
namespace local {
namespace {

class BundledBackend final : public NodeBackend {
 public:
  BundledBackend(HttpClient& http, const ClusterConfig& config)
      : http_(http), bug_(config.bug), executable_(config.node_executable) {}

  Duration get_poll_interval() const override { return 5ms; }

  LaunchOptions prepare_launch(const NodeSetup& node) override {
    std::vector<std::string> arguments{
        executable_.empty() ? get_faultline_executable() : executable_, "node"};
    const auto add_flag = [&](std::string_view name, const auto& value) {
      arguments.push_back(fmt::format("--{}={}", name, value));
    };
    add_flag("address", node.listen_address);
    add_flag("broadcast-address", internode::format_address(node.broadcast_address));
    add_flag("data", node.get_data_directory().string());
    add_flag("clock-file", get_clock_file(node).string());
    add_flag("dc", node.node_info.dc);
    add_flag("rack", node.node_info.rack);
    for (const Token token : node.node_info.tokens) add_flag("tokens", token);
    for (const internode::Address seed : node.seeds)
      add_flag("seeds", internode::format_address(seed));
    for (const auto& [key, value] : node.settings)
      add_flag("set", fmt::format("{}={}", key, value));
    if (!bug_.empty()) add_flag("bug", bug_);
    if (node.join_mode != JoinMode::immediate)
      arguments.emplace_back(node.join_mode == JoinMode::replace ? "--replace" : "--bootstrap");

    for (const auto& [path, count] : std::exchange(coverage_counts_[node.id], {}))
      previous_coverage_counts_[path] += count;
    return {std::move(arguments)};
  }

  std::string parse_exit_reason(const NodeSetup&, const std::string& output) const override {
    constexpr std::string_view prefix = "faultline: ";
    const std::string line = get_last_line(output);
    return line.starts_with(prefix) ? line.substr(prefix.size()) : line;
  }

  void get_status(const NodeSetup& node, StatusHandler handler) override {
    http_.send_request(make_status_request(node.listen_address),
                       [this, id = node.id, handler](const HttpReply& reply) {
                         handler(process_status_reply(id, reply));
                       });
  }

  void run_admin_request(const NodeSetup& node, const server::AdminRequest& request,
                         StatusCallback done) override {
    http_.send_request(make_admin_request(node.listen_address, request),
                       [done](const HttpReply& reply) {
                         done(reply.status.is_ok() ? Status()
                                                   : Status::make_failure(parse_json_error(
                                                         reply.body, reply.status.get_message())));
                       });
  }

  Duration set_clock_offset(const NodeSetup& node, Duration offset) override {
    ClockFile(get_clock_file(node)).set_offset(offset);
    return 0s;
  }

  // For a killed node, the counts are those of its last status report.
  std::map<std::string, std::uint64_t> get_coverage_counts(
      const std::vector<NodeSetup>& responsive_nodes) override {
    for (const NodeSetup& node : responsive_nodes)
      process_status_reply(node.id, send_http_request(make_status_request(node.listen_address)));
    CoverageCounts total = previous_coverage_counts_;
    for (const auto& [node, counts] : coverage_counts_) {
      for (const auto& [path, count] : counts) total[path] += count;
    }
    return total;
  }

 private:
  using CoverageCounts = std::map<std::string, std::uint64_t>;

  static std::filesystem::path get_clock_file(const NodeSetup& node) {
    return node.directory / "clock";
  }

  std::optional<server::NodeStatus> process_status_reply(NodeId node, const HttpReply& reply) {
    std::optional<NodeStatusReport> report = parse_status_report(reply);
    if (!report) return std::nullopt;
    coverage_counts_[node] = std::move(report->coverage_counts);
    return std::move(report->status);
  }

  HttpClient& http_;
  std::string bug_;
  std::filesystem::path executable_;
  std::map<NodeId, CoverageCounts> coverage_counts_;  // of each node's current incarnation
  CoverageCounts previous_coverage_counts_;
};

}  // namespace
}  // namespace local

TargetProfile get_local_profile(const ClusterConfig& config) {
  TargetProfile profile = get_sim_profile(config);
  profile.capabilities = get_loopback_capabilities(config);
  return profile;
}

std::unique_ptr<Target> make_local_target(const ClusterConfig& config) {
  return make_loopback_target(config, [&](Host&, HttpClient& http) {
    return std::make_unique<local::BundledBackend>(http, config);
  });
}

std::filesystem::path get_faultline_executable() {
  constexpr const char* self = "/proc/self/exe";
  const std::filesystem::path path = std::filesystem::read_symlink(self);

  // With `path`, `ps` shows the program name, but an upgrade since startup may have removed it.
  return std::filesystem::exists(path) ? path : self;
}

}  // namespace faultline
