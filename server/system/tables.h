#pragma once

#include <string>
#include <string_view>

#include "server/statements/statement.h"

// The system tables that drivers and cqlsh read. Their rows are generated on each read.
namespace faultline::server {

inline constexpr std::string_view release_version = "5.0.9";
inline constexpr std::string_view cql_version = "3.4.7";

const Schema& get_system_schema();
// Also true for Cassandra's system keyspaces that this server does not implement.
bool is_system_keyspace(std::string_view name);

ReadResult read_system_table(const StatementServices& services, const ReadCommand& command);

// These return the representation used in system_schema.
TextMap get_replication_options(const Keyspace& keyspace);
std::string format_index_target(const IndexDefinition& index);

}  // namespace faultline::server
