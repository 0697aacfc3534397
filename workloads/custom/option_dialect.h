#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/node.h"

namespace faultline::workload_file {

// What decides which table options a server accepts, and how it spells them.
struct OptionDialect {
  enum class DatabaseProduct : std::uint8_t { cassandra, scylladb, bundled };

  DatabaseProduct product = DatabaseProduct::cassandra;
  int major_version = 5;  // of Cassandra; unused for ScyllaDB
};

struct TranslatedOptions {
  Settings options;
  std::vector<std::string> omitted;  // each as `name = value`
};

// Rewrites table options, as DESCRIBE prints them on Cassandra 3.11 or later or on ScyllaDB, for a
// server of `dialect`. An option that has no equivalent there is omitted.
TranslatedOptions translate_table_options(const Settings& options, const OptionDialect& dialect);

}  // namespace faultline::workload_file
