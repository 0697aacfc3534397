#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cluster/existing/member.h"

// Builds the commands for each fault, with their variables expanded. Each function throws
// InputError for a variable that has no value.
namespace faultline::existing {

struct FaultType {
  Capability capability;
  std::string_view name;        // in `allow`, and the key of its command
  std::string_view revert_key;  // the key of the command that reverts it
};

inline constexpr FaultType partition_fault{Capability::partition, "partition", "heal"};
inline constexpr FaultType kill_fault{Capability::kill, "kill", "start"};
inline constexpr FaultType pause_fault{Capability::pause, "pause", "resume"};
inline constexpr FaultType clock_fault{Capability::clock, "clock", "clock"};
inline constexpr std::array fault_types{&partition_fault, &pause_fault, &kill_fault, &clock_fault};

using HostCommands = std::vector<HostCommand>;

// The commands for one node. A partition requires the variable `peers`, the space-separated
// addresses that the node may not send to. A clock fault requires `offset`, in seconds.
class FaultScripts {
 public:
  FaultScripts(const ClusterFile& file, TemplateVariables variables)
      : file_(file), variables_(std::move(variables)) {}

  // The commands fail unless the host has the prerequisites of `fault_type`.
  HostCommands make_check_commands(const FaultType& fault_type) const;
  // The commands schedule the revert at the deadline before they inject the fault.
  HostCommands make_inject_commands(const FaultType& fault_type) const;
  // The commands extend the deadline.
  HostCommands make_renew_commands(const FaultType& fault_type) const;
  HostCommands make_revert_commands(const FaultType& fault_type) const;
  // Requires the variables `keyspace` and `tables`. Returns nullopt if an HTTP API is to be used.
  std::optional<HostCommand> make_admin_command(AdminOperation verb, bool uses_nodetool) const;
  HostCommand make_nodetool_command(const std::vector<std::string>& arguments) const;
  // The cluster file's command for `key`, if it has one.
  std::optional<HostCommand> get_user_command(std::string_view key) const;

 private:
  std::optional<HostCommand> expand_user_command(std::string_view key,
                                                 const TemplateVariables& variables) const;
  HostCommand make_inject_command(const FaultType& fault_type) const;
  HostCommand make_revert_command(const FaultType& fault_type) const;
  std::string format_alive_function() const;
  std::string format_nftables_rules() const;
  bool has_builtin_expiry(const FaultType& fault_type) const;
  HostCommand make_watchdog_command(const FaultType& fault_type, bool is_armed) const;

  const ClusterFile& file_;
  TemplateVariables variables_;
};

}  // namespace faultline::existing
