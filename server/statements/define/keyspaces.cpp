// CREATE, ALTER and DROP KEYSPACE.

#include "base/text.h"
#include "server/statements/define/schema_statement.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::ErrorCode;
using DdlOperation = syntax::SchemaStatement::DdlOperation;

int parse_replication_factor(const std::string& text) {
  try {
    constexpr int max_replication_factor = 10'000;
    return static_cast<int>(parse_integer(text, 0, max_replication_factor));
  } catch (const InputError& error) {
    throw_request_error(ErrorCode::config, "Invalid replication factor: {}", error.what());
  }
}

Replication parse_replication_options(TextMap options, const SchemaEditContext& context,
                                      const Replication& previous) {
  constexpr std::string_view package = "org.apache.cassandra.locator.";
  std::string strategy = options["class"];
  options.erase("class");
  if (strategy.starts_with(package)) strategy.erase(0, package.size());
  const auto factor = options.extract("replication_factor");

  Replication replication;
  if (strategy == "SimpleStrategy") {
    if (!options.empty()) {
      throw_request_error(ErrorCode::config, "SimpleStrategy takes one option, replication_factor");
    }
    return {ReplicationStrategy::simple,
            factor.empty() ? 1 : parse_replication_factor(factor.mapped())};
  }
  if (strategy != "NetworkTopologyStrategy") {
    throw_request_error(ErrorCode::config, "Unable to find replication strategy class '{}'",
                        strategy);
  }
  for (const auto& [datacenter, text] : options) {
    if (!context.datacenters.contains(datacenter)) {
      throw_request_error(ErrorCode::config,
                          "Unrecognized strategy option {{{}}} passed to {} for keyspace {}",
                          datacenter, strategy, context.parsed.name.keyspace);
    }
    replication.per_dc[datacenter] = parse_replication_factor(text);
  }
  // `replication_factor` applies only to the datacenters that have no replication factor yet.
  if (!factor.empty() || options.empty()) {
    int fallback = previous.strategy == ReplicationStrategy::simple ? previous.factor : 1;
    if (!factor.empty()) fallback = parse_replication_factor(factor.mapped());
    replication.per_dc.insert(previous.per_dc.begin(), previous.per_dc.end());
    for (const std::string& name : context.datacenters) replication.per_dc.emplace(name, fallback);
  }
  std::erase_if(replication.per_dc, [](const auto& entry) { return entry.second == 0; });
  return replication;
}

void set_properties(Keyspace& keyspace, const SchemaEditContext& context) {
  for (const auto& [name, value] : context.parsed.properties) {
    if (name == "replication" && value.is_map) {
      keyspace.replication = parse_replication_options(value.map, context, keyspace.replication);
    } else if (name == "durable_writes" && !value.is_map) {
      const std::string text = to_lower(value.text);
      keyspace.durable_writes = text == "true" || text == "yes" || text == "1";
    } else {
      throw_request_error(ErrorCode::syntax,
                          "Unknown property '{}', or the wrong kind of value for it", name);
    }
  }
  keyspace.changed_at = context.time;
}

}  // namespace

std::optional<SchemaChange> edit_keyspace(const SchemaEditContext& context) {
  const syntax::SchemaStatement& parsed = context.parsed;
  const std::string& name = parsed.name.keyspace;
  NameMap<Keyspace>& keyspaces = context.schema.keyspaces;
  if (!should_execute(parsed, keyspaces.contains(name), "Keyspace")) return std::nullopt;
  if (parsed.action == DdlOperation::drop) {
    keyspaces.erase(name);
    context.schema.drops[name] = context.time;
    return SchemaChange{"DROPPED", "KEYSPACE", name};
  }
  check_name("Keyspace", name);
  keyspaces[name].name = name;
  set_properties(keyspaces[name], context);
  if (parsed.action == DdlOperation::alter) return SchemaChange{"UPDATED", "KEYSPACE", name};
  if (!parsed.properties.contains("replication")) {
    throw_invalid_request("Missing mandatory option 'replication'");
  }
  return SchemaChange{"CREATED", "KEYSPACE", name};
}

}  // namespace faultline::server
