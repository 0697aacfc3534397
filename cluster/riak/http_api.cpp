#include "cluster/riak/http_api.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include "base/text.h"
#include "cluster/riak/http_format.h"
#include "cluster/riak/http_replies.h"
#include "server/kv/clients.h"

namespace faultline::riak {
namespace {

using kv::ClientReply;
using kv::RequestType;

std::string decode_url_component(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> bytes(
      curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free);
  return {bytes.get(), static_cast<std::size_t>(size)};
}

// Handles one HTTP request for a bucket's keys or properties.
class BucketRequestHandler : public std::enable_shared_from_this<BucketRequestHandler> {
 public:
  BucketRequestHandler(kv::StoreClient& node, Random& random, IncomingHttpRequest call)
      : node_(node), random_(random), call_(std::move(call)) {}

  void handle_request() {
    const std::pair<std::string, std::string> target =
        absl::StrSplit(call_.path, absl::MaxSplits('?', 1));
    path_ = target.first;
    for (const std::string& text : split_text(target.second, '&')) {
      const std::pair<std::string, std::string> pair =
          absl::StrSplit(text, absl::MaxSplits('=', 1));
      query_[pair.first] = decode_url_component(pair.second);
    }
    parts_ = absl::StrSplit(path_, '/', absl::SkipEmpty());
    if (path_ == "/ping") return call_.respond({200, "Content-Type: text/html\r\n", "OK"});
    if (parts_.size() > 2 && parts_[0] == "types") {
      // A bucket type is only a namespace for bucket names.
      if (parts_[1] != "default") bucket_ = decode_url_component(parts_[1]) + '\0';
      parts_.erase(parts_.begin(), parts_.begin() + 2);
    }
    const bool is_known =
        parts_.size() >= 3 && parts_[0] == "buckets" &&
        (parts_[2] == "keys" ? parts_.size() <= 4 : parts_[2] == "props" && parts_.size() == 3);
    if (!is_known) {
      return call_.respond(make_text_response(
          404,
          "not found; the paths are /ping, /buckets/BUCKET/keys/KEY and /buckets/BUCKET/props"));
    }
    bucket_ += decode_url_component(parts_[1]);
    send_node_request({.type = RequestType::get_settings}, [this](const ClientReply& reply) {
      rules_ = kv::parse_store_config(kv::decode_settings(reply.payload));
      if (parts_[2] == "props") {
        serve_props();
      } else {
        serve_key();
      }
    });
  }

 private:
  // `on_reply` may throw InputError.
  void send_node_request(kv::ClientRequest request,
                         std::function<void(const ClientReply&)> on_reply) {
    request.name = kv::get_name(bucket_, key_);
    node_.send_request(request, [self = shared_from_this(),
                                 on_reply = std::move(on_reply)](const ClientReply& reply) {
      if (reply.failure != kv::ErrorKind::none)
        return self->call_.respond(make_error_response(reply));
      try {
        on_reply(reply);
      } catch (const InputError& error) {
        self->call_.respond(make_text_response(400, error.what()));
      }
    });
  }

  void serve_props() {
    if (call_.method == "GET" || call_.method == "HEAD") {
      return call_.respond({200, "Content-Type: application/json\r\n",
                            serialize_props(rules_, decode_url_component(parts_[1]))});
    }
    if (call_.method != "PUT" && call_.method != "DELETE")
      return respond_method_not_allowed("GET, HEAD, PUT, DELETE");
    if (call_.method == "PUT" &&
        !to_lower(get_header("content-type")).starts_with("application/json")) {
      return call_.respond(make_text_response(415, "the Content-Type must be application/json"));
    }
    const Settings changes =
        call_.method == "PUT" ? parse_props_changes(call_.body, rules_) : Settings();
    send_node_request(
        {.type = RequestType::change_settings, .payload = kv::encode_to_bytes(changes)},
        [this](const ClientReply&) { call_.respond({204}); });
  }

  void serve_key() {
    const std::string& method = call_.method;
    if (parts_.size() == 3) {
      if (method != "POST") return respond_method_not_allowed("POST");
      key_ = fmt::format("{:016x}", random_.next_uint64());
      location_ = fmt::format("Location: {}{}{}\r\n", path_, path_.ends_with('/') ? "" : "/", key_);
      return serve_put();
    }
    key_ = decode_url_component(parts_[3]);
    if (method == "GET" || method == "HEAD") return serve_get();
    if (method == "PUT" || method == "POST") return serve_put();
    if (method == "DELETE") return serve_delete();
    respond_method_not_allowed("GET, HEAD, PUT, POST, DELETE");
  }

  void serve_get() {
    send_node_request(make_get_request(), [this](const ClientReply& reply) {
      HttpResponse response = make_object_response(reply, is_multipart_accepted(), query_["vtag"]);
      if (response.code == 200 && has_matching_etag(get_header("if-none-match"), reply))
        response.code = 304;
      respond_success(std::move(response), reply);
    });
  }

