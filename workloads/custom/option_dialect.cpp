#include "workloads/custom/option_dialect.h"

#include <fmt/core.h>

#include "base/text.h"
#include "server/grammar/syntax.h"
#include "workloads/custom/table_copy.h"
#include "workloads/table_options.h"

namespace faultline::workload_file {
namespace {

using DatabaseProduct = OptionDialect::DatabaseProduct;
using OptionMap = decltype(server::Property::map);

bool has_cassandra_feature(const OptionDialect& dialect, int min_major_version) {
  return dialect.product != DatabaseProduct::scylladb && dialect.major_version >= min_major_version;
}

// `LZ4Compressor` for `org.apache.cassandra.io.compress.LZ4Compressor`.
std::string get_simple_class_name(const std::string& name) {
  return name.substr(name.rfind('.') + 1);
}

bool supports_class(const OptionDialect& dialect, const std::string& qualified_name) {
  const std::string name = get_simple_class_name(qualified_name);
  const bool is_scylla = dialect.product == DatabaseProduct::scylladb;
  if (name == "IncrementalCompactionStrategy" || name == "InMemoryCompactionStrategy" ||
      name == "NullCompactionStrategy" || name.ends_with("WithDictsCompressor")) {
    return is_scylla;
  }
  if (name == "UnifiedCompactionStrategy") return has_cassandra_feature(dialect, 5);
  if (name == "DateTieredCompactionStrategy") return !is_scylla && dialect.major_version < 5;
  if (name == "NoopCompressor") return has_cassandra_feature(dialect, 4);
  if (name == "ZstdCompressor") return is_scylla || has_cassandra_feature(dialect, 4);
  return true;
}

void rename_key(OptionMap& map, const std::string& old_key, const std::string& new_key) {
  auto entry = map.extract(old_key);
  if (!entry) return;
  map[new_key] = entry.mapped();
}

// Each of these returns false if the server has no equivalent of the option.

// ScyllaDB names the compressor only by `sstable_compression`, and Cassandra 5 only by `class`.
bool translate_compression(OptionMap& map, const OptionDialect& dialect) {
  const bool is_scylla = dialect.product == DatabaseProduct::scylladb;
  rename_key(map, "sstable_compression", "class");
  rename_key(map, "chunk_length_kb", "chunk_length_in_kb");
  const auto enabled = map.extract("enabled");
  if (map["class"].empty() || (enabled && to_lower(enabled.mapped()) == "false")) {
    map = is_scylla ? OptionMap() : OptionMap{{"enabled", "false"}};
    return true;
  }
  if (!supports_class(dialect, map["class"])) return false;
  if (!has_cassandra_feature(dialect, 4)) map.erase("min_compress_ratio");
  if (is_scylla) {
    rename_key(map, "class", "sstable_compression");
  } else {
    map.erase("crc_check_chance");
  }
  return true;
}

// Cassandra 4.0 added `99p`, `NEVER`, and the hybrids `MIN(...)` and `MAX(...)`.
bool translate_retry_policy(std::string& text, const OptionDialect& dialect) {
  const std::string policy = to_upper(text);
  if (policy.starts_with("MIN(") || policy.starts_with("MAX("))
    return has_cassandra_feature(dialect, 4) && dialect.product != DatabaseProduct::bundled;
  if (has_cassandra_feature(dialect, 4)) return true;
  if (policy == "NEVER") text = "NONE";
  if (policy.ends_with('P')) text = policy + "ERCENTILE";
  return true;
}

bool translate_option(const std::string& name, server::Property& value,
                      const OptionDialect& dialect) {
  if (name == "read_repair") return has_cassandra_feature(dialect, 4);
  if (name == "additional_write_policy")
    return has_cassandra_feature(dialect, 4) && translate_retry_policy(value.text, dialect);
  if (name == "speculative_retry") return translate_retry_policy(value.text, dialect);
  if (name == "compression") return translate_compression(value.map, dialect);
  if (name == "compaction" && value.map.contains("class"))
    return supports_class(dialect, value.map["class"]);
  if (name == "caching" && dialect.product != DatabaseProduct::scylladb) {
    const auto enabled = value.map.extract("enabled");
    if (enabled && to_lower(enabled.mapped()) == "false")
      value.map = {{"keys", "NONE"}, {"rows_per_partition", "NONE"}};
  }
  return true;
}

}  // namespace

TranslatedOptions translate_table_options(const Settings& options, const OptionDialect& dialect) {
  TranslatedOptions translated;
  for (const auto& [name, text] : options) {
    const std::string clause = format_table_options({{name, text}});
    const auto statement =
        server::syntax::parse_cql("CREATE TABLE t (k int PRIMARY KEY) WITH " + clause);
    server::Property value =
        std::get<server::syntax::SchemaStatement>(statement.body).properties.at(name);
    if (translate_option(name, value, dialect)) {
      translated.options[name] = format_option_value(value);
    } else {
      translated.omitted.push_back(clause);
    }
  }
  return translated;
}

}  // namespace faultline::workload_file
