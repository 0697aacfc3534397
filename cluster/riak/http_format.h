#pragma once

#include <optional>

#include "server/kv/protocol.h"

// The formats shared by the client and the server of Riak's HTTP API.
namespace faultline::riak {

inline constexpr std::uint16_t http_port = 8098;

// A faultline extension on successful replies. It carries `Reply::fallbacks`, which Riak does not
// report.
inline constexpr std::string_view fallbacks_header = "X-Faultline-Fallbacks";

// A `multipart/mixed` body with a part for each sibling, whose `headers` must be complete.
std::string serialize_multipart(const std::vector<kv::ObjectVersion>& siblings,
                                std::string_view boundary);

// Parses a `multipart/mixed` body with the boundary in `content_type`. Throws MalformedBytesError.
std::vector<kv::ObjectVersion> parse_siblings(std::string_view body, std::string_view content_type);

// Serializes `rules` as the body of GET or PUT /buckets/NAME/props.
std::string serialize_props(const kv::StoreConfig& rules, const std::optional<std::string>& name);

// Parses the body of such a PUT into changes of the node's settings. Throws InputError.
Settings parse_props_changes(const std::string& json, const kv::StoreConfig& current);

// Whether `text`, the body of GET /buckets/BUCKET/props, has every property of `rules`.
bool has_props(const std::string& text, const kv::StoreConfig& rules);

}  // namespace faultline::riak