  // As in Riak, a conditional write reads first and takes no lock.
  void serve_put() {
    if (get_header("content-type").empty()) throw InputError("Missing Content-Type request header");
    kv::ClientRequest put = make_put_request();
    put.version.value = call_.body;
    for (const auto& [name, value] : call_.headers) {
      if (name == "content-type") put.version.headers += fmt::format("Content-Type: {}\r\n", value);
      if (name == "content-encoding" || name == "link" || name.starts_with("x-riak-meta-")) {
        put.version.headers += fmt::format("{}: {}\r\n", name, value);
      }
    }
    if (get_header("if-match").empty() && get_header("if-none-match").empty()) return send_put(put);
    send_node_request(make_get_request(), [this, put](const ClientReply& current) {
      const bool is_precondition_met =
          (get_header("if-match").empty() || has_matching_etag(get_header("if-match"), current)) &&
          !has_matching_etag(get_header("if-none-match"), current);
      if (is_precondition_met) {
        send_put(put);
      } else {
        call_.respond(make_text_response(412, "precondition failed"));
      }
    });
  }

  // If the request has no vector clock, deletes the versions that a read returns.
  void serve_delete() {
    if (query_.contains("rw")) query_.insert({{"r", query_["rw"]}, {"w", query_["rw"]}});
    kv::ClientRequest put = make_put_request();
    put.returns_body = false;
    put.version = {.is_deleted = true, .headers = "Content-Type: application/octet-stream\r\n"};
    if (!put.context.empty()) return send_put(put);
    send_node_request(make_get_request(), [this, put](const ClientReply& current) mutable {
      put.context = current.context;
      if (has_live_sibling(current)) {
        send_put(put);
      } else {
        call_.respond(make_text_response(404, "not found"));
      }
    });
  }

  void send_put(const kv::ClientRequest& put) {
    send_node_request(put, [this, returns_body = put.returns_body](const ClientReply& reply) {
      HttpResponse response = returns_body
                                  ? make_object_response(reply, is_multipart_accepted(), "")
                                  : HttpResponse{204};
      if (!location_.empty()) response = {201, response.headers + location_, response.body};
      respond_success(std::move(response), reply);
    });
  }

  kv::ClientRequest make_get_request() const {
    return {.type = RequestType::get,
            .quorum = {get_count_parameter("r", 1, rules_.read.response_count),
                       get_count_parameter("pr", 0, rules_.read.primary_count)},
            .notfound_ok = get_boolean_parameter("notfound_ok", rules_.notfound_ok)};
  }

  kv::ClientRequest make_put_request() const {
    kv::ClientRequest put{
        .type = RequestType::put,
        .quorum = {get_count_parameter("w", 1, rules_.write.response_count),
                   get_count_parameter("pw", 0, rules_.write.primary_count),
                   std::max(1, get_count_parameter("dw", 0, rules_.write.durable_count))},
        .returns_body = get_boolean_parameter("returnbody", false)};
    if (!absl::Base64Unescape(get_header("x-riak-vclock"), &put.context)) {
      throw InputError("the X-Riak-Vclock header is not valid base64");
    }
    return put;
  }

  template <class Value, class Parse>
  Value get_parameter(const std::string& name, Value default_value, const Parse& parse) const {
    const auto specified = query_.find(name);
    if (specified == query_.end() || specified->second == "default") return default_value;
    try {
      return parse(specified->second);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} query parameter: {}", name, error.what()));
    }
  }

  int get_count_parameter(const std::string& name, int min_value, int default_value) const {
    return get_parameter(name, default_value, [&](auto& text) {
      return kv::parse_quorum_count(text, min_value, rules_.n);
    });
  }

  bool get_boolean_parameter(const std::string& name, bool default_value) const {
    return get_parameter(name, default_value, parse_boolean);
  }

  std::string get_header(const std::string& name) const {
    const auto found = call_.headers.find(name);
    return found == call_.headers.end() ? "" : found->second;
  }

  bool is_multipart_accepted() const {
    return to_lower(get_header("accept")).find("multipart/mixed") != std::string::npos;
  }

  // `tags` is `*`, or a list of ETags.
  static bool has_matching_etag(std::string tags, const ClientReply& current) {
    std::erase(tags, '"');
    return has_live_sibling(current) &&
           std::ranges::any_of(split_text(tags, ','), [&](const std::string& tag) {
             return tag == "*" ||
                    (current.siblings.size() == 1 && tag == format_etag(current.siblings[0]));
           });
  }

  void respond_success(HttpResponse response, const ClientReply& reply) const {
    response.headers += fmt::format("{}: {}\r\n", fallbacks_header, reply.fallback_count);
    call_.respond(response);
  }

  void respond_method_not_allowed(std::string_view methods) const {
    HttpResponse response =
        make_text_response(405, fmt::format("the allowed methods are {}", methods));
    response.headers += fmt::format("Allow: {}\r\n", methods);
    call_.respond(response);
  }

  kv::StoreClient& node_;
  Random& random_;
  IncomingHttpRequest call_;
  std::string path_;
  std::vector<std::string> parts_;
  Settings query_;
  std::string bucket_;
  std::string key_;
  std::string location_;  // the Location header for a server-generated key
  kv::StoreConfig rules_;
};

class RiakHttpServer final : public Listener {
 public:
  RiakHttpServer(Host& host, const Endpoint& endpoint, const Endpoint& node)
      : node_(kv::make_socket_client(host, node)),
        server_(serve_http(host, endpoint, [this, &host](const IncomingHttpRequest& call) {
          std::make_shared<BucketRequestHandler>(*node_, host.get_random(), call)->handle_request();
        })) {}

 private:
  std::unique_ptr<kv::StoreClient> node_;
  std::unique_ptr<Listener> server_;
};

}  // namespace

std::unique_ptr<Listener> serve_http_api(Host& host, const Endpoint& endpoint,
                                         const Endpoint& node) {
  return std::make_unique<RiakHttpServer>(host, endpoint, node);
}

}  // namespace faultline::riak
