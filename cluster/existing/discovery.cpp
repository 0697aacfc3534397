#include "cluster/existing/discovery.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "cluster/errors.h"
#include "cluster/existing/member_discovery.h"
#include "cluster/existing/settings.h"
#include "cql/auth_errors.h"
#include "runtime/endpoint.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

// Returns the first contact point that responds, with its row of system.local.
std::pair<NodeId, cql::Response> find_contact(ConnectionPool& contacts) {
  const ClusterFile& file = contacts.get_file();
  std::vector<std::string> failures;
  for (const NodeId contact : contacts.get_node_ids()) {
    cql::Response local =
        contacts.query_node_sync(contact, "SELECT * FROM system.local WHERE key = 'local'");
    if (local.get_row_count() == 1) return {contact, std::move(local)};
    const cql::Error error = local.error.value_or(cql::Error{.message = "system.local is empty"});
    if (!is_auth_unavailable(error) && error.code == cql::ErrorCode::authentication) {
      throw InputError(fmt::format(
          "{}: cannot log in{}: {}", file.name,
          file.credentials.user.empty() ? "" : " as " + file.credentials.user, error.message));
    }
    if (error.close_cause == CloseCause::tls_failure)
      throw InputError(fmt::format("{}: {}", file.name, error.message));
    failures.push_back(error.message);
    if (error.close_cause == CloseCause::closed_by_peer ||
        error.close_cause == CloseCause::malformed_response) {
      failures.back() +=
          file.tls ? " (does the node require a client certificate, or have TLS disabled?)"
                   : " (does the node require TLS?)";
    }
  }
  throw ClusterDownError(Reason::unreachable, fmt::format("{}: no contact point responds: {}",
                                                          file.name, join_text(failures, "; ")));
}

// Throws HarnessError if the response is inconclusive.
bool has_table(ConnectionPool& contacts, NodeId contact, const std::string& table) {
  const auto error = contacts.query_node_sync(contact, "SELECT * FROM " + table + " LIMIT 1").error;
  if (!error) return true;
  if (error->code == cql::ErrorCode::invalid) return false;
  // Permissions are checked only for a table that exists.
  if (error->code == cql::ErrorCode::unauthorized) return true;
  throw HarnessError(fmt::format("cannot read {}: {}", table, error->message));
}

void detect_product(ConnectionPool& contacts, NodeId contact, DiscoveredCluster& cluster) {
  cluster.is_scylla = cluster.file.admin == AdminInterface::scylla ||
                      has_table(contacts, contact, "system_schema.scylla_keyspaces") ||
                      has_table(contacts, contact, "system.config");
  if (cluster.is_scylla) {
    const cql::Response versions =
        contacts.query_node_sync(contact, "SELECT version FROM system.versions");
    if (versions.get_row_count() > 0)
      cluster.scylla_version = ResultRow(versions, 0).get_text("version");
  } else if (cluster.get_major_version() >= 4) {
    cluster.is_bundled = !has_table(contacts, contact, "system_views.thread_pools");
  }
}

void reject_tablets(ConnectionPool& contacts, NodeId contact) {
  const ClusterFile& file = contacts.get_file();
  const cql::Response tablets = contacts.query_node_sync(
      contact, "SELECT initial_tablets FROM system_schema.scylla_keyspaces WHERE keyspace_name = " +
                   quote_cql_string(file.keyspace));
  // A version without that table or column has no tablets.
  if (tablets.error && tablets.error->code != cql::ErrorCode::invalid) {
    throw HarnessError("cannot read system_schema.scylla_keyspaces: " + tablets.error->message);
  }
  if (tablets.get_row_count() > 0 && tablets.get_cell(0, 0)) {
    throw InputError(
        fmt::format("{}: the keyspace {} uses tablets, whose placement cannot be checked",
                    file.name, file.keyspace));
  }
}

