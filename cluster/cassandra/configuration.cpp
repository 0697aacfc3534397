#include "cluster/cassandra/configuration.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/contains.h"
#include "base/files.h"
#include "base/names.h"
#include "base/text.h"
#include "cluster/default_settings.h"
#include "internode/framing.h"
#include "platform/temporary_directory.h"
#include "server/settings.h"

namespace faultline::cassandra {
namespace {

// Settings that the user cannot change, because the relay, the clients and the checker rely on
// them.
constexpr std::string_view reserved_settings =
    "partitioner endpoint_snitch seed_provider listen_address listen_interface broadcast_address "
    "listen_on_broadcast_address rpc_address rpc_interface broadcast_rpc_address storage_port "
    "native_transport_port start_native_transport num_tokens initial_token auto_bootstrap "
    "internode_compression server_encryption_options client_encryption_options "
    "data_file_directories commitlog_directory hints_directory saved_caches_directory";

constexpr std::string_view logback_xml = R"(<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%-5level %date{ISO8601} [%thread] %logger{0} - %msg%n</pattern></encoder>
  </appender>
  <logger name="org.apache.cassandra.db.memtable.Flushing" level="WARN"/>
  <logger name="org.apache.cassandra.db.lifecycle" level="WARN"/>
  <logger name="org.apache.cassandra.cql3.statements.SelectStatement" level="ERROR"/>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
)";

// Whether `key` is a Java system property, such as `cassandra.ignore_rack`, and not a key of
// cassandra.yaml.
bool is_property(const std::string& key) { return key.starts_with("cassandra."); }

// Returns the YAML for the setting `key`. JSON is a subset of YAML, so the JSON library does the
// quoting. A list or map is already in YAML's flow syntax, and Cassandra parses it.
std::string serialize_setting(const std::string& key, const std::string& text) {
  if (text.starts_with('[') || text.starts_with('{')) return text;
  nlohmann::json value = nlohmann::json::parse(text, nullptr, false);
  if (key.ends_with("_datacenters")) {
    value = split_text(text, ',');
  } else if (value.is_discarded() || value.dump() != text || value.is_string()) {
    value = text;
  }
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string serialize_seed_provider(const std::string& seeds) {
  using nlohmann::json;
  const json provider{{"class_name", "org.apache.cassandra.locator.SimpleSeedProvider"},
                      {"parameters", json::array({json::object({{"seeds", seeds}})})}};
  return json::array({provider}).dump();
}

template <class Items, class Format>
std::string join_formatted(const Items& items, Format format) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(format(item));
  return join_text(texts, ",");
}

std::string format_cassandra_yaml(const NodeSetup& node) {
  Settings settings = node.settings;
  std::erase_if(settings, [](const auto& setting) { return is_property(setting.first); });
  settings.merge(get_harness_settings());
  // Cassandra has no default for the sync timers, though its shipped file has.
  settings = get_effective_settings(std::move(settings), "");
  settings.insert({
      {"disk_failure_policy", "stop"},  // as in the shipped file; the built-in default is `ignore`
      {"cluster_name", "faultline"},
      {"partitioner", "org.apache.cassandra.dht.Murmur3Partitioner"},
      {"seed_provider",
       serialize_seed_provider(join_formatted(node.seeds, internode::format_address))},
      {"listen_address", node.listen_address},
      {"rpc_address", node.listen_address},
      {"broadcast_address", internode::format_address(node.broadcast_address)},
      {"num_tokens", std::to_string(node.node_info.tokens.size())},
      {"auto_bootstrap", node.join_mode == JoinMode::immediate ? "false" : "true"},
  });
  if (node.join_mode != JoinMode::replace) {
    settings["initial_token"] =
        join_formatted(node.node_info.tokens, [](Token token) { return std::to_string(token); });
  }

  std::string yaml;
  for (const auto& [key, value] : settings)
    yaml += fmt::format("{}: {}\n", key, serialize_setting(key, value));
  return yaml;
}

// Returns the rest of the line after the last occurrence of `marker` in `log`.
std::optional<std::string> find_text_after_last(const std::string& log, std::string_view marker) {
  const std::size_t found = log.rfind(marker);
  if (found == std::string::npos) return std::nullopt;
  const std::size_t start = found + marker.size();
  return std::string(
      trim_whitespace(std::string_view(log).substr(start, log.find('\n', start) - start)));
}

[[noreturn]] void reject_unknown_setting(const std::string& key) {
  const auto nearest = find_nearest_name(key, server::list_supported_settings());
  throw InputError(fmt::format("this Cassandra has no setting '{}'{}", key,
                               nearest ? fmt::format("; did you mean '{}'?", *nearest) : ""));
}

}  // namespace

