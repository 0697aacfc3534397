#include "databases/kv_workload_client.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/text.h"
#include "checker/siblings/causal_history.h"
#include "cluster/convergence.h"
#include "cluster/riak/http_format.h"
#include "databases/kv_client_pool.h"
#include "databases/kv_database.h"
#include "runtime/async.h"
#include "runtime/wait.h"
#include "topology/kv/ring.h"

namespace faultline::kv {
namespace {

constexpr std::size_t max_cached_read_count = 16;
constexpr Duration propagation_timeout = 90s;

// Replaces a stored token that is not a positive integer. No write has this value, so the checker
// reports it as a phantom.
constexpr std::int64_t invalid_value = -1;

// Parses a stored `value`: the write's value, then the cart's items, separated by spaces.
std::vector<std::int64_t> parse_stored_value(const std::string& value) {
  std::vector<std::int64_t> numbers;
  for (const std::string& token : split_text(value, ' ')) {
    std::int64_t number = 0;
    const char* const end = token.data() + token.size();
    const bool is_number = std::from_chars(token.data(), end, number).ptr == end && number > 0;
    numbers.push_back(is_number ? number : invalid_value);
  }
  if (numbers.empty()) numbers.push_back(invalid_value);
  return numbers;
}

void append_tagged_list(std::vector<std::int64_t>& items, ListTag tag,
                        const std::vector<std::int64_t>& values) {
  items.insert(items.end(), {item::open, to_item(tag)});
  items.insert(items.end(), values.begin(), values.end());
  items.push_back(item::close);
}

// Returns the consistency level closest to `quorum`. It is informational: the checker uses the
// test's settings.
ConsistencyLevel get_equivalent_level(const Quorum& quorum, int n) {
  const int count = quorum.get_required_count();
  if (count == 1) return ConsistencyLevel::one;
  if (count == n) return ConsistencyLevel::all;
  if (count > n / 2) return ConsistencyLevel::quorum;
  return count == 2 ? ConsistencyLevel::two : ConsistencyLevel::three;
}

class KvWorkloadClient final : public WorkloadClient {
 public:
  KvWorkloadClient(const TestConfig& test, FaultInjector& fault_injector, HistoryRecorder& recorder,
                   Timestamp epoch, std::function<void(PendingOperation&)> on_complete)
      : test_(test),
        fault_injector_(fault_injector),
        recorder_(recorder),
        rules_(get_store_config(test)),
        client_pool_(fault_injector.get_target(), test.cluster),
        epoch_(epoch),
        on_complete_(std::move(on_complete)),
        read_contexts_(test.load.concurrency) {}

  // Sets the bucket properties. Bundled nodes also get these settings at startup, but an existing
  // Riak cluster gets them only here.
  void create_schema_objects() override {
    if (!rules_.flavor->uses_http) return;
    const auto reply = wait_for_callback<ClientReply>(
        fault_injector_.get_loop(), [&](const ReplyHandler& on_response) {
          client_pool_.get_client(fault_injector_.get_members().front())
              .send_request({.type = RequestType::change_settings,
                             .name = {.bucket = test_.keyspace},
                             .payload = encode_to_bytes(get_node_settings(test_.cluster))},
                            on_response);
        });
    if (reply.failure != ErrorKind::none) {
      throw HarnessError(
          fmt::format("cannot set up the bucket {}: {}", test_.keyspace, reply.payload));
    }
    const Status schema_status =
        wait_for_callback(fault_injector_.get_loop(), [&](const StatusCallback& done) {
          if (!test_.cluster.http_contacts.empty()) {
            wait_for_bucket_properties(done);
          } else {
            wait_for_schema_agreement(fault_injector_.get_target(), propagation_timeout, done);
          }
        });
    if (!schema_status.is_ok()) throw HarnessError(schema_status.get_message());
  }

  void send_operation(PendingOperation& call) override {
    Operation& op = call.op;
    op.invocation_time = fault_injector_.get_loop().get_time();
    ClientRequest request{.name = get_name(test_.keyspace, format_key(op.key))};
    if (op.is_read()) {
      prepare_read(op, request);
    } else {
      prepare_write(call, request);
    }
    if (!op.is_final) op.level = get_equivalent_level(request.quorum, rules_.n);
    recorder_.record_invocation(call);
    StoreClient& client = op.is_replica_read() ? client_pool_.get_socket_client(op.node)
                                               : client_pool_.get_client(op.node);
    client.send_request(
        request, [this, &call](const ClientReply& reply) { complete_operation(call, reply); });
  }

  std::function<NodeIds(Key)> get_replica_lookup() const override {
    return [ring = Ring(fault_injector_.get_target().get_layout(), rules_), n = rules_.n](Key key) {
      return ring.get_primaries(compute_md5_position(format_key(key)), n);
    };
  }

 private:
  struct ReadContext {
    Key key;
    std::string context;
    std::vector<std::int64_t> values;
  };

