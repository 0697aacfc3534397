#include "server/kv/handoff.h"

#include <algorithm>

#include "base/contains.h"
#include "runtime/wait.h"
#include "server/kv/transfer.h"

namespace faultline::kv {
namespace {

constexpr Duration handoff_period = 1s;

}  // namespace

HandoffManager::HandoffManager(NodeContext& node_context)
    : node_context_(node_context),
      handoff_task_(node_context.context.host, handoff_period, handoff_period,
                    [this] { run_handoff(); }) {
  node_context.replica_store.on_handoff_needed = [this] { schedule_handoff(); };
}

void HandoffManager::schedule_handoff() {
  is_pending_ = true;
  handoff_task_.schedule_run();
}

// Returns an empty list if the object belongs on this node.
std::vector<Address> HandoffManager::get_new_owners(Address primary, const ObjectKey& name) const {
  std::vector<Address> primaries = node_context_.peers.get_routes().get_primaries(
      name.position, node_context_.buckets.get_config(name.bucket).n);
  if (!contains(primaries, primary)) return primaries;
  return primary == node_context_.peers.get_local_address() ? std::vector<Address>()
                                                            : std::vector{primary};
}

void HandoffManager::run_handoff() {
  if (is_running_ || !node_context_.has_ring_view) {
    schedule_handoff();
    return;
  }
  const auto handoffs = std::make_shared<std::vector<PendingHandoff>>();
  // Keyed by the new owner, and by whether this node stored the objects as a fallback.
  std::map<std::pair<Address, bool>, std::vector<StoredObject>> batches;
  is_pending_ = false;
  node_context_.replica_store.for_each_object([&](Address primary, const ObjectKey& name,
                                                  std::string_view object) {
    const std::vector<Address> new_owners = get_new_owners(primary, name);
    if (new_owners.empty()) return;
    schedule_handoff();
    if (!std::ranges::all_of(
            new_owners, [&](Address new_owner) { return node_context_.peers.is_up(new_owner); }))
      return;
    const PendingHandoff& handoff =
        handoffs->emplace_back(PendingHandoff{{primary, name, std::string(object)}, new_owners});
    for (const Address new_owner : new_owners)
      batches[{new_owner, primary != node_context_.peers.get_local_address()}].push_back(
          handoff.stored_object);
  });
  if (batches.empty()) return;

  is_running_ = true;
  const auto failed = std::make_shared<std::set<Address>>();
  const StatusCallback on_transfer_done =
      make_countdown_callback(batches.size(), [this, handoffs, failed](const Status&) {
        is_running_ = false;
        if (node_context_.bug == Bug::handoff_unconfirmed) failed->clear();
        for (const auto& [stored_object, new_owners] : *handoffs) {
          if (std::ranges::none_of(
                  new_owners, [&](Address new_owner) { return failed->contains(new_owner); }) &&
              new_owners == get_new_owners(stored_object.primary, stored_object.name)) {
            node_context_.replica_store.erase_if_unchanged(stored_object);
          }
        }
      });
  for (const auto& [destination, stored_objects] : batches) {
    transfer_objects(
        node_context_, destination.first,
        destination.second ? internode::Verb::hint : internode::Verb::stream_push, stored_objects,
        [new_owner = destination.first, failed, on_transfer_done](const Status& status) {
          if (!status.is_ok()) failed->insert(new_owner);
          on_transfer_done(status);
        });
  }
}

}  // namespace faultline::kv
