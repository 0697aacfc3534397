#pragma once

#include "platform/http_server.h"
#include "server/kv/protocol.h"

// Converts a node's replies to responses of Riak's HTTP API.
namespace faultline::riak {

HttpResponse make_text_response(int code, std::string_view message);

// `reply` must have a failure.
HttpResponse make_error_response(const kv::ClientReply& reply);

// 200, 300 or 404. `vtag` picks one sibling, if it is not empty.
HttpResponse make_object_response(const kv::ClientReply& reply, bool accepts_multipart,
                                  const std::string& vtag);

// The version's ETag.
std::string format_etag(const kv::ObjectVersion& version);

// Whether any sibling is not a tombstone.
bool has_live_sibling(const kv::ClientReply& reply);

}  // namespace faultline::riak
