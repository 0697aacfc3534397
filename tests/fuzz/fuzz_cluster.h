#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cql/client.h"
#include "internode/message.h"
#include "runtime/sim/disk.h"
#include "runtime/sim/simulation.h"
#include "server/node.h"

namespace faultline::fuzz {

using FileContents = std::map<std::string, std::string>;

// Simulated nodes with the addresses 1, 2, ..., and a client of the first.
class FuzzCluster {
 public:
  // The first node starts with `files` on its disk. Throws HarnessError if it rejects them.
  explicit FuzzCluster(internode::Address count, const FileContents& files = {});
  ~FuzzCluster();

  EventLoop& get_host() { return host_; }
  static Endpoint get_endpoint(internode::Address node = 1);
  cql::Response execute_statement(std::string_view statement,
                                  ConsistencyLevel level = ConsistencyLevel::one);
  // Creates the keyspace `ks` on all nodes, and writes every kind of data to it.
  void populate_data();
  Status run_admin_operation(AdminOperation operation);
  FileContents read_files();

  // Delivers `message` to the first node, with the second node as its sender.
  void deliver_message(const internode::Message& message);
  // Returns all messages that were sent to the first node.
  const std::vector<internode::Message>& get_received_messages() const {
    return received_messages_;
  }

 private:
  struct SimulatedNode;

  sim::Simulation world_{1};
  sim::Process host_{world_};
  std::vector<std::unique_ptr<SimulatedNode>> nodes_;
  std::vector<internode::Message> received_messages_;
  cql::Client client_{host_, get_endpoint()};
};

}  // namespace faultline::fuzz
