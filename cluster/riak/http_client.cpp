#include "cluster/riak/http_client.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/riak/http_format.h"

namespace faultline::riak {
namespace {

using kv::ErrorKind;
using kv::RequestType;

std::string get_reply_header(const HttpReply& reply, std::string_view name) {
  const auto found = reply.headers.find(to_lower(name));
  return found == reply.headers.end() ? "" : found->second;
}

// Riak's manual warns that a write that fails PW may still have reached some primaries. So only an
// unsent or invalid request has definitely failed.
kv::ClientReply parse_failure_reply(const HttpReply& reply) {
  const std::string& reason = reply.status.get_message();
  if (reply.code == 0)
    return {reply.was_sent ? ErrorKind::connection_lost : ErrorKind::not_sent, reason};
  if (reply.code / 100 == 4) return {ErrorKind::invalid, reason};
  const bool is_unmet = reply.body.find("-value unsatisfied") != std::string::npos;
  return {is_unmet ? ErrorKind::quorum_unmet : ErrorKind::timeout, reason};
}

class RiakHttpClient final : public kv::StoreClient {
 public:
  RiakHttpClient(HttpClient& http, std::string url) : http_(http), url_(std::move(url)) {}

  void send_request(const kv::ClientRequest& request, kv::ReplyHandler on_reply) override {
    http_.send_request(make_http_request(url_, request),
                       lifetime_.wrap_handler([=](const HttpReply& reply) {
                         on_reply(parse_http_reply(reply, request));
                       }));
  }

 private:
  HttpClient& http_;
  std::string url_;
  LifetimeGuard lifetime_;
};

}  // namespace

std::unique_ptr<kv::StoreClient> make_http_client(HttpClient& http, std::string url) {
  return std::make_unique<RiakHttpClient>(http, std::move(url));
}

HttpRequest make_http_request(const std::string& url, const kv::ClientRequest& request) {
  const std::string bucket = fmt::format("{}/buckets/{}", url, request.name.bucket);
  const std::string key = fmt::format("{}/keys/{}", bucket, request.name.key);
  const kv::Quorum& quorum = request.quorum;
  if (request.type == RequestType::get) {
    return {.url = fmt::format("{}?r={}&pr={}&notfound_ok={}", key, quorum.response_count,
                               quorum.primary_count, request.notfound_ok),
            .headers = {"Accept: multipart/mixed, */*;q=0.5"}};
  }
  if (request.type == RequestType::get_settings) return {.url = bucket + "/props"};
  if (request.type == RequestType::change_settings) {
    return {.url = bucket + "/props",
            .is_post = true,
            .body = serialize_props(kv::parse_store_config(kv::decode_settings(request.payload)),
                                    std::nullopt),
            .method = "PUT"};
  }
  HttpRequest put{.url = fmt::format("{}?w={}&pw={}&dw={}", key, quorum.response_count,
                                     quorum.primary_count, quorum.durable_count),
                  .is_post = true,
                  .body = request.version.value,
                  .method = "PUT",
                  .headers = {"Content-Type: text/plain"}};
  if (!request.context.empty()) put.headers.push_back("X-Riak-Vclock: " + request.context);
  return put;
}

kv::ClientReply parse_http_reply(const HttpReply& reply, const kv::ClientRequest& request) {
  const bool is_get = request.type == RequestType::get;
  if (!reply.status.is_ok() && !(is_get && (reply.code == 300 || reply.code == 404))) {
    return parse_failure_reply(reply);
  }
  if (request.type == RequestType::get_settings) return {.payload = reply.body};
  kv::ClientReply result{.context = get_reply_header(reply, "X-Riak-Vclock")};
  try {
    // Without the header, assume that every response beyond the primary quorum came from a
    // fallback.
    const std::string reported = get_reply_header(reply, fallbacks_header);
    result.fallback_count = reported.empty()
                                ? request.quorum.get_required_count() - request.quorum.primary_count
                                : static_cast<int>(parse_integer(reported, 0, kv::max_replicas));
    // Without notfound_ok, Riak does not apply PR to the replicas that report no value.
    if (reported.empty() && reply.code == 404 && !request.notfound_ok) {
      result.fallback_count = kv::max_replicas;
    }
    if (is_get && reply.code == 200) result.siblings = {{.value = reply.body}};
    if (reply.code == 300)
      result.siblings = parse_siblings(reply.body, get_reply_header(reply, "Content-Type"));
  } catch (const std::runtime_error& error) {
    return {ErrorKind::connection_lost, error.what()};
  }
  return result;
}

}  // namespace faultline::riak
