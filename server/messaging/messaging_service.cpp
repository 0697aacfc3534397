#include "server/messaging/messaging_service.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace faultline::server {
namespace {

using std::chrono::milliseconds;

// The wall clock is sampled at this period, so a clock jump affects messaging with a delay.
constexpr Duration clock_sample_period = 10s;
// A message timestamp that differs from the local clock by more than this is ignored.
constexpr Duration max_clock_skew = 15min;
constexpr Duration one_way_lifetime = 5min;

class MulticastCallback final : public RequestCallback {
 public:
  MulticastCallback(RequestCallbacks& callbacks,
                    std::function<bool(NodeId, MessagingService::Response)> on_node_response,
                    Task on_timeout)
      : callbacks_(callbacks),
        on_node_response_(std::move(on_node_response)),
        on_timeout_(std::move(on_timeout)) {}

  void on_response(NodeId from, std::string_view payload) override {
    if (on_node_response_(from, payload)) callbacks_.remove_callback(id);
  }
  void on_failure(NodeId from) override {
    if (on_node_response_(from, std::nullopt)) callbacks_.remove_callback(id);
  }
  void on_timer() override {
    callbacks_.remove_callback(id);
    on_timeout_();
  }

  MessageId id = 0;

 private:
  RequestCallbacks& callbacks_;
  std::function<bool(NodeId, MessagingService::Response)> on_node_response_;
  Task on_timeout_;
};

}  // namespace

MessagingService::MessagingService(ServerContext& context, MemberTable& members,
                                   internode::Transport& transport)
    : context_(context), members_(members), transport_(transport), callbacks_(context.host) {
  transport.start_receiving([this](internode::Address from, const internode::Message& message) {
    if (is_running_) receive_message(members_.get_or_add_id(from), message);
  });
}

void MessagingService::register_handler(Verb verb, VerbHandler handler) {
  handlers_.at(static_cast<std::size_t>(verb)) = std::move(handler);
}

void MessagingService::send_response(const RequestHeader& request, std::string payload) {
  if (request.id == 0) return;
  send_message(request.from, get_reply_verb(request.verb), std::move(payload), request.id,
               request.expires);
}

void MessagingService::send_failure(const RequestHeader& request) {
  if (request.id != 0) send_message(request.from, Verb::failure, {}, request.id, request.expires);
}

StatusCallback MessagingService::make_ack_callback(const RequestHeader& request) {
  return [this, request](const Status& status) {
    if (status.is_ok()) {
      send_response(request);
    } else {
      send_failure(request);
    }
  };
}

void MessagingService::send_message(NodeId to, Verb verb, std::string payload, MessageId id,
                                    Time expires) {
  const Time now = context_.host.get_time();
  if (!is_running_ || now > expires) return;
  if (to == self) {
    context_.host.schedule_task(
        0ns, [this, request = RequestHeader{self, verb, id, expires},
              payload = std::move(payload)] { dispatch_message(request, payload); });
    return;
  }
  const auto lifetime = std::chrono::ceil<milliseconds>(std::min<Duration>(expires - now, 24h));
  transport_.send_message(members_[to].address,
                          {.id = id,
                           .verb = verb,
                           .created_ms = get_wall_clock_ms(now),
                           .expires_after_ms = static_cast<std::uint32_t>(lifetime.count()),
                           .payload = std::move(payload)});
}

void MessagingService::send_one_way(NodeId to, Verb verb, std::string payload) {
  send_message(to, verb, std::move(payload), 0, context_.host.get_time() + one_way_lifetime);
}

void MessagingService::send_request(NodeId to, Verb verb, const std::string& payload, Time deadline,
                                    const std::function<void(Response)>& on_response) {
  const auto on_node_response = [on_response](NodeId, Response response) {
    on_response(response);
    return true;
  };
  send_request_to_all({&to, 1}, verb, payload, deadline, on_node_response,
                      [on_response] { on_response(std::nullopt); });
}

void MessagingService::send_request_to_all(std::span<const NodeId> to, Verb verb,
                                           const std::string& payload, Time deadline,
                                           std::function<bool(NodeId, Response)> on_node_response,
                                           Task on_timeout) {
  const auto callback = std::make_shared<MulticastCallback>(callbacks_, std::move(on_node_response),
                                                            std::move(on_timeout));
  callback->id = callbacks_.register_callback(callback, deadline);
  for (const NodeId node : to) send_message(node, verb, payload, callback->id, deadline);
}

void MessagingService::receive_message(NodeId from, const internode::Message& message) {
  const Time now = context_.host.get_time();
  Duration age =
      milliseconds(static_cast<std::int32_t>(get_wall_clock_ms(now) - message.created_ms));
  // A negative `age` is kept, so a node with a slow clock extends the expiry by its skew.
  if (!context_.settings.internode_timeout || abs(age) > max_clock_skew) age = 0ns;
  const Time expires = now - age + milliseconds(message.expires_after_ms);
  if (now > expires) {
    context_.coverage.record_hit(CoveragePoint::message_expired);
    return;
  }
  dispatch_message({from, message.verb, message.id, expires}, message.payload);
}

void MessagingService::dispatch_message(const RequestHeader& request, std::string_view payload) {
  const auto log_error = [&](const std::exception& error) {
    context_.host.write_log(fmt::format("{} from {} failed: {}", get_name(request.verb),
                                        members_.format_address(request.from), error.what()));
  };
  if (is_reply(request.verb)) {
    const std::shared_ptr<RequestCallback> callback = callbacks_.find(request.id);
    if (!callback) return;
    if (request.verb == Verb::failure) {
      callback->on_failure(request.from);
      return;
    }
    try {
      callback->on_response(request.from, payload);
    } catch (const MalformedBytesError& error) {
      log_error(error);
    }
    return;
  }
  const auto verb_index = static_cast<std::size_t>(request.verb);
  if (verb_index >= handlers_.size() || !handlers_[verb_index]) {
    send_failure(request);
    return;
  }
  try {
    handlers_[verb_index](request, payload);
  } catch (const std::runtime_error& error) {
    log_error(error);
    send_failure(request);
  }
}

std::uint32_t MessagingService::get_wall_clock_ms(Time now) {
  if (now >= next_clock_sample_) {
    wall_offset_ = std::chrono::microseconds(context_.host.get_wall_clock()) - now;
    next_clock_sample_ = now + clock_sample_period;
  }
  return static_cast<std::uint32_t>((now + wall_offset_) / 1ms);
}

}  // namespace faultline::server