Settings get_harness_settings() {
  return {{"auto_snapshot", "false"},
          {"block_for_peers_timeout_in_secs", "0"},
          {"endpoint_snitch", "GossipingPropertyFileSnitch"},
          {"inter_dc_tcp_nodelay", "true"},
          {"internode_compression", "none"}};
}

void check_settings(const Settings& settings) {
  for (const auto& [key, value] : settings) {
    if (is_property(key)) continue;
    if (key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") != std::string::npos) {
      reject_unknown_setting(key);
    }
    if (contains(split_text(reserved_settings, ' '), key.substr(0, key.find('.')))) {
      throw InputError(fmt::format("{} cannot be set: faultline sets it for each node", key));
    }
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw InputError(fmt::format("the value of {} must be on one line", key));
    }
  }
}

std::vector<std::string> write_node_configuration(const NodeSetup& node) {
  write_file(node.directory / "cassandra.yaml", format_cassandra_yaml(node));
  write_file(node.directory / "rackdc.properties",
             fmt::format("dc={}\nrack={}\n", node.node_info.dc, node.node_info.rack));
  write_file(node.directory / "logback.xml", logback_xml);
  make_directory(node.directory / "tmp");

  // Paths are relative to the node's directory, so they need no URL escaping.
  std::vector<std::string> options{"-Dcassandra-rackdc.properties=file:rackdc.properties",
                                   "-Dcassandra.config=file:///proc/self/cwd/cassandra.yaml",
                                   "-Dcassandra.storagedir=" + node.get_data_directory().string(),
                                   "-Dcassandra.triggers_dir=tmp",
                                   "-Dlogback.configurationFile=logback.xml",
                                   "-Djava.io.tmpdir=" + (node.directory / "tmp").string()};
  const auto add_property = [&](const std::string& property) {
    options.push_back("-Dcassandra." + property);
  };
  // The address is known to be unused, so skip Cassandra's collision check, which takes seconds.
  if (node.join_mode == JoinMode::immediate) {
    add_property("allow_unsafe_join=true");
  } else {
    // A node that receives no gossip within the ring delay continues without the schema, streams
    // nothing and joins empty. On a loaded machine, gossip can take longer than the default of 3 s
    // in java.options.
    add_property("ring_delay_ms=12000");
    add_property("skip_schema_check=false");
  }
  if (node.join_mode == JoinMode::replace) {
    add_property("replace_address_first_boot=" + internode::format_address(node.broadcast_address));
  }
  for (const auto& [key, value] : node.settings) {
    if (is_property(key)) options.push_back(fmt::format("-D{}={}", key, value));
  }
  return options;
}

std::string parse_log_exit_reason(const std::string& log, const Settings& settings) {
  if (const auto keys = find_text_after_last(log, "Please remove properties [")) {
    reject_unknown_setting(keys->substr(0, keys->find_first_of(",]")));
  }
  std::optional<std::string> cause = find_text_after_last(log, "\nCaused by: ");
  if (!cause) cause = find_text_after_last(log, "encountered during startup: ");
  if (!cause) cause = find_text_after_last(log, "\nERROR ");
  if (!cause) cause = find_text_after_last(log, "Error occurred during initialization of VM\n");
  if (!cause) cause = split_text(log + "\nno error was logged", '\n').front();

  const std::optional<std::string> configuration_error =
      find_text_after_last(log, "ConfigurationException) encountered during startup: ");
  const std::string details = configuration_error.value_or("") +
                              find_text_after_last(log, "Cannot create property=").value_or("");
  for (const auto& [key, value] : settings) {
    const std::size_t found = details.find(key);
    if (found != std::string::npos && details[found + key.size()] != '_') {
      throw InputError(fmt::format("Cassandra rejects {}={}: {}", key, value, *cause));
    }
  }
  return *cause;
}

}  // namespace faultline::cassandra
