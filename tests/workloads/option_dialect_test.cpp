#include "workloads/custom/option_dialect.h"

#include <catch2/catch.hpp>

namespace faultline::workload_file {
namespace {

constexpr OptionDialect cassandra_3{.major_version = 3};
constexpr OptionDialect cassandra_5{.major_version = 5};
constexpr OptionDialect scylladb{.product = OptionDialect::DatabaseProduct::scylladb};

TEST_CASE("table options of Cassandra 5 are translated for older servers and ScyllaDB") {
  const Settings options{
      {"additional_write_policy", "99p"},
      {"compaction", "{'class': 'org.apache.cassandra.db.compaction.UnifiedCompactionStrategy'}"},
      {"compression", "{'chunk_length_in_kb': '16', 'class': 'LZ4Compressor'}"},
      {"gc_grace_seconds", "600"},
      {"read_repair", "BLOCKING"},
      {"speculative_retry", "99p"}};
  CHECK(translate_table_options(options, cassandra_5).options == options);

  Settings expected{{"compression", options.at("compression")},
                    {"gc_grace_seconds", "600"},
                    {"speculative_retry", "99PERCENTILE"}};
  const TranslatedOptions translated = translate_table_options(options, cassandra_3);
  CHECK(translated.options == expected);
  REQUIRE(translated.omitted.size() == 3);
  CHECK(translated.omitted[2] == "read_repair = 'BLOCKING'");

  expected["compression"] = "{'chunk_length_in_kb': '16', 'sstable_compression': 'LZ4Compressor'}";
  CHECK(translate_table_options(options, scylladb).options == expected);
}

TEST_CASE("table options of ScyllaDB are translated for Cassandra") {
  const Settings options{{"caching", "{'enabled': 'false'}"},
                         {"compaction", "{'class': 'IncrementalCompactionStrategy'}"},
                         {"compression", "{'sstable_compression': 'LZ4WithDictsCompressor'}"},
                         {"speculative_retry", "99.0PERCENTILE"}};
  CHECK(translate_table_options(options, scylladb).options == options);
  CHECK(translate_table_options(options, cassandra_5).options ==
        Settings{{"caching", "{'keys': 'NONE', 'rows_per_partition': 'NONE'}"},
                 {"speculative_retry", "99.0PERCENTILE"}});
}

TEST_CASE("disabled compression is translated in both directions") {
  const Settings on_cassandra{{"compression", "{'enabled': 'false'}"}};
  const Settings on_scylladb{{"compression", "{}"}};
  CHECK(translate_table_options(on_cassandra, scylladb).options == on_scylladb);
  CHECK(translate_table_options(on_scylladb, cassandra_5).options == on_cassandra);
}

}  // namespace
}  // namespace faultline::workload_file