  // Riak acknowledges bucket properties on one node, and spreads them by gossip.
  void wait_for_bucket_properties(const StatusCallback& done) {
    const StatusCallback on_node_done =
        make_countdown_callback(fault_injector_.get_members().size(), done);
    for (const NodeId node : fault_injector_.get_members()) {
      const auto check_properties = [this, node](const StatusCallback& on_complete,
                                                 const RetryCallback& retry) {
        const ClientRequest request{.type = RequestType::get_settings,
                                    .name = {.bucket = test_.keyspace}};
        client_pool_.get_client(node).send_request(request, [=, this](const ClientReply& reply) {
          if (riak::has_props(reply.payload, rules_)) {
            on_complete({});
            return;
          }
          retry(fmt::format("{} does not have the properties of the bucket {}: {:.300}",
                            format_node_name(node), test_.keyspace, reply.payload));
        });
      };
      poll_until(fault_injector_.get_loop(), 100ms, propagation_timeout, check_properties,
                 on_node_done);
    }
  }

  std::vector<ReadContext>& get_read_contexts(const Operation& op) {
    return read_contexts_[op.process % read_contexts_.size()];
  }

  void prepare_read(const Operation& op, ClientRequest& request) const {
    request.type = op.is_replica_read() ? RequestType::get_local_replica : RequestType::get;
    request.quorum = op.is_final ? Quorum{rules_.n, rules_.n} : rules_.read;
    request.notfound_ok = op.is_final || rules_.notfound_ok;
  }

  void prepare_write(PendingOperation& call, ClientRequest& request) {
    Operation& op = call.op;
    request.type = RequestType::put;
    request.quorum = rules_.write;
    std::string& value = request.version.value = std::to_string(op.value);
    for (const std::int64_t item : find_tagged_list(call.arguments, ListTag::cart))
      value += fmt::format(" {}", item);
    if (!test_.server_timestamps) {
      last_timestamp_ = std::max(last_timestamp_ + 1, epoch_ + to_micros(op.invocation_time));
      op.timestamp = last_timestamp_ + to_micros(fault_injector_.get_client_clock_offset(op.node));
      request.version.timestamp = op.timestamp;
    }
    std::vector<std::int64_t> arguments{op.value};
    const std::vector<ReadContext>& contexts = get_read_contexts(op);
    if (const auto read = std::ranges::find(contexts, op.key, &ReadContext::key);
        read != contexts.end()) {
      request.context = read->context;
      append_tagged_list(arguments, ListTag::saw, read->values);
    }
    call.arguments.insert(call.arguments.begin(), arguments.begin(), arguments.end());
  }

  void complete_operation(PendingOperation& call, const ClientReply& reply) {
    Operation& op = call.op;
    op.completion_time = fault_injector_.get_loop().get_time();
    if (reply.failure == ErrorKind::invalid) {
      throw HarnessError(fmt::format("{} rejects operation {}: {}", format_node_name(op.node),
                                     op.index, reply.payload));
    }
    if (reply.failure == ErrorKind::none) {
      op.outcome = Outcome::ok;
      op.fallback_count = std::min(reply.fallback_count, rules_.n);
      if (op.is_read()) record_read_result(call, reply);
    } else {
      op.outcome = op.is_read() || is_definite(reply.failure) ? Outcome::fail : Outcome::info;
      call.error = get_name(reply.failure);
    }
    recorder_.record_completion(call);
    on_complete_(call);
  }

  // Records the siblings and the context of a read. Carts are merged by the client, as their union.
  void record_read_result(PendingOperation& call, const ClientReply& reply) {
    std::vector<std::int64_t> values;
    std::vector<std::int64_t> cart;
    for (const ObjectVersion& sibling : reply.siblings) {
      if (sibling.is_deleted) continue;
      const std::vector<std::int64_t> numbers = parse_stored_value(sibling.value);
      values.push_back(numbers.front());
      cart.insert(cart.end(), numbers.begin() + 1, numbers.end());
    }
    std::ranges::sort(values);
    std::ranges::sort(cart);
    cart.erase(std::ranges::unique(cart).begin(), cart.end());
    call.results = values;
    if (!cart.empty()) append_tagged_list(call.results, ListTag::cart, cart);

    std::vector<ReadContext>& contexts = get_read_contexts(call.op);
    std::erase_if(contexts, [&](const ReadContext& context) { return context.key == call.op.key; });
    if (contexts.size() == max_cached_read_count) contexts.erase(contexts.begin());
    contexts.push_back({call.op.key, reply.context, std::move(values)});
  }

  const TestConfig& test_;
  FaultInjector& fault_injector_;
  HistoryRecorder& recorder_;
  StoreConfig rules_;
  KvClientPool client_pool_;
  Timestamp epoch_;
  Timestamp last_timestamp_ = 0;
  std::function<void(PendingOperation&)> on_complete_;
  std::vector<std::vector<ReadContext>> read_contexts_;  // per client, most recent last
};

}  // namespace

std::unique_ptr<WorkloadClient> make_workload_client(
    const TestConfig& test, FaultInjector& fault_injector, HistoryRecorder& recorder,
    Timestamp epoch, std::function<void(PendingOperation&)> on_complete) {
  return std::make_unique<KvWorkloadClient>(test, fault_injector, recorder, epoch,
                                            std::move(on_complete));
}

}  // namespace faultline::kv
