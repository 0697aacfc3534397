#include "cluster/riak/http_replies.h"

#include <algorithm>
#include <ctime>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "cluster/riak/http_format.h"
#include "topology/kv/ring.h"

namespace faultline::riak {
namespace {

std::string format_http_date(Timestamp timestamp) {
  const std::time_t seconds = timestamp / 1'000'000;
  std::tm parts{};
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&seconds, &parts));
  return text.data();
}

std::string format_version_headers(const kv::ObjectVersion& version, std::string_view quote) {
  return fmt::format("{0}{1}ETag: {2}{3}{2}\r\nLast-Modified: {4}\r\n", version.headers,
                     version.is_deleted ? "X-Riak-Deleted: true\r\n" : "", quote,
                     format_etag(version), format_http_date(version.timestamp));
}

HttpResponse make_multipart_response(std::vector<kv::ObjectVersion> siblings) {
  std::string concatenated_parts;
  for (kv::ObjectVersion& sibling : siblings) {
    sibling.headers = format_version_headers(sibling, "");
    concatenated_parts += sibling.headers + sibling.value;
  }
  // A digest of the parts is very unlikely to occur in them.
  const std::string boundary = fmt::format(
      "{:016x}", static_cast<std::uint64_t>(kv::compute_md5_position(concatenated_parts)));
  return {300, fmt::format("Content-Type: multipart/mixed; boundary={}\r\n", boundary),
          serialize_multipart(siblings, boundary)};
}

HttpResponse make_siblings_response(const kv::ClientReply& reply, bool accepts_multipart,
                                    const std::string& vtag) {
  std::vector<kv::ObjectVersion> siblings = reply.siblings;
  std::erase_if(siblings, [&](const kv::ObjectVersion& sibling) {
    return !vtag.empty() && format_etag(sibling) != vtag;
  });
  if (std::ranges::all_of(siblings, &kv::ObjectVersion::is_deleted)) {
    HttpResponse response = make_text_response(404, "not found");
    if (!siblings.empty()) response.headers += "X-Riak-Deleted: true\r\n";
    return response;
  }
  if (siblings.size() == 1)
    return {200, format_version_headers(siblings[0], "\""), siblings[0].value};
  if (accepts_multipart) return make_multipart_response(std::move(siblings));
  std::string tags = "Siblings:";
  for (const kv::ObjectVersion& sibling : siblings) tags += '\n' + format_etag(sibling);
  return make_text_response(300, tags);
}

}  // namespace

HttpResponse make_text_response(int code, std::string_view message) {
  return {code, "Content-Type: text/plain\r\n", fmt::format("{}\n", message)};
}

HttpResponse make_error_response(const kv::ClientReply& reply) {
  return make_text_response(reply.failure == kv::ErrorKind::invalid ? 400 : 503, reply.payload);
}

HttpResponse make_object_response(const kv::ClientReply& reply, bool accepts_multipart,
                                  const std::string& vtag) {
  HttpResponse response = make_siblings_response(reply, accepts_multipart, vtag);
  if (!reply.context.empty()) {
    response.headers += fmt::format("X-Riak-Vclock: {}\r\n", absl::Base64Escape(reply.context));
  }
  return response;
}

std::string format_etag(const kv::ObjectVersion& version) {
  return fmt::format("{:016x}{:x}", version.dot.actor, version.dot.count);
}

bool has_live_sibling(const kv::ClientReply& reply) {
  return !std::ranges::all_of(reply.siblings, &kv::ObjectVersion::is_deleted);
}

}  // namespace faultline::riak
