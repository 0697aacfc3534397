#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/time.h"
#include "internode/verb.h"
#include "runtime/host.h"

namespace faultline::internode {

// Cassandra's envelope around a payload that only nodes understand.
struct Message {
  std::uint64_t id = 0;  // a reply has the ID of its request
  Verb verb{};
  std::uint32_t created_ms = 0;  // the low bits of the sender's wall clock
  std::uint32_t expires_after_ms = 0;
  std::string payload;
};

// A node's broadcast IPv4 address, which identifies it to its peers.
using Address = std::uint32_t;

// Sends messages between nodes. A message may be lost or delayed, but is never duplicated.
class Transport {
 public:
  using ReceiveCallback = std::function<void(Address from, const Message& message)>;

  virtual ~Transport() = default;
  virtual void start_receiving(ReceiveCallback receiver) = 0;
  virtual void send_message(Address to, Message message) = 0;
};

}  // namespace faultline::internode
