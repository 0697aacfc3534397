#include "scenario_engine/script/verbs.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "config/toml_file.h"
#include "scenario_engine/script/link_syntax.h"
#include "scenario_engine/script/toml_conversion.h"

namespace faultline::scenario {
namespace {

using OptionalTable = std::optional<TomlValue>;

// Adapts `write`, which takes an `Operation`, to any FaultOperation.
template <class Operation, class Write>
auto make_writer(Write write) {
  return [write](const FaultOperation& operation) -> OptionalTable {
    const auto* typed = std::get_if<Operation>(&operation);
    if (typed == nullptr) return std::nullopt;
    return write(*typed);
  };
}

TomlValue make_node_table(std::string_view verb, const NodeIds& nodes) {
  TomlValue table;
  table.add_member(verb, simplify_list(serialize_nodes(nodes)));
  return table;
}

void add_location(TomlValue& table, const std::string& dc, const std::string& rack) {
  if (!dc.empty()) table.add_member("dc", make_text_value(dc));
  if (!rack.empty()) table.add_member("rack", make_text_value(rack));
}

VerbSyntax make_heal_verb() {
  const auto read = [](const FaultStepSource& source) {
    if (is_all(source.operand)) return HealOperation();
    return HealOperation{source.node_states.resolve_rule_name(source.operand)};
  };
  const auto write = [](const HealOperation& operation) {
    TomlValue table;
    table.add_member("heal", make_text_value(operation.name.empty() ? "all" : operation.name));
    return table;
  };
  return {"heal", {}, {"wait"}, read, make_writer<HealOperation>(write)};
}

VerbSyntax make_link_verb(std::string_view name, Capability capability,
                          std::vector<std::string> keys) {
  keys.emplace_back("name");
  const auto read = [name](const FaultStepSource& source) {
    return read_link_operation(name, source.table, source.node_states);
  };
  const auto write = [name](const LinkOperation& operation) -> OptionalTable {
    TomlValue table = serialize_link_operation(operation);
    if (table.items.front().key != name) return std::nullopt;
    return table;
  };
  return {name, capability, std::move(keys), read, make_writer<LinkOperation>(write)};
}

VerbSyntax make_process_verb(std::string_view name, ProcessAction action, Capability capability,
                             std::vector<std::string> keys = {}) {
  const auto read = [action](const FaultStepSource& source) {
    ProcessOperation operation{action, source.read_nodes()};
    if (action == ProcessAction::replace) {
      operation.nodes = {source.node_states.resolve_node(source.operand)};
    }
    if (const TomlValue* dc = source.table.find("dc")) operation.dc = read_plain_name(*dc);
    if (const TomlValue* rack = source.table.find("rack")) operation.rack = read_plain_name(*rack);
    if (const TomlValue* set = source.table.find("set"))
      operation.settings = parse_toml_settings(*set);
    return operation;
  };
  const auto write = [name, action](const ProcessOperation& operation) -> OptionalTable {
    if (operation.action != action) return std::nullopt;
    TomlValue table = make_node_table(name, operation.nodes);
    add_location(table, operation.dc, operation.rack);
    if (!operation.settings.empty())
      table.add_member("set", serialize_settings(operation.settings));
    return table;
  };
  return {name, capability, std::move(keys), read, make_writer<ProcessOperation>(write)};
}

template <class SkewOperation>
VerbSyntax make_skew_verb(std::string_view name, std::optional<Capability> capability) {
  const auto read = [](const FaultStepSource& source) {
    return SkewOperation{source.read_nodes(),
                         source.table.require_member("by").parse_with(parse_duration)};
  };
  const auto write = [name](const SkewOperation& operation) {
    TomlValue table = make_node_table(name, operation.nodes);
    table.add_member("by", make_duration_value(operation.offset));
    return table;
  };
  return {name, capability, {"by"}, read, make_writer<SkewOperation>(write)};
}

VerbSyntax make_disk_verb() {
  const auto read = [](const FaultStepSource& source) {
    return DiskOperation{source.read_nodes(),
                         source.table.require_member("fault").parse_with(parse_disk_fault)};
  };
  const auto write = [](const DiskOperation& operation) {
    TomlValue table = make_node_table("disk", operation.nodes);
    table.add_member("fault", make_text_value(get_name(operation.fault)));
    return table;
  };
  return {"disk", Capability::disk_faults, {"fault"}, read, make_writer<DiskOperation>(write)};
}

VerbSyntax make_maintenance_verb(std::string_view name, AdminOperation command,
                                 std::vector<std::string> keys = {}) {
  const auto read = [command](const FaultStepSource& source) {
    MaintenanceOperation operation{command, source.read_nodes()};
    if (const TomlValue* dc = source.table.find("from")) {
      operation.source_dc = source.node_states.resolve_datacenter(*dc);
    }
    return operation;
  };
  const auto write = [name, command](const MaintenanceOperation& operation) -> OptionalTable {
    if (operation.command != command) return std::nullopt;
    TomlValue table = make_node_table(name, operation.nodes);
    if (!operation.source_dc.empty())
      table.add_member("from", make_text_value(operation.source_dc));
    return table;
  };
  return {name, Capability::admin, std::move(keys), read, make_writer<MaintenanceOperation>(write)};
}

VerbSyntax make_join_verb() {
  const auto read = [](const FaultStepSource& source) {
    const TomlValue* bootstrap = source.table.find("bootstrap");
    return JoinOperation{source.node_states.get_next_node_id(),
                         source.node_states.read_joining_node(source.table),
                         bootstrap == nullptr || bootstrap->get_boolean()};
  };
  const auto write = [](const JoinOperation& operation) {
    const NodeInfo& node_info = operation.node_info;
    TomlValue table = make_node_table("join", {operation.node});
    add_location(table, node_info.dc, node_info.rack);
    if (!node_info.tokens.empty()) {
      table.add_member("token",
                       simplify_list(make_list_value(node_info.tokens, TomlValue::make_integer)));
    }
    if (!operation.should_bootstrap) table.add_member("bootstrap", TomlValue::make_boolean(false));
    return table;
  };
  return {"join",
          Capability::membership,
          {"token", "dc", "rack", "bootstrap", "wait"},
          read,
          make_writer<JoinOperation>(write)};
}

VerbSyntax make_leave_verb(std::string_view name, bool is_dead) {
  const auto read = [is_dead](const FaultStepSource& source) {
    return LeaveOperation{source.node_states.resolve_node(source.operand), is_dead};
  };
  const auto write = [name, is_dead](const LeaveOperation& operation) -> OptionalTable {
    if (operation.is_dead != is_dead) return std::nullopt;
    return make_node_table(name, {operation.node});
  };
  return {name, Capability::membership, {"wait"}, read, make_writer<LeaveOperation>(write)};
}

}  // namespace

NodeIds FaultStepSource::read_nodes() const {
  return is_all(operand) ? NodeIds() : node_states.resolve_nodes(operand);
}

std::span<const VerbSyntax> get_verbs() {
  static const std::vector<VerbSyntax> verbs{
      {.name = "cql",
       .keys = {"via", "at", "serial", "reach", "timestamp", "page_size", "rows", "applied",
                "error", "one_of"},
       .type = StepType::cql},
      {.name = "steps", .keys = {"applied"}, .type = StepType::steps},
      {.name = "parallel", .keys = {"applied"}, .type = StepType::parallel},
      {.name = "sleep", .type = StepType::sleep},
      {.name = "settle", .type = StepType::settle},
      make_heal_verb(),
      make_link_verb("partition", Capability::partition, {}),
      make_link_verb("drop", Capability::message_rules, {"from", "to"}),
      make_link_verb("delay", Capability::message_rules, {"from", "to", "kind", "jitter"}),
      make_link_verb("loss", Capability::message_rules, {"from", "to", "kind"}),
      make_link_verb("bandwidth", Capability::message_rules, {"from", "to", "kind"}),
      make_link_verb("links", Capability::message_rules, {}),
      make_process_verb("kill", ProcessAction::kill, Capability::kill),
      make_process_verb("start", ProcessAction::start, Capability::kill,
                        {"dc", "rack", "set", "wait"}),
      make_process_verb("pause", ProcessAction::pause, Capability::pause),
      make_process_verb("resume", ProcessAction::resume, Capability::pause),
      make_process_verb("power-loss", ProcessAction::power_loss, Capability::power_loss),
      make_process_verb("wipe", ProcessAction::wipe, Capability::membership),
      make_skew_verb<ClockOperation>("skew", Capability::clock),
      make_skew_verb<ClientClockOperation>("client-skew", std::nullopt),
      make_disk_verb(),
      make_maintenance_verb("flush", AdminOperation::flush),
      make_maintenance_verb("compact", AdminOperation::compact),
      make_maintenance_verb("cleanup", AdminOperation::cleanup),
      make_maintenance_verb("repair", AdminOperation::repair),
      make_maintenance_verb("drain", AdminOperation::drain),
      make_maintenance_verb("rebuild", AdminOperation::rebuild, {"from"}),
      make_maintenance_verb("replay-batchlog", AdminOperation::replay_batchlog),
      make_join_verb(),
      make_process_verb("replace", ProcessAction::replace, Capability::membership, {"wait"}),
      make_leave_verb("decommission", false),
      make_leave_verb("removenode", true),
  };
  return verbs;
}

const VerbSyntax& get_verb(const Step& step) {
  for (const VerbSyntax& verb : get_verbs()) {
    if (verb.type != step.type) continue;
    if (step.type != StepType::fault || verb.write_operation(step.operation)) return verb;
  }
  throw std::logic_error("no verb in get_verbs() can express the step's operation");
}

}  // namespace faultline::scenario
