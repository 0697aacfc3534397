#include "server/coordinator/read_executor.h"

#include <algorithm>
#include <utility>

#include "base/contains.h"
#include "server/coordinator/reconciliation.h"

namespace faultline::server {
namespace {

class ReadExecutor final : public RequestCallback,
                           public std::enable_shared_from_this<ReadExecutor> {
 public:
  ReadExecutor(const ReplicaContext& replica, DynamicSnitch& snitch, ReadOperation read)
      : replica_(replica), snitch_(snitch), read_(std::move(read)) {}

  // Responses to a previous `start` call are ignored from now on.
  void start_read() {
    send_time_ = replica_.get_time();
    data_.clear();
    digests_.clear();
    failure_count_ = 0;
    can_speculate_ = read_.speculate_at && read_.contacted_count < read_.candidates.size();
    id_ = replica_.messenger.get_callbacks().register_callback(
        shared_from_this(),
        can_speculate_ ? std::max(*read_.speculate_at, send_time_) : read_.deadline);
    std::optional<std::size_t> local_index;
    for (std::size_t index = 0; index < read_.contacted_count; ++index) {
      if (read_.candidates[index] == self) {
        local_index = index;
      } else {
        send_read_request(read_.candidates[index], index >= read_.data_read_count);
      }
    }
    if (local_index) read_locally(*local_index >= read_.data_read_count);
  }

  void on_response(NodeId from, std::string_view payload) override {
    snitch_.record_latency(from, replica_.get_time() - send_time_);
    ByteReader in(payload);
    if (in.read_vint() != 0) {
      digests_.push_back({from, in.read_fixed<std::uint64_t>()});
    } else {
      data_.push_back({from, decode_read_result(in)});
    }
    process_responses();
  }

  void on_failure(NodeId) override {
    ++failure_count_;
    if (get_required_count() + failure_count_ > static_cast<int>(read_.contacted_count))
      report_error(failure_count_);
  }

  void on_timer() override {
    if (!can_speculate_) {
      report_error(failure_count_);
      return;
    }
    can_speculate_ = false;
    replica_.messenger.get_callbacks().set_timer(id_, read_.deadline);
    replica_.context.coverage.record_hit(CoveragePoint::speculative_retry);
    send_read_request(read_.candidates[read_.contacted_count++], !is_refetching_ && !data_.empty());
  }

 private:
  struct DigestResponse {
    NodeId from;
    std::uint64_t value;
  };

  int get_required_count() const { return get_block_for(read_.plan->requirement); }
  int get_received_count() const { return static_cast<int>(data_.size() + digests_.size()); }

  void send_read_request(NodeId node, bool digest_only) {
    replica_.messenger.send_message(node, read_.command.key ? Verb::read : Verb::range_read,
                                    encode_read_payload(read_.command, digest_only), id_,
                                    read_.deadline);
  }

  void read_locally(bool digest_only) {
    try {
      ReadResult result = replica_.store.read_partitions(read_.command);
      if (digest_only) {
        digests_.push_back({self, compute_digest(result, replica_.context.bug)});
      } else {
        data_.push_back({self, std::move(result)});
      }
    } catch (const std::runtime_error& error) {
      replica_.context.host.write_log(std::string("local read failed: ") + error.what());
      on_failure(self);
      return;
    }
    process_responses();
  }

  void process_responses() {
    if (data_.empty() || get_received_count() < get_required_count()) return;
    close_callback();
    const bool compared_by_digest = read_.command.key && !is_refetching_;
    if (get_received_count() == 1 || (compared_by_digest && has_matching_digests())) {
      read_.complete_request(nullptr, std::move(data_.front().result), replica_.get_time());
      return;
    }
    if (!compared_by_digest) {
      reconcile_responses(replica_, std::move(read_), std::move(data_));
      return;
    }
    replica_.context.coverage.record_hit(CoveragePoint::digest_mismatch);
    is_refetching_ = true;
    read_.data_read_count = read_.candidates.size();
    start_read();
  }

  bool has_matching_digests() const {
    const Bug bug = replica_.context.bug;
    const std::uint64_t expected = compute_digest(data_.front().result, bug);
    return std::ranges::all_of(
               digests_,
               [&](const DigestResponse& response) { return response.value == expected; }) &&
           std::all_of(data_.begin() + 1, data_.end(), [&](const ReplicaResponse& response) {
             return compute_digest(response.result, bug) == expected;
           });
  }

  // For a replica that has not responded yet, records the elapsed time as a lower bound on its
  // latency.
  void close_callback() {
    replica_.messenger.get_callbacks().remove_callback(id_);
    if (get_received_count() == static_cast<int>(read_.contacted_count)) return;
    for (const NodeId node : std::span(read_.candidates).first(read_.contacted_count)) {
      if (contains(data_, node, &ReplicaResponse::from)) continue;
      if (contains(digests_, node, &DigestResponse::from)) continue;
      snitch_.record_latency(node, replica_.get_time() - send_time_);
    }
  }

  void report_error(int failure_count) {
    close_callback();
    const cql::Error error =
        is_refetching_ && failure_count == 0
            ? make_read_error(read_.make_response_counts(get_required_count() - 1), true)
            : make_read_error(read_.make_response_counts(get_received_count(), failure_count),
                              !data_.empty());
    read_.complete_request(&error, {}, replica_.get_time());
  }

  const ReplicaContext& replica_;
  DynamicSnitch& snitch_;
  ReadOperation read_;
  MessageId id_ = 0;
  Time send_time_{};
  bool can_speculate_ = false;
  bool is_refetching_ = false;
  std::vector<ReplicaResponse> data_;
  std::vector<DigestResponse> digests_;
  int failure_count_ = 0;
};

// The response is the `digest_only` byte, followed by the digest or the data.
void handle_read_request(const ReplicaContext& replica, const RequestHeader& request,
                         ByteReader in) {
  const ReadCommand command = decode_read_command(in, replica.catalog.get_tables());
  if (!command.table) throw std::runtime_error("the read's table is not in this node's schema");
  const bool digest_only = in.read_vint() != 0;
  const ReadResult result = replica.store.read_partitions(command);
  replica.messenger.send_response(request, write_to_bytes([&](ByteWriter& out) {
                                    out.write_vint(digest_only);
                                    if (digest_only) {
                                      out.write_fixed(compute_digest(result, replica.context.bug));
                                    } else {
                                      encode_to_writer(out, result);
                                    }
                                  }));
}

}  // namespace

void send_read(const ReplicaContext& replica, DynamicSnitch& snitch, ReadOperation read) {
  std::make_shared<ReadExecutor>(replica, snitch, std::move(read))->start_read();
}

void register_read_handlers(const ReplicaContext& replica) {
  for (const Verb verb : {Verb::read, Verb::range_read}) {
    replica.messenger.register_handler(
        verb, [&replica](const RequestHeader& request, std::string_view payload) {
          handle_read_request(replica, request, ByteReader(payload));
        });
  }
}

std::string encode_read_payload(const ReadCommand& command, bool digest_only) {
  constexpr std::size_t typical_size = 64;
  std::string payload;
  payload.reserve(typical_size);
  ByteWriter out(payload);
  encode_to_writer(out, command);
  out.write_vint(digest_only);
  return payload;
}

}  // namespace faultline::server