void find_replications(ConnectionPool& contacts, NodeId contact, DiscoveredCluster& cluster) {
  const ClusterFile& file = cluster.file;
  const cql::Response keyspaces = contacts.query_node_sync(
      contact, "SELECT keyspace_name, replication, durable_writes FROM system_schema.keyspaces");
  if (keyspaces.error) throw HarnessError("cannot read the schema: " + keyspaces.error->message);
  std::vector<std::string> names;
  std::map<std::string, std::string> maps;
  for (const ResultRow& row : get_rows(keyspaces)) {
    maps[names.emplace_back(row.get_text("keyspace_name"))] =
        format_cql_map(row.get_text_list("replication"));
    if (names.back() == file.keyspace && to_lower(row.get_text("durable_writes")) == "false") {
      cluster.has_durable_writes = false;
    }
  }
  const auto find_replication = [&](const std::string& keyspace) -> std::optional<Replication> {
    if (!maps.contains(keyspace)) return std::nullopt;
    return parse_replication(maps.at(keyspace), cluster.get_layout());
  };

  if (!file.keyspace.empty()) {
    if (!maps.contains(file.keyspace)) {
      throw InputError(fmt::format("{}: {}", file.name,
                                   format_unknown_name_error("keyspace", file.keyspace, names)));
    }
    if (cluster.is_scylla) reject_tablets(contacts, contact);
    cluster.replication = find_replication(file.keyspace);
  }
  cluster.recovery_table_replication =
      find_replication(cluster.get_recovery_keyspace()).value_or(cluster.get_default_replication());

  // From 6.0, ScyllaDB keeps roles on every node, in system.roles. DSE's EverywhereStrategy does
  // too.
  const bool has_login =
      !file.credentials.user.empty() || (file.tls && !file.tls->certificate.empty());
  const bool has_local_roles =
      cluster.is_scylla ? has_table(contacts, contact, "system.roles")
                        : maps.contains("system_auth") &&
                              maps.at("system_auth").find("Everywhere") != std::string::npos;
  if (has_login && !has_local_roles) cluster.auth_replication = find_replication("system_auth");
}

void find_preferred_addresses(ConnectionPool& session, NodeId node, ClusterMember& member) {
  const cql::Response peers = session.query_node_sync(node, "SELECT * FROM system.peers");
  for (const ResultRow& row : get_rows(peers)) {
    const std::string preferred = row.get_text("preferred_ip");
    if (is_unspecified_address(preferred) || preferred == row.get_text("peer")) continue;
    member.preferred_addresses[row.get_text("host_id")] = preferred;
  }
}

// Takes from one node's settings what is needed to operate the cluster.
void apply_operational_settings(Settings settings, ClusterMember& member,
                                DiscoveredCluster& cluster) {
  if (member.internode_tls_port != 0 && settings.contains("ssl_storage_port")) {
    member.internode_tls_port = parse_integer(settings["ssl_storage_port"], 0, UINT16_MAX);
  }
  if (member.internode_tls_port != 0 && settings.contains("storage_port")) {
    member.internode.port = parse_integer(settings["storage_port"], 0, UINT16_MAX);
  }
  std::string directories = settings["data_file_directories"];
  std::erase_if(directories, [](char character) { return character == '[' || character == ']'; });
  for (const std::string& directory : split_text(directories, ',')) {
    if (directory.starts_with('/')) cluster.data_directories.insert(directory);
  }
  const std::string& authenticator = settings.contains("authenticator.class_name")
                                         ? settings["authenticator.class_name"]
                                         : settings["authenticator"];
  if (authenticator.ends_with("AllowAllAuthenticator")) cluster.auth_replication.reset();
}

void inspect_nodes(DiscoveredCluster& cluster) {
  ConnectionPool session(cluster.file, cluster.members);
  const char* const table = cluster.is_scylla ? "system.config" : "system_views.settings";
  std::vector<Settings> checked_settings;
  std::string read_error;
  for (const NodeId node : session.get_node_ids()) {
    const std::optional<ClockReading> clock = read_clock(session, node);
    if (!clock) continue;
    // Includes a margin for clock drift during a long run.
    cluster.clock_uncertainty =
        std::max(cluster.clock_uncertainty, abs(clock->offset) + clock->error + 20ms);
    find_preferred_addresses(session, node, cluster.members[node]);
    const cql::Response response =
        session.query_node_sync(node, fmt::format("SELECT name, value FROM {}", table));
    if (response.error) read_error = response.error->message;
    const Settings settings = parse_node_settings(response);
    apply_operational_settings(settings, cluster.members[node], cluster);
    checked_settings.push_back(select_checked_settings(settings));
  }
  // The node that cannot be read may be the least safe.
  if (!read_error.empty()) checked_settings.clear();
  std::vector<std::string> differing_names;
  cluster.settings = merge_least_safe(checked_settings, differing_names);
  if (!differing_names.empty()) {
    cluster.notes.push_back(
        fmt::format("The nodes differ in {}.", join_text(differing_names, ", ")));
  }
  cluster.settings.insert(cluster.file.settings.begin(), cluster.file.settings.end());
  if (!cluster.has_durable_writes) cluster.settings["durable_writes"] = "false";
  if (cluster.settings.emplace("commitlog_sync", "periodic").second) {
    cluster.notes.push_back(fmt::format(
        "The nodes' settings could not be read from {}{}. Cassandra's defaults are assumed, with "
        "commitlog_sync periodic; `set` in the cluster file overrides them.",
        table, read_error.empty() ? "" : " (" + read_error + ")"));
  }
}

