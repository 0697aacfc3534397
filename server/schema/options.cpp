#include "server/schema/options.h"

#include <algorithm>
#include <limits>

#include "base/names.h"
#include "base/text.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::ErrorCode;
using cql::TypeId;

constexpr std::int64_t max_int32 = std::numeric_limits<std::int32_t>::max();
const std::string compaction_package = "org.apache.cassandra.db.compaction.";
const std::string compression_package = "org.apache.cassandra.io.compress.";

Property make_map_property(TextMap map) { return {.map = std::move(map), .is_map = true}; }

// Throws InputError.
SpeculativeRetry parse_speculative_retry(std::string_view input) {
  using SpeculativeRetryKind = SpeculativeRetry::SpeculativeRetryKind;
  const std::string text = to_lower(input);
  if (text == "none" || text == "never") return {.kind = SpeculativeRetryKind::never};
  if (text == "always") return {.kind = SpeculativeRetryKind::always};
  if (text.starts_with("min(") || text.starts_with("max("))
    throw_unsupported("hybrid retry policies");
  if (text.ends_with("ms"))
    return {.kind = SpeculativeRetryKind::fixed, .delay = parse_duration(text)};
  for (const std::string_view suffix : {"percentile", "p"}) {
    if (!text.ends_with(suffix)) continue;
    return {.percentile = parse_number(text.substr(0, text.size() - suffix.size()), 1e-9, 99.9999)};
  }
  throw InputError("expected NONE, ALWAYS, a percentile such as 99p, or a time such as 50ms");
}

std::string format_speculative_retry(const SpeculativeRetry& retry) {
  using SpeculativeRetryKind = SpeculativeRetry::SpeculativeRetryKind;
  if (retry.kind == SpeculativeRetryKind::fixed) return fmt::format("{}ms", retry.delay / 1ms);
  if (retry.kind == SpeculativeRetryKind::percentile) return fmt::format("{}p", retry.percentile);
  return retry.kind == SpeculativeRetryKind::never ? "NEVER" : "ALWAYS";
}

void require_one_of(const std::vector<std::string>& allowed, std::string_view kind,
                    const std::string& input) {
  if (std::ranges::find(allowed, input) == allowed.end()) {
    throw InputError(format_unknown_name_error(kind, input, allowed));
  }
}

void qualify_class(TextMap& map, const std::string& package,
                   const std::vector<std::string>& classes) {
  if (!map.contains("class")) throw InputError("the sub-option 'class' is missing");
  std::string& name = map["class"];
  if (name.starts_with(package)) name.erase(0, package.size());
  require_one_of(classes, "class", name);
  name.insert(0, package);
}

void check_compaction(TextMap& map) {
  qualify_class(map, compaction_package,
                {"SizeTieredCompactionStrategy", "LeveledCompactionStrategy",
                 "TimeWindowCompactionStrategy", "UnifiedCompactionStrategy"});
  const std::vector<std::string> allowed = split_text(
      "class enabled min_threshold max_threshold only_purge_repaired_tombstones log_all "
      "provide_overlapping_tombstones tombstone_threshold tombstone_compaction_interval "
      "unchecked_tombstone_compaction bucket_low bucket_high min_sstable_size sstable_size_in_mb "
      "fanout_size single_sstable_uplevel compaction_window_unit compaction_window_size "
      "timestamp_resolution expired_sstable_check_frequency_seconds scaling_parameters "
      "target_sstable_size base_shard_count sstable_growth max_sstables_to_compact",
      ' ');
  for (const auto& [key, value] : map) {
    if (key == "unsafe_aggressive_sstable_expiration") throw_unsupported(key);
    require_one_of(allowed, "sub-option", key);
    if (key == "enabled" || key == "only_purge_repaired_tombstones") parse_boolean(value);
  }
  map.insert({{"min_threshold", "4"}, {"max_threshold", "32"}});
  parse_integer(map["max_threshold"], parse_integer(map["min_threshold"], 2, max_int32), max_int32);
}

void check_compression(TextMap& map) {
  if (map.empty() || (map.contains("enabled") && !parse_boolean(map["enabled"]))) {
    map = {{"enabled", "false"}};
    return;
  }
  map.erase("enabled");
  qualify_class(map, compression_package,
                {"LZ4Compressor", "SnappyCompressor", "DeflateCompressor", "ZstdCompressor",
                 "NoopCompressor"});
  map.emplace("chunk_length_in_kb", "16");
}

void check_caching(TextMap& map) {
  for (auto& [key, value] : map) {
    require_one_of({"keys", "rows_per_partition"}, "sub-option", key);
    value = to_upper(value);
    if (value != "ALL" && value != "NONE") parse_integer(value, 0, max_int32);
  }
  map.insert({{"keys", "NONE"}, {"rows_per_partition", "NONE"}});
}

