#include "cluster/riak/http_format.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/text.h"

namespace faultline::riak {
namespace {

using kv::VersioningScheme;
using nlohmann::json;

kv::ObjectVersion parse_sibling(std::string_view part) {
  const std::size_t separator = part.find("\r\n\r\n");
  if (separator == std::string_view::npos) throw MalformedBytesError("a sibling has no body");
  const std::string headers = to_lower(part.substr(0, separator));
  return {.is_deleted = headers.find("\nx-riak-deleted:") != std::string::npos,
          .value = std::string(part.substr(separator + 4))};
}

bool get_boolean_property(const json& props, const std::string& name, bool current) {
  if (!props.contains(name)) return current;
  if (!props[name].is_boolean()) throw InputError(name + " must be true or false");
  return props[name];
}

}  // namespace

std::string serialize_multipart(const std::vector<kv::ObjectVersion>& siblings,
                                std::string_view boundary) {
  std::string body;
  for (const kv::ObjectVersion& sibling : siblings) {
    body += fmt::format("\r\n--{}\r\n{}\r\n{}", boundary, sibling.headers, sibling.value);
  }
  return body + fmt::format("\r\n--{}--\r\n", boundary);
}

std::vector<kv::ObjectVersion> parse_siblings(std::string_view body,
                                              std::string_view content_type) {
  constexpr std::string_view parameter = "boundary=";
  const std::size_t parameter_index = to_lower(content_type).find(parameter);
  if (parameter_index == std::string::npos)
    throw MalformedBytesError("the Content-Type of the siblings has no boundary");
  std::string boundary(content_type.substr(parameter_index + parameter.size()));
  boundary = trim_whitespace(boundary.substr(0, boundary.find(';')));
  std::erase(boundary, '"');
  const std::string delimiter = "\r\n--" + boundary;
  // The first delimiter may be at the very start.
  const std::string padded_body = fmt::format("\r\n{}", body);
  std::vector<kv::ObjectVersion> siblings;
  for (std::size_t index = padded_body.find(delimiter); index != std::string::npos;) {
    const std::size_t start = index + delimiter.size();
    if (padded_body.compare(start, 2, "--") == 0) return siblings;
    index = padded_body.find(delimiter, start);
    siblings.push_back(parse_sibling(std::string_view(padded_body).substr(start, index - start)));
  }
  throw MalformedBytesError("the multipart body has no closing boundary");
}

std::string serialize_props(const kv::StoreConfig& rules, const std::optional<std::string>& name) {
  const auto serialize_count = [&](int number) {
    return number == compute_majority(rules.n) ? json("quorum") : json(number);
  };
  json props{{"n_val", rules.n},
             {"allow_mult", rules.should_keep_siblings()},
             {"last_write_wins", rules.versioning == VersioningScheme::lww},
             {"dvv_enabled", rules.versioning == VersioningScheme::dvv},
             {"notfound_ok", rules.notfound_ok},
             {"r", serialize_count(rules.read.response_count)},
             {"w", serialize_count(rules.write.response_count)},
             {"dw", serialize_count(rules.write.durable_count)},
             {"pr", rules.read.primary_count},
             {"pw", rules.write.primary_count}};
  if (name) props["name"] = *name;
  return json{{"props", props}}.dump(-1, ' ', false, json::error_handler_t::replace);
}

bool has_props(const std::string& text, const kv::StoreConfig& rules) {
  const json body = json::parse(text, nullptr, false);
  if (!body.contains("props") || !body["props"].is_object()) return false;
  const json expected = json::parse(serialize_props(rules, std::nullopt));
  for (const auto& [name, value] : expected["props"].items()) {
    if (body["props"].value(name, json()) != value) return false;
  }
  return true;
}

// Like Riak, ignores unknown properties.
Settings parse_props_changes(const std::string& text, const kv::StoreConfig& current) {
  // Discards nested values during parsing.
  const auto limit_depth = [](int depth, json::parse_event_t, json&) { return depth < 3; };
  const json body = json::parse(text, limit_depth, false);
  if (!body.contains("props") || !body["props"].is_object()) {
    throw InputError(R"(bucket PUT must be a JSON object of the form {"props": {...}})");
  }
  const json& props = body["props"];
  Settings changes;
  for (const std::string name : {"n_val", "r", "w", "dw", "pr", "pw"}) {
    if (!props.contains(name)) continue;
    const json& value = props[name];
    changes[name == "n_val" ? "n" : name] =
        value.is_string() ? value.get<std::string>() : value.dump();
  }
  changes["allow_mult"] =
      get_boolean_property(props, "allow_mult", current.allow_mult) ? "true" : "false";
  changes["notfound_ok"] =
      get_boolean_property(props, "notfound_ok", current.notfound_ok) ? "true" : "false";
  const bool is_dotted =
      get_boolean_property(props, "dvv_enabled", current.versioning != VersioningScheme::vv);
  if (get_boolean_property(props, "last_write_wins", current.versioning == VersioningScheme::lww)) {
    changes["versioning"] = "lww";
  } else {
    changes["versioning"] = is_dotted ? "dvv" : "vv";
  }
  return changes;
}

}  // namespace faultline::riak
