#include "cluster/riak/target.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/errors.h"
#include "cluster/riak/http_format.h"
#include "platform/http_client.h"
#include "runtime/endpoint.h"
#include "runtime/real/loop.h"
#include "topology/layout.h"

namespace faultline::riak {
namespace {

class RiakTarget final : public Target {
 public:
  explicit RiakTarget(const ClusterConfig& config)
      : layout_(config.layout),
        loop_(make_real_loop({.seed = config.seed})),
        nodes_(config.http_contacts) {}

  EventLoop& get_loop() override { return *loop_; }
  const Layout& get_layout() const override { return layout_; }
  Endpoint get_endpoint(NodeId node) const override { return nodes_.at(node); }
  bool is_running(NodeId) override { return true; }

  void start_cluster(const std::filesystem::path&) override {
    for (const Endpoint& node : nodes_) {
      const std::string url = fmt::format("http://{}/ping", format_endpoint(node));
      const Status status = send_http_request({url}).status;
      if (!status.is_ok()) {
        throw ClusterDownError(Reason::unreachable,
                               fmt::format("{}: {}", url, status.get_message()));
      }
    }
  }

  // The API does not expose the ring, and this target injects no faults, so report a healthy view.
  void get_node_view(NodeId, std::function<void(std::optional<NodeView>)> done) override {
    loop_->schedule_task(0s,
                         [done, all = list_all_nodes(layout_)] { done(NodeView{true, all, all}); });
  }

 private:
  Layout layout_;
  std::unique_ptr<RealLoop> loop_;
  std::vector<Endpoint> nodes_;
};

}  // namespace

TargetProfile get_profile(const ClusterConfig&) {
  return {.product = "riak", .is_existing_cluster = true};
}

std::unique_ptr<Target> make_riak_target(const ClusterConfig& config) {
  return std::make_unique<RiakTarget>(config);
}

}  // namespace faultline::riak
