#include "cluster/existing/table_options.h"

#include "base/bytes.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

// ScyllaDB stores a schema extension as the number of entries, then each key and value with its
// length. All numbers have 32 bits and are little-endian. Throws MalformedBytesError.
std::vector<std::string> parse_scylla_extension(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto read_number = [&] { return __builtin_bswap32(reader.read_fixed<std::uint32_t>()); };
  std::vector<std::string> entries;
  for (std::uint64_t count = 2 * std::uint64_t{read_number()}; count > 0; --count) {
    entries.emplace_back(reader.read_raw(read_number()));
  }
  return entries;
}

}  // namespace

Settings read_table_options(const DiscoveredCluster& cluster, const std::string& keyspace,
                            const std::string& table_prefix) {
  ConnectionPool session(cluster.file, cluster.members);
  const auto tables =
      wait_for_callback<cql::Response>(session.get_loop(), [&](const auto& handler) {
        session.query_any_node(
            "SELECT table_name, compaction, extensions FROM system_schema.tables WHERE "
            "keyspace_name = " +
                quote_cql_string(keyspace),
            ConsistencyLevel::one, handler);
      });
  for (const ResultRow& table : get_rows(tables)) {
    if (!table.get_text("table_name").starts_with(table_prefix)) continue;
    Settings options{{"compaction", format_cql_map(table.get_text_list("compaction"))}};
    if (!cluster.is_scylla) return options;
    options["tombstone_gc"] = "{'mode': 'timeout'}";
    const std::vector<std::string> extensions = table.get_text_list("extensions");
    for (std::size_t index = 0; index + 1 < extensions.size(); index += 2) {
      if (extensions[index] != "tombstone_gc") continue;
      options["tombstone_gc"] = format_cql_map(parse_scylla_extension(extensions[index + 1]));
    }
    return options;
  }
  return {};
}

}  // namespace faultline::existing