void check_number(const TableOptionSpec& option, const std::string& text) {
  constexpr double max_double = std::numeric_limits<double>::max();
  try {
    if (option.type == TypeId::int32) parse_integer(text, -max_int32 - 1, max_int32);
    parse_number(text, -max_double, max_double);
  } catch (const InputError&) {
    throw_request_error(ErrorCode::syntax, "Invalid {} value {} for '{}'",
                        cql::get_name(option.type), text, option.name);
  }
  constexpr double min_bloom_filter_fp_chance = 7e-5;
  constexpr std::int64_t max_default_ttl_seconds = 630'720'000;  // 20 years
  if (option.type == TypeId::float64) {
    parse_number(text, option.name == "crc_check_chance" ? 0 : min_bloom_filter_fp_chance, 1);
  } else {
    parse_integer(text, option.name.ends_with("index_interval") ? 1 : 0,
                  option.name == "default_time_to_live" ? max_default_ttl_seconds : max_int32);
  }
}

// Throws InputError.
void check_option(const TableOptionSpec& option, Property& value) {
  if (option.name == "compaction") check_compaction(value.map);
  if (option.name == "compression") check_compression(value.map);
  if (option.name == "caching") check_caching(value.map);
  if (option.name == "extensions" && !value.map.empty()) throw_unsupported("table extensions");
  if (option.name == "memtable") require_one_of({"default"}, "memtable", value.text);
  if (option.name == "speculative_retry" || option.name == "additional_write_policy") {
    value.text = format_speculative_retry(parse_speculative_retry(value.text));
  } else if (option.name == "read_repair") {
    value.text = to_upper(value.text);
    require_one_of({"BLOCKING", "NONE"}, "strategy", value.text);
  } else if (option.type == TypeId::boolean) {
    value.text = parse_boolean(value.text) ? "true" : "false";
  } else if (option.type == TypeId::int32 || option.type == TypeId::float64) {
    check_number(option, value.text);
  }
}

}  // namespace

const std::vector<TableOptionSpec>& get_table_option_specs() {
  static const std::vector<TableOptionSpec> options = {
      {"additional_write_policy", TypeId::text, {"99p"}},
      {"allow_auto_snapshot", TypeId::boolean, {"true"}},
      {"bloom_filter_fp_chance", TypeId::float64, {"0.01"}},
      {"caching", TypeId::map,
       make_map_property({{"keys", "ALL"}, {"rows_per_partition", "NONE"}})},
      {"cdc", TypeId::boolean, {"false"}},
      {"comment", TypeId::text, {}},
      {"compaction", TypeId::map,
       make_map_property({{"class", compaction_package + "SizeTieredCompactionStrategy"},
                          {"max_threshold", "32"},
                          {"min_threshold", "4"}})},
      {"compression", TypeId::map,
       make_map_property(
           {{"chunk_length_in_kb", "16"}, {"class", compression_package + "LZ4Compressor"}})},
      {"memtable", TypeId::text, {"default"}},
      {"crc_check_chance", TypeId::float64, {"1.0"}},
      {"default_time_to_live", TypeId::int32, {"0"}},
      {"extensions", TypeId::map, make_map_property({})},
      {"gc_grace_seconds", TypeId::int32, {"864000"}},
      {"incremental_backups", TypeId::boolean, {"true"}},
      {"max_index_interval", TypeId::int32, {"2048"}},
      {"memtable_flush_period_in_ms", TypeId::int32, {"0"}},
      {"min_index_interval", TypeId::int32, {"128"}},
      {"read_repair", TypeId::text, {"BLOCKING"}},
      {"speculative_retry", TypeId::text, {"99p"}},
  };
  return options;
}

const Property& get_option_value(const Table& table, const TableOptionSpec& option) {
  const auto specified = table.specified_options.find(option.name);
  return specified == table.specified_options.end() ? option.default_value : specified->second;
}

Properties canonicalize_options(Properties input) {
  for (auto& [name, value] : input) {
    if (name == "id") throw_unsupported("choosing a table's id");
    const auto option = std::ranges::find(get_table_option_specs(), name, &TableOptionSpec::name);
    if (option == get_table_option_specs().end()) {
      throw_request_error(
          ErrorCode::syntax, "{}",
          format_unknown_name_error("property", name, get_names(get_table_option_specs())));
    }
    if (value.is_map != option->default_value.is_map) {
      throw_request_error(ErrorCode::syntax, "Invalid value for property '{}'. It should be a {}",
                          name, value.is_map ? "string" : "map");
    }
    try {
      check_option(*option, value);
    } catch (const InputError& error) {
      throw_request_error(ErrorCode::config, "Invalid value for option '{}': {}", name,
                          error.what());
    }
  }
  return input;
}

TableOptions interpret_options(const Properties& input) {
  TableOptions options;
  for (const auto& [name, value] : input) {
    if (name == "gc_grace_seconds") options.gc_grace_seconds = std::stoi(value.text);
    if (name == "default_time_to_live") options.default_time_to_live = std::stoi(value.text);
    if (name == "read_repair") options.blocking_read_repair = value.text == "BLOCKING";
    if (name == "speculative_retry")
      options.speculative_retry = parse_speculative_retry(value.text);
    if (name != "compaction") continue;
    for (const auto& [key, text] : value.map) {
      if (key == "enabled") options.compaction_enabled = parse_boolean(text);
      if (key == "min_threshold") options.compaction_threshold = std::stoi(text);
      if (key == "only_purge_repaired_tombstones") {
        options.only_purge_repaired_tombstones = parse_boolean(text);
      }
    }
  }
  return options;
}

}  // namespace faultline::server
