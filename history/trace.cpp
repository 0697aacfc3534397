#include "history/trace.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "history/nemesis_lines.h"

namespace faultline {
namespace {

using Json = nlohmann::ordered_json;
using TraceIndexList = std::vector<std::uint64_t>;

constexpr int trace_format = 1;

Json to_json_value(const NodeIds& nodes) {
  Json names = Json::array();
  for (const NodeId node : nodes) names.push_back(format_node_name(node));
  return names;
}

Json to_json_value(const TracedMessage& message) {
  Json json = {{"sent", message.send_time.count()},
               {"arrives", message.arrival_time ? Json(message.arrival_time->count()) : Json()},
               {"from", format_node_name(message.from)},
               {"to", format_node_name(message.to)},
               {"verb", message.verb}};
  if (message.is_reply) json["reply"] = true;
  if (message.op) json["op"] = *message.op;
  if (!message.carried_writes.empty()) json["carries"] = message.carried_writes;
  return json;
}

Json to_json_value(const MessageTrace& trace) {
  Json json = trace.step ? Json{{"step", *trace.step}} : Json{{"ops", trace.ops}};
  if (!trace.replicas.empty()) json["replicas"] = to_json_value(trace.replicas);
  for (const auto& [op, nodes] : trace.responders) {
    json["answered"].push_back({{"op", op}, {"by", to_json_value(nodes)}});
  }
  if (!trace.concurrent_ops.empty()) json["rivals"] = trace.concurrent_ops;
  Json& messages = json["messages"] = Json::array();
  for (const TracedMessage& message : trace.messages) messages.push_back(to_json_value(message));
  if (trace.omitted_count > 0) json["left_out"] = trace.omitted_count;
  return json;
}

NodeId parse_node(const Json& name) { return parse_node_name(name.get<std::string>()); }

NodeIds parse_nodes(const Json& names) {
  NodeIds nodes;
  for (const Json& name : names) nodes.push_back(parse_node(name));
  return nodes;
}

TracedMessage parse_traced_message(const Json& json) {
  TracedMessage message{.send_time = Time(json.at("sent")),
                        .from = parse_node(json.at("from")),
                        .to = parse_node(json.at("to")),
                        .verb = json.at("verb"),
                        .is_reply = json.value("reply", false),
                        .carried_writes = json.value("carries", TraceIndexList{})};
  if (!json.at("arrives").is_null()) message.arrival_time = Time(json.at("arrives"));
  if (json.contains("op")) message.op = json.at("op").get<std::uint64_t>();
  return message;
}

MessageTrace parse_trace(const Json& json) {
  MessageTrace trace{.ops = json.value("ops", TraceIndexList{}),
                     .replicas = parse_nodes(json.value("replicas", Json::array())),
                     .concurrent_ops = json.value("rivals", TraceIndexList{}),
                     .omitted_count = json.value("left_out", std::uint64_t{0})};
  if (json.contains("step")) trace.step = json.at("step").get<std::uint64_t>();
  for (const Json& read : json.value("answered", Json::array())) {
    trace.responders[read.at("op")] = parse_nodes(read.at("by"));
  }
  for (const Json& message : json.at("messages"))
    trace.messages.push_back(parse_traced_message(message));
  return trace;
}

}  // namespace

std::string to_json(const std::vector<MessageTrace>& traces) {
  Json json = {{"format", trace_format}, {"traces", Json::array()}};
  for (const MessageTrace& trace : traces) json["traces"].push_back(to_json_value(trace));
  return json.dump() + '\n';
}

std::vector<MessageTrace> parse_traces(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != trace_format) {
      throw InputError("unsupported trace format; upgrade faultline to read it");
    }
    std::vector<MessageTrace> traces;
    for (const Json& trace : json.at("traces")) traces.push_back(parse_trace(trace));
    return traces;
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
}

}  // namespace faultline
