#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/time.h"

namespace faultline {

// The equivalents of Cassandra's nodetool operations.
enum class AdminOperation : std::uint8_t {
  flush,
  compact,  // major
  cleanup,
  repair,  // full, over all of the node's ranges
  drain,
  rebuild,
  decommission,
  remove_node,
  replay_batchlog,
};

struct AdminOperationDescriptor {
  AdminOperation operation;
  std::string_view name;  // the nodetool command
};

// In the order of `AdminOperation`.
inline constexpr auto admin_operations = std::to_array<AdminOperationDescriptor>({
    {AdminOperation::flush, "flush"},
    {AdminOperation::compact, "compact"},
    {AdminOperation::cleanup, "cleanup"},
    {AdminOperation::repair, "repair"},
    {AdminOperation::drain, "drain"},
    {AdminOperation::rebuild, "rebuild"},
    {AdminOperation::decommission, "decommission"},
    {AdminOperation::remove_node, "removenode"},
    {AdminOperation::replay_batchlog, "replaybatchlog"},
});

constexpr std::string_view get_name(AdminOperation operation) {
  return admin_operations.at(static_cast<std::size_t>(operation)).name;
}

// The timeout of an admin operation, which may never complete if a partition dropped its messages.
constexpr Duration admin_timeout = 2min;

}  // namespace faultline
