#pragma once

#include <string_view>
#include <vector>

#include "server/schema/schema.h"

namespace faultline::server {

struct TableOptionSpec {
  std::string_view name;
  cql::TypeId type;  // of its column in system_schema.tables
  Property default_value;
};

// The table options of Cassandra 5.0, by name.
const std::vector<TableOptionSpec>& get_table_option_specs();

// Returns the value of `option` for `table`, or the option's default.
const Property& get_option_value(const Table& table, const TableOptionSpec& option);

// Validates `input`, and converts it to the form used in system_schema. Throws `RequestError`.
Properties canonicalize_options(Properties input);

// `input` must be the result of `canonicalize_options`.
TableOptions interpret_options(const Properties& input);

}  // namespace faultline::server
