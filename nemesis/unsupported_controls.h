#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/target.h"
#include "runtime/wait.h"

namespace faultline {

// A null object for the controls that a target lacks: each operation fails.
class UnsupportedControls final : ProcessControl,
                                  NetworkControl,
                                  ClockControl,
                                  DiskControl,
                                  AdminControl,
                                  MembershipControl {
 public:
  explicit UnsupportedControls(Target& target) : target_(target) {}

  // Returns `controls` with each null pointer replaced by this object.
  TargetControls fill_missing(TargetControls controls) {
    if (controls.process == nullptr) controls.process = this;
    if (controls.network == nullptr) controls.network = this;
    if (controls.clock == nullptr) controls.clock = this;
    if (controls.disk == nullptr) controls.disk = this;
    if (controls.admin == nullptr) controls.admin = this;
    if (controls.membership == nullptr) controls.membership = this;
    return controls;
  }

 private:
  void control_process(NodeId /*node*/, ProcessAction /*action*/, StatusCallback done) override {
    report_unsupported("process control", std::move(done));
  }
  void set_link_rules(std::vector<LinkRule> /*rules*/, StatusCallback done) override {
    report_unsupported("link rules", std::move(done));
  }
  void set_clock_offset(NodeId /*node*/, Duration /*offset*/, StatusCallback done) override {
    report_unsupported("clock offsets", std::move(done));
  }
  void set_disk_fault(NodeId /*node*/, DiskFault /*fault*/, StatusCallback done) override {
    report_unsupported("disk faults", std::move(done));
  }
  void run_admin_command(NodeId /*node*/, const AdminCommand& /*command*/,
                         StatusCallback done) override {
    report_unsupported("admin commands", std::move(done));
  }
  void add_node(const NodeInfo& /*node_info*/, bool /*should_bootstrap*/,
                StatusCallback done) override {
    report_unsupported("adding nodes", std::move(done));
  }
  // FaultInjector rejects a reconfiguration beforehand, since this method cannot fail.
  void reconfigure_node(NodeId /*node*/, const NodeInfo& /*node_info*/,
                        const Settings& /*changes*/) override {}

  void report_unsupported(std::string_view feature, StatusCallback done) {
    post_completion(target_.get_loop(), std::move(done),
                    Status::make_failure("the target does not support " + std::string(feature)));
  }

  Target& target_;
};

}  // namespace faultline
