#include "history/nemesis_lines.h"

#include <array>
#include <charconv>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/errors.h"

namespace faultline {
namespace {

using Json = nlohmann::ordered_json;

constexpr int history_format = 1;
constexpr std::string_view metadata_event_name = "test";
constexpr int max_nesting_depth = 16;

Json to_json_value(const Layout& layout) {
  Json nodes = Json::array();
  for (const NodeInfo& node : layout) {
    nodes.push_back({{"name", format_node_name(nodes.size())},
                     {"dc", node.dc},
                     {"rack", node.rack},
                     {"tokens", node.tokens}});
  }
  return nodes;
}

Layout parse_layout_json(const Json& nodes) {
  Layout layout;
  for (const Json& node : nodes) {
    layout.push_back({node.at("dc"), node.at("rack"), node.at("tokens")});
  }
  return layout;
}

std::string format_nemesis_line(Index index, Time time, std::string_view name, const Json& value) {
  const Json event = {{"index", index}, {"time", time.count()},
                      {"type", "info"}, {"process", "nemesis"},
                      {"f", name},      {"value", value}};
  return event.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json serialize_action(const NemesisOperation& action) {
  Json value = Json::object();
  if (!action.fault.empty()) value["fault"] = action.fault;
  for (const NodeId node : action.nodes) value["nodes"].push_back(format_node_name(node));
  if (action.abort_reason != Reason::none) value["reason"] = get_name(action.abort_reason);
  if (!action.text.empty()) value["text"] = action.text;
  if (action.offset != 0s) value["offset"] = action.offset.count();
  if (!action.layout.empty()) value["layout"] = to_json_value(action.layout);
  return value;
}

constexpr auto property_fields = std::to_array<std::pair<const char*, bool ServerProperties::*>>({
    {"virtual_time", &ServerProperties::has_virtual_time},
    {"mapped_commit_log", &ServerProperties::can_map_commit_log},
    {"verified_hint_drain", &ServerProperties::has_verified_hint_drain},
    {"reports_handoffs", &ServerProperties::reports_pending_handoffs},
});

TestMetadata parse_metadata(const Json& value) {
  if (value.at("format") != history_format) {
    throw InputError(fmt::format("this history has format {}; upgrade faultline to read it",
                                 value.at("format").dump()));
  }
  TestMetadata setup{.workload = value.at("workload"),
                     .target = value.at("target"),
                     .seed = value.at("seed"),
                     .summary = value.at("summary"),
                     .command = value.at("command"),
                     .server_product = value.value("server_product", ""),
                     .server_version = value.value("server_version", ""),
                     .non_stock_settings = value.value("non_stock_settings", Settings()),
                     .layout = parse_layout_json(value.at("layout")),
                     .replication = value.at("replication"),
                     .settings = value.at("settings"),
                     .table_options = value.at("table_options"),
                     .key_pattern = value.value("key_pattern", ""),
                     .existing_cluster = value.value("existing_cluster", false),
                     .concurrency = value.at("concurrency"),
                     .faults = value.at("faults"),
                     .forbid = value.at("forbid"),
                     .server_timestamps = value.at("timestamps") == "server",
                     .epoch = value.at("epoch"),
                     .clock_uncertainty = Duration(value.at("clock_uncertainty")),
                     .notes = value.value("notes", std::vector<std::string>())};
  if (setup.concurrency == 0) throw InputError("concurrency must be at least 1");
  setup.properties = get_default_server_properties(setup);
  const Json stored_properties = value.value("properties", Json::object());
  for (const auto& [name, field] : property_fields) {
    setup.properties.*field = stored_properties.value(name, setup.properties.*field);
  }
  return setup;
}

// An earlier release stored no `reason`, and wrote `text` as `REASON: explanation`.
void read_abort_reason(const Json& value, NemesisOperation& abort) {
  const std::size_t colon = abort.text.find(": ");
  const std::optional<Reason> reason =
      find_reason(value.value("reason", abort.text.substr(0, colon)));
  const bool is_recognized = reason && *reason != Reason::none;
  abort.abort_reason = is_recognized ? *reason : Reason::truncated;
  if (is_recognized && !value.contains("reason") && colon != std::string::npos) {
    abort.text.erase(0, colon + 2);
  }
}

void read_action(const Json& event, HistoryBuilder& builder) {
  const Json& value = event.at("value");
  const Time time(event.at("time"));
  NemesisOperation action{.name = event.at("f"),
                          .fault = value.value("fault", ""),
                          .text = value.value("text", ""),
                          .offset = Duration(value.value("offset", std::int64_t{0})),
                          .layout = parse_layout_json(value.value("layout", Json::array()))};
  for (const Json& node : value.value("nodes", Json::array())) {
    action.nodes.push_back(parse_node_name(node.get<std::string>()));
  }
  if (action.name == action::abort) read_abort_reason(value, action);
  if (!value.contains("began")) {
    action.start_time = time;
    builder.record_action_start(action);
    return;
  }
  action.index = value.at("began");
  action.end_time = time;
  action.succeeded = !value.contains("error");
  action.error = value.value("error", "");
  builder.record_action_end(action);
}

}  // namespace

std::string format_metadata_line(const TestMetadata& setup) {
  Json value{{"format", history_format},
             {"workload", setup.workload},
             {"target", setup.target},
             {"seed", setup.seed},
             {"summary", setup.summary},
             {"command", setup.command},
             {"server_product", setup.server_product},
             {"server_version", setup.server_version},
             {"non_stock_settings", setup.non_stock_settings},
             {"layout", to_json_value(setup.layout)},
             {"replication", setup.replication},
             {"settings", setup.settings},
             {"table_options", setup.table_options},
             {"key_pattern", setup.key_pattern},
             {"existing_cluster", setup.existing_cluster},
             {"concurrency", setup.concurrency},
             {"faults", setup.faults},
             {"forbid", setup.forbid},
             {"timestamps", setup.server_timestamps ? "server" : "client"},
             {"epoch", setup.epoch},
             {"clock_uncertainty", setup.clock_uncertainty.count()},
             {"notes", setup.notes}};
  const ServerProperties defaults = get_default_server_properties(setup);
  for (const auto& [name, field] : property_fields) {
    if (setup.properties.*field != defaults.*field)
      value["properties"][name] = setup.properties.*field;
  }
  return format_nemesis_line(0, 0s, metadata_event_name, value);
}

std::string format_start_line(const NemesisOperation& action) {
  return format_nemesis_line(action.index, action.start_time, action.name,
                             serialize_action(action));
}

std::string format_end_line(const NemesisOperation& action, Index index) {
  Json value = serialize_action(action);
  value["began"] = action.index;
  if (!action.succeeded) value["error"] = action.error;
  return format_nemesis_line(index, action.end_time, action.name, value);
}

void read_nemesis_line(std::string_view line, bool is_first, HistoryBuilder& builder) {
  try {
    const Json event = Json::parse(line, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > max_nesting_depth) throw InputError("the line is nested too deeply");
      return true;
    });
    if (is_first != (event.at("f") == metadata_event_name)) {
      throw InputError("a run's history has one `test` event, on its first line");
    }
    builder.skip_to_index(event.at("index"));
    if (is_first) {
      builder.record_metadata(parse_metadata(event.at("value")));
    } else {
      read_action(event, builder);
    }
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(
        std::string(message.substr(message.find(' ') + 1)));  // without the library's code
  }
}

NodeId parse_node_name(std::string_view name) {
  NodeId number = 0;
  if (!name.starts_with('n') ||
      std::from_chars(name.begin() + 1, name.end(), number).ptr != name.end() || number == 0) {
    throw InputError(fmt::format("'{}' is not a node name such as n1", name));
  }
  return number - 1;
}

}  // namespace faultline
