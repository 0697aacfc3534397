#include "server/hints/hints_service.h"

#include <algorithm>

#include "base/contains.h"
#include "runtime/wait.h"

namespace faultline::server {
namespace {

constexpr Duration dispatch_period = 10s;
// Cassandra starts dispatching shortly after it starts flushing.
constexpr Duration initial_dispatch_delay = dispatch_period + 2s;
constexpr std::uint64_t max_page_size = 32 << 10;

}  // namespace

HintsService::HintsService(ServerContext& context, MemberTable& members,
                           MessagingService& messaging)
    : context_(context),
      members_(members),
      messaging_(messaging),
      flush_task_(context.host, context.settings.hints_flush_period,
                  context.settings.hints_flush_period, [this] { flush_buffers(); }),
      dispatch_task_(context.host, initial_dispatch_delay, dispatch_period,
                     [this] { dispatch_hints(); }) {
  for (const auto target : HintFiles::list_targets(context.disk))
    get_queue(members.get_or_add_id(target));
  messaging.register_handler(Verb::hint,
                             [this](const RequestHeader& request, std::string_view payload) {
                               handle_hint(request, ByteReader(payload));
                             });
}

bool HintsService::should_hint(NodeId target) const {
  const NodeSettings& settings = context_.settings;
  const Member& member = members_[target];
  if (!settings.hinted_handoff_enabled || target == self) return false;
  if (contains(settings.hinted_handoff_disabled_datacenters, members_.get_dc(target))) {
    return false;
  }
  if (!member.is_alive && context_.host.get_time() - member.down_since > settings.max_hint_window) {
    return false;
  }
  const auto queue = queues_.find(target);
  if (queue == queues_.end()) return true;
  const HintFiles& files = queue->second.files;
  if (settings.hint_window_persistent_enabled && files.get_oldest_timestamp() &&
      context_.host.get_wall_clock() - *files.get_oldest_timestamp() >
          to_micros(settings.max_hint_window)) {
    return false;
  }
  return settings.max_hints_size_per_host == 0 ||
         files.get_bytes_on_disk() <= settings.max_hints_size_per_host;
}

void HintsService::store_hint(NodeId target, const Hint& hint) {
  if (members_[target].state.member_status == MemberStatus::left) return;
  context_.coverage.record_hit(CoveragePoint::hint_stored);
  get_queue(target).files.add_hint(hint);
  flush_task_.schedule_run();
}

void HintsService::sync_hints(StatusCallback done) {
  const StatusCallback synced = make_countdown_callback(queues_.size() + 1, std::move(done));
  const auto skip_sync = [&] { context_.host.schedule_task(0ns, [synced] { synced({}); }); };
  context_.host.schedule_task(0ns, [synced, flushed = flush_buffers()] { synced(flushed); });
  for (auto& [target, queue] : queues_) {
    const std::optional<std::string> file = queue.files.close_open_file();
    if (file) {
      context_.disk.sync_file(*file, synced);
    } else {
      skip_sync();
    }
  }
}

void HintsService::on_node_left(NodeId target) {
  const auto queue = queues_.find(target);
  if (queue != queues_.end()) queue->second.files.remove_all();
}

void HintsService::transfer_hints(NodeId new_owner, StatusCallback done) {
  if (std::ranges::any_of(queues_, [](const auto& entry) { return entry.second.is_sending; })) {
    context_.host.schedule_task(
        100ms, [this, new_owner, done = std::move(done)] { transfer_hints(new_owner, done); });
    return;
  }
  const StatusCallback sent = make_countdown_callback(queues_.size() + 1, std::move(done));
  context_.host.schedule_task(0ns, [sent, flushed = flush_buffers()] { sent(flushed); });
  for (auto& [target, queue] : queues_) {
    queue.files.close_open_file();
    send_hints(target, new_owner, sent);
  }
}

bool HintsService::has_pending_hints() const {
  return std::ranges::any_of(queues_,
                             [](const auto& entry) { return !entry.second.files.empty(); });
}

HintsService::HintQueue& HintsService::get_queue(NodeId target) {
  const auto existing = queues_.find(target);
  if (existing != queues_.end()) return existing->second;
  return queues_.emplace(target, HintQueue{HintFiles(context_.disk, members_[target].address)})
      .first->second;
}

Status HintsService::flush_buffers() {
  Status result;
  for (auto& [target, queue] : queues_) {
    const Status flushed = queue.files.flush_buffer(context_.host.get_wall_clock());
    if (!flushed.is_ok()) result = flushed;
  }
  if (!result.is_ok()) flush_task_.schedule_run();
  dispatch_task_.schedule_run();
  return result;
}

void HintsService::dispatch_hints() {
  for (auto& [target, queue] : queues_) {
    if (members_[target].state.member_status == MemberStatus::left) queue.files.remove_all();
    if (!members_[target].is_alive || queue.files.empty()) continue;
    dispatch_task_.schedule_run();
    if (queue.is_sending) continue;
    if (queue.files.has_closed_file()) send_hints(target, target, [](const Status&) {});
    if (const auto file = queue.files.close_open_file())
      context_.disk.sync_file(*file, [](const Status&) {});
  }
}

void HintsService::send_hints(NodeId target, NodeId recipient, const StatusCallback& done) {
  get_queue(target).is_sending = true;
  send_page(target, recipient, [this, target, done](const Status& status) {
    get_queue(target).is_sending = false;
    done(status);
  });
}

// A page is sent again at the next dispatch unless all its hints are acknowledged.
void HintsService::send_page(NodeId target, NodeId recipient, const StatusCallback& done) {
  HintFiles& files = get_queue(target).files;
  if (!files.has_closed_file()) {
    done({});
    return;
  }
  if (!members_[recipient].is_alive) {
    done(Status::make_failure(members_.format_address(recipient) + " is down"));
    return;
  }

  // The throttle is divided on the assumption that every other node is also sending hints.
  const std::uint64_t sender_count =
      std::max<std::size_t>(members_.select_nodes(&Member::has_tokens).size(), 2) - 1;
  const std::uint64_t throttle = context_.settings.hinted_handoff_throttle;
  const std::uint64_t rate = std::max<std::uint64_t>(throttle / sender_count, 1);
  std::vector<Hint> page;
  try {
    page = files.peek_hints(throttle == 0 ? max_page_size : std::min(rate / 10, max_page_size));
  } catch (const DiskError& error) {
    context_.host.write_log(std::string("cannot read hints, retrying at the next dispatch: ") +
                            error.what());
    done(Status::make_failure(error.what()));
    return;
  }
  std::uint64_t bytes = 0;
  for (const Hint& hint : page) bytes += hint.write.size() + sizeof hint.created_at * 2;
  const Duration pause = throttle == 0 ? 0ns
                                       : Duration(1s) * static_cast<std::int64_t>(bytes) /
                                             static_cast<std::int64_t>(rate);

  const StatusCallback acknowledged =
      make_countdown_callback(page.size() + 1, [=, this, &files](const Status& status) {
        if (!status.is_ok()) {
          done(status);
          return;
        }
        if (files.has_closed_file()) files.advance_cursor();
        send_page(target, recipient, done);
      });
  context_.host.schedule_task(pause, [acknowledged] { acknowledged({}); });
  const Time deadline = context_.host.get_time() + context_.settings.write_request_timeout;
  for (const Hint& hint : page) {
    if (hint.expires_at <= context_.host.get_wall_clock()) {
      context_.coverage.record_hit(CoveragePoint::hint_expired);
      acknowledged({});
      continue;
    }
    const std::string payload = write_to_bytes([&](ByteWriter& out) {
      encode_hint(hint, out);
      out.write_fixed(members_[target].address);
    });
    messaging_.send_request(
        recipient, Verb::hint, payload, deadline,
        [acknowledged](MessagingService::Response response) {
          acknowledged(response ? Status{} : Status::make_failure("a hint was not acknowledged"));
        });
  }
}

void HintsService::handle_hint(const RequestHeader& request, ByteReader in) {
  const Hint hint = decode_hint(in);
  const NodeId target = members_.get_or_add_id(in.read_fixed<internode::Address>());
  if (target != self) {
    store_hint(target, hint);
    messaging_.send_response(request);
    return;
  }
  if (hint.expires_at <= context_.host.get_wall_clock()) {
    context_.coverage.record_hit(CoveragePoint::hint_expired);
    messaging_.send_response(request);
    return;
  }
  context_.coverage.record_hit(CoveragePoint::hint_replay);
  applier_(hint, messaging_.make_ack_callback(request));
}

}  // namespace faultline::server
