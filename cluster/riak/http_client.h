#pragma once

#include "platform/http_client.h"
#include "runtime/lifetime_guard.h"
#include "server/kv/protocol.h"

namespace faultline::riak {

// Creates a client that sends gets, puts and bucket settings through Riak's HTTP API. `url` is
// `http://HOST:PORT`. Bucket and key names must need no escaping. `http` must outlive the client.
std::unique_ptr<kv::StoreClient> make_http_client(HttpClient& http, std::string url);

HttpRequest make_http_request(const std::string& url, const kv::ClientRequest& request);
kv::ClientReply parse_http_reply(const HttpReply& reply, const kv::ClientRequest& request);

}  // namespace faultline::riak
