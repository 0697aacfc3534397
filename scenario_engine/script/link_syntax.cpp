#include "scenario_engine/script/link_syntax.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/contains.h"
#include "base/text.h"
#include "scenario_engine/script/toml_conversion.h"

namespace faultline::scenario {
namespace {

std::vector<internode::MessageKind> read_message_kinds(const TomlValue& names) {
  std::vector<internode::MessageKind> kinds;
  if (is_all(names)) return kinds;
  for (const TomlValue* name : names.get_list()) {
    kinds.push_back(name->parse_with(internode::parse_message_kind));
  }
  if (kinds.empty()) names.reject_value("expected at least one message kind, got an empty list");
  return kinds;
}

int parse_loss_percent(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  return static_cast<int>(parse_integer(text, 1, 100));
}

LinkRule read_link_rule(const TomlValue& table, const NodeStateTracker& node_states) {
  const auto read_rule_nodes = [&](std::string_view key) {
    const TomlValue* names = table.find(key);
    return names == nullptr || is_all(*names) ? NodeIds() : node_states.resolve_nodes(*names);
  };
  LinkRule rule{.from = read_rule_nodes("from"), .to = read_rule_nodes("to")};
  if (const TomlValue* kinds = table.find("drop")) {
    rule.kinds = read_message_kinds(*kinds);
    return rule;
  }
  rule.loss_percent = 0;
  if (const TomlValue* kinds = table.find("kind")) rule.kinds = read_message_kinds(*kinds);
  if (const TomlValue* loss = table.find("loss"))
    rule.loss_percent = loss->parse_with(parse_loss_percent);
  if (const TomlValue* delay = table.find("delay")) rule.delay = read_non_negative_duration(*delay);
  if (const TomlValue* jitter = table.find("jitter"))
    rule.jitter = read_non_negative_duration(*jitter);
  if (const TomlValue* bandwidth = table.find("bandwidth")) {
    rule.bytes_per_second = bandwidth->get_integer(1, std::numeric_limits<std::int32_t>::max());
  }
  return rule;
}

std::vector<LinkRule> read_rule_list(const TomlValue& list, const NodeStateTracker& node_states) {
  std::vector<LinkRule> rules;
  for (const TomlValue* item : list.get_list()) {
    if (!item->is_table()) item->reject_value(R"(expected a rule, such as { drop = "hint" })");
    if (item->find("drop") != nullptr) {
      item->validate_keys({"drop", "from", "to"});
    } else {
      item->validate_keys({"drop", "loss", "delay", "bandwidth", "jitter", "kind", "from", "to"});
      if (item->find("loss") == nullptr && item->find("delay") == nullptr &&
          item->find("bandwidth") == nullptr) {
        item->reject_value("a rule needs drop, loss, delay or bandwidth");
      }
    }
    rules.push_back(read_link_rule(*item, node_states));
  }
  return rules;
}

std::vector<NodeIds> read_sides(const TomlValue& list, const NodeStateTracker& node_states) {
  std::vector<NodeIds> sides;
  NodeIds seen;
  for (const TomlValue* side : list.get_list()) {
    sides.push_back(node_states.resolve_nodes(*side));
    for (const NodeId node : sides.back()) {
      if (contains(seen, node)) side->reject_value(format_node_name(node) + " is on two sides");
      seen.push_back(node);
    }
  }
  if (sides.size() < 2) {
    list.reject_value(R"(expected at least two sides, such as [["n1"], ["n2", "n3"]])");
  }
  return sides;
}

bool is_plain_drop(const LinkRule& rule) {
  return rule.loss_percent == 100 && rule.delay == 0s && rule.jitter == 0s &&
         rule.bytes_per_second == 0;
}

// The inverse of `make_partition_rules`. Returns nullopt if `rules` are not such a partition.
std::optional<std::vector<NodeIds>> find_partition_sides(const std::vector<LinkRule>& rules) {
  std::vector<NodeIds> sides;
  NodeIds seen;
  for (const LinkRule& rule : rules) {
    if (!is_plain_drop(rule) || !rule.kinds.empty() || rule.from.empty()) return std::nullopt;
    if (contains(sides, rule.from)) continue;
    if (std::ranges::find_first_of(rule.from, seen) != rule.from.end()) return std::nullopt;
    seen.insert(seen.end(), rule.from.begin(), rule.from.end());
    sides.push_back(rule.from);
  }
  const auto has_same_nodes = [](const LinkRule& first, const LinkRule& second) {
    return first.from == second.from && first.to == second.to;
  };
  if (sides.size() < 2 || !std::ranges::equal(rules, make_partition_rules(sides), has_same_nodes)) {
    return std::nullopt;
  }
  return sides;
}

// Returns a table with one member for each effect of `rule`, without `jitter`.
TomlValue serialize_effects(const LinkRule& rule, const TomlValue& kinds) {
  TomlValue table;
  if (is_plain_drop(rule)) {
    table.add_member("drop", kinds);
    return table;
  }
  if (rule.loss_percent > 0) table.add_member("loss", TomlValue::make_integer(rule.loss_percent));
  if (rule.bytes_per_second > 0) {
    table.add_member("bandwidth",
                     TomlValue::make_integer(static_cast<std::int64_t>(rule.bytes_per_second)));
  }
  if (rule.delay > 0s || rule.jitter > 0s || table.items.empty()) {
    table.add_member("delay", make_duration_value(rule.delay));
  }
  return table;
}

TomlValue serialize_link_rule(const LinkRule& rule) {
  const TomlValue kinds = simplify_list(make_list_value(
      rule.kinds, [](internode::MessageKind kind) { return make_text_value(get_name(kind)); }));
  TomlValue table = serialize_effects(rule, kinds);
  if (!rule.kinds.empty() && !is_plain_drop(rule)) table.add_member("kind", kinds);
  if (!rule.from.empty()) table.add_member("from", simplify_list(serialize_nodes(rule.from)));
  if (!rule.to.empty()) table.add_member("to", simplify_list(serialize_nodes(rule.to)));
  if (rule.jitter > 0s) table.add_member("jitter", make_duration_value(rule.jitter));
  return table;
}

}  // namespace

LinkOperation read_link_operation(std::string_view verb, const TomlValue& table,
                                  const NodeStateTracker& node_states) {
  LinkOperation operation;
  if (const TomlValue* name = table.find("name")) {
    if (is_all(*name)) name->reject_value(R"("all" is reserved for heal = "all")");
    operation.name = read_plain_name(*name);
  }
  const TomlValue& operand = table.require_member(verb);
  if (verb == "partition") {
    operation.rules = make_partition_rules(read_sides(operand, node_states));
  } else if (verb == "links") {
    operation.rules = read_rule_list(operand, node_states);
  } else {
    operation.rules = {read_link_rule(table, node_states)};
  }
  return operation;
}

TomlValue serialize_link_operation(const LinkOperation& operation) {
  const std::vector<LinkRule>& rules = operation.rules;
  TomlValue table;
  if (const auto sides = find_partition_sides(rules)) {
    table.add_member("partition", make_list_value(*sides, serialize_nodes));
  } else if (rules.size() == 1 && serialize_effects(rules.front(), {}).items.size() == 1) {
    table = serialize_link_rule(rules.front());
  } else {
    table.add_member("links", make_list_value(rules, serialize_link_rule));
  }
  if (!operation.name.empty()) table.add_member("name", make_text_value(operation.name));
  return table;
}

}  // namespace faultline::scenario