void validate_variable_keys(const DiscoveredCluster& cluster) {
  std::vector<std::string> nodes;
  std::vector<std::string> datacenters;
  for (const ClusterMember& member : cluster.members) {
    nodes.insert(nodes.end(), {normalize_node_key(member.internode.address), member.host_id});
    if (!contains(datacenters, member.node_info.dc)) datacenters.push_back(member.node_info.dc);
  }
  const auto validate_keys = [&](const auto& variables_by_key, std::string_view kind,
                                 const auto& known_names) {
    for (const auto& [key, variables] : variables_by_key) {
      if (contains(known_names, key)) continue;
      throw InputError(fmt::format("{}: {}", cluster.file.name,
                                   format_unknown_name_error(kind, key, known_names)));
    }
  };
  validate_keys(cluster.file.node_variables, "node", nodes);
  validate_keys(cluster.file.datacenter_variables, "datacenter", datacenters);
}

}  // namespace

int DiscoveredCluster::get_major_version() const {
  int major = 0;
  std::from_chars(version.data(), version.data() + version.size(), major);
  return major;
}

std::string DiscoveredCluster::get_recovery_keyspace() const {
  return file.keyspace.empty() ? "faultline" : file.keyspace;
}

Layout DiscoveredCluster::get_layout() const {
  Layout layout;
  for (const ClusterMember& member : members) layout.push_back(member.node_info);
  return layout;
}

Replication DiscoveredCluster::get_default_replication() const {
  if (replication) return *replication;
  Replication default_replication;
  for (const ClusterMember& member : members) {
    int& factor = default_replication.per_dc[member.node_info.dc];
    factor = std::min(factor + 1, 3);
  }
  return default_replication;
}

DiscoveredCluster discover_cluster(ClusterFile cluster_file) {
  DiscoveredCluster cluster{.file = std::move(cluster_file)};
  const ClusterFile& file = cluster.file;
  std::vector<ClusterMember> contact_members;
  for (const Endpoint& contact : file.contacts) contact_members.push_back({.cql = contact});
  ConnectionPool contacts(file, contact_members);
  const auto [contact, response] = find_contact(contacts);
  const ResultRow local(response, 0);

  cluster.name = local.get_text("cluster_name");
  cluster.version = local.get_text("release_version");
  if (!file.cluster_name.empty() && file.cluster_name != cluster.name) {
    throw InputError(fmt::format("{}: cluster_name is '{}', but {} belongs to '{}'", file.name,
                                 file.cluster_name, format_endpoint(file.contacts[contact]),
                                 cluster.name));
  }
  if (!local.get_text("partitioner").ends_with("Murmur3Partitioner")) {
    throw InputError(
        fmt::format("{}: the cluster uses {}, and only Murmur3Partitioner can be checked",
                    file.name, local.get_text("partitioner")));
  }
  detect_product(contacts, contact, cluster);
  cluster.members = find_members(contacts, contact, local);
  validate_variable_keys(cluster);
  find_replications(contacts, contact, cluster);
  inspect_nodes(cluster);
  return cluster;
}

Status check_node_local_reads(const DiscoveredCluster& cluster) {
  ConnectionPool session(cluster.file, cluster.members);
  for (const NodeId node : session.get_node_ids()) {
    const auto response =
        wait_for_callback<cql::Response>(session.get_loop(), [&](const auto& handler) {
          session.query_node(node, "SELECT key FROM system.local WHERE key = 'local'",
                             ConsistencyLevel::node_local, handler);
        });
    if (!response.error || response.error->code == cql::ErrorCode::not_sent) continue;
    return Status::make_failure(
        fmt::format("{}: {}", session.describe_node(node), response.error->message));
  }
  return {};
}

std::optional<ClockReading> read_clock(ConnectionPool& session, NodeId node) {
  std::optional<ClockReading> best;
  // The first attempt includes the connection setup.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::chrono::microseconds before(session.get_loop().get_wall_clock());
    const cql::Response response = session.query_node_sync(
        node, "SELECT toUnixTimestamp(now()) AS date FROM system.local WHERE key = 'local'");
    const std::chrono::microseconds after(session.get_loop().get_wall_clock());
    if (response.get_row_count() == 0) break;
    const Duration date =
        std::chrono::milliseconds(ResultRow(response, 0).get_integer("date")) + 500us;
    const ClockReading reading{date - (before + after) / 2, (after - before) / 2 + 500us};
    if (!best || reading.error < best->error) best = reading;
  }
  return best;
}

}  // namespace faultline::existing
