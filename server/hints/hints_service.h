#pragma once

#include <functional>
#include <map>

#include "server/context.h"
#include "server/hints/hint_files.h"
#include "server/lazy_periodic_task.h"
#include "server/messaging/messaging_service.h"

namespace faultline::server {

// Hinted handoff, on Cassandra's schedule: buffers are flushed every `hints_flush_period`, and
// every 10 s the closed files of each live target are sent and its open file is closed. The content
// of a hint is opaque to this class.
class HintsService {
 public:
  using HintApplier = std::function<void(const Hint&, StatusCallback)>;

  HintsService(ServerContext& context, MemberTable& members, MessagingService& messaging);

  // Sets the function that applies the hints that this node receives.
  void set_applier(HintApplier applier) { applier_ = std::move(applier); }

  // Whether the settings currently allow a hint for `target`.
  bool should_hint(NodeId target) const;
  void store_hint(NodeId target, const Hint& hint);
  // Makes all stored hints durable.
  void sync_hints(StatusCallback done);

  void on_node_up() { dispatch_task_.schedule_run(); }
  void on_node_left(NodeId target);
  // Sends all hints to `new_owner`, which delivers them instead of this node.
  void transfer_hints(NodeId new_owner, StatusCallback done);

  bool has_pending_hints() const;

 private:
  struct HintQueue {
    HintFiles files;
    bool is_sending = false;
  };

  HintQueue& get_queue(NodeId target);
  Status flush_buffers();
  void dispatch_hints();
  void send_hints(NodeId target, NodeId recipient, const StatusCallback& done);
  void send_page(NodeId target, NodeId recipient, const StatusCallback& done);
  void handle_hint(const RequestHeader& request, ByteReader in);

  ServerContext& context_;
  MemberTable& members_;
  MessagingService& messaging_;
  HintApplier applier_;
  std::map<NodeId, HintQueue> queues_;
  LazyPeriodicTask flush_task_;
  LazyPeriodicTask dispatch_task_;
};

}  // namespace faultline::server
