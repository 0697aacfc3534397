#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cluster/links.h"
#include "history/history.h"
#include "history/trace.h"

// Internode messages do not identify the client operation that caused them. A write's messages are
// matched by the written value, and all others by key, sender and time.
namespace faultline {

// An upper bound on the time that a coordinator spends on one request.
inline constexpr Duration max_request_duration = 15s;

// An internode request for a workload key, and its replies.
struct MessageExchange {
  struct CapturedMessage {
    TracedMessage message;
    std::string payload;  // as spooled
  };

  internode::Verb verb{};

  CapturedMessage request;
  std::vector<CapturedMessage> replies;  // from its receiver and with its id, but to any node
};

// Whether `request`, which is for the key of `op`, can belong to the trace of a witness with `op`.
bool may_belong_to(const ObservedMessage& request, const Operation& op);

// Builds the trace of the witness that consists of `ops`, from the requests for their keys.
MessageTrace attribute_messages(
    const History& history, const std::vector<const Operation*>& ops,
    const std::function<const std::vector<MessageExchange>&(Key)>& get_exchanges);

}  // namespace faultline
