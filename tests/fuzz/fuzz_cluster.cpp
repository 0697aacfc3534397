#include "tests/fuzz/fuzz_cluster.h"

#include <fmt/core.h>

#include "runtime/wait.h"

namespace faultline::fuzz {

struct FuzzCluster::SimulatedNode final : internode::Transport {
  SimulatedNode(FuzzCluster& cluster, internode::Address address)
      : cluster(cluster), address(address) {
    disk.mount_on_host(cluster.host_);
  }

  void start_receiving(ReceiveCallback new_receiver) override {
    receiver = std::move(new_receiver);
  }
  void send_message(internode::Address to, internode::Message message) override {
    if (to < 1 || to > cluster.nodes_.size()) return;
    if (to == 1) cluster.received_messages_.push_back(message);
    cluster.host_.schedule_task(100us, [this, to, message = std::move(message)] {
      cluster.nodes_[to - 1]->receiver(address, message);
    });
  }

  FuzzCluster& cluster;
  internode::Address address;
  sim::MemoryDisk disk{Random(1)};
  ReceiveCallback receiver;
  std::unique_ptr<server::Node> node;
};

FuzzCluster::FuzzCluster(internode::Address count, const FileContents& files) {
  for (internode::Address address = 1; address <= count; ++address) {
    nodes_.push_back(std::make_unique<SimulatedNode>(*this, address));
  }
  for (const auto& [name, bytes] : files) nodes_[0]->disk.append_to_file(name, bytes);
  for (const auto& simulated_node : nodes_) {
    const server::NodeConfig config{.address = simulated_node->address,
                                    .cql = get_endpoint(simulated_node->address),
                                    .node_info = {"dc1", "rack1", {simulated_node->address}},
                                    .seeds = {1},
                                    .settings = {{"commitlog_sync", "batch"}}};
    simulated_node->node =
        std::make_unique<server::Node>(config, host_, simulated_node->disk, *simulated_node);
  }
  sleep_for(host_, 2s);
}

FuzzCluster::~FuzzCluster() = default;

Endpoint FuzzCluster::get_endpoint(internode::Address node) {
  return {fmt::format("127.0.0.{}", node), 9042};
}

cql::Response FuzzCluster::execute_statement(std::string_view statement, ConsistencyLevel level) {
  return wait_for_callback<cql::Response>(host_, [&](const auto& handler) {
    client_.send_query(statement, {.level = level}, handler);
  });
}

void FuzzCluster::populate_data() {
  const auto execute_or_throw = [this](std::string_view statement) {
    const cql::Response response = execute_statement(statement, ConsistencyLevel::all);
    if (response.error) throw HarnessError(response.error->message);
    sleep_for(host_, 10ms);
  };
  execute_or_throw(
      fmt::format("CREATE KEYSPACE ks WITH replication = {{'class': 'SimpleStrategy', "
                  "'replication_factor': {}}}",
                  nodes_.size()));
  for (const std::string_view statement :
       {"USE ks", "CREATE TABLE t (k int, c int, v text, s set<int>, PRIMARY KEY (k, c))",
        "CREATE TABLE n (k int PRIMARY KEY, v counter)",
        "INSERT INTO t (k, c, v, s) VALUES (1, 1, 'a', {1, 2}) USING TTL 1000",
        "INSERT INTO t (k, c, v) VALUES (2, 1, 'b') IF NOT EXISTS",
        "DELETE FROM t WHERE k = 1 AND c > 5", "UPDATE n SET v = v + 1 WHERE k = 1",
        "BEGIN BATCH DELETE FROM t WHERE k = 3; DELETE v FROM t WHERE k = 4 AND c = 1; APPLY BATCH",
        "SELECT * FROM t WHERE k = 1", "SELECT * FROM t WHERE v = 'a' ALLOW FILTERING"}) {
    execute_or_throw(statement);
  }
}

Status FuzzCluster::run_admin_operation(AdminOperation operation) {
  return wait_for_callback(host_, [&](StatusCallback done) {
    nodes_.back()->node->execute_admin_request({.operation = operation, .keyspace = "ks"},
                                               std::move(done));
  });
}

FileContents FuzzCluster::read_files() {
  Disk& disk = nodes_[0]->disk;
  FileContents files;
  for (const std::string& name : disk.list_files())
    files[name] = disk.read_range(name, 0, disk.get_file_size(name));
  return files;
}

void FuzzCluster::deliver_message(const internode::Message& message) {
  nodes_[0]->receiver(2, message);
}

}  // namespace faultline::fuzz
