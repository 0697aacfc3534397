#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cql/notation.h"
#include "server/schema/schema.h"

// Conversion between CQL values and Cassandra's JSON format. Parsing throws `RequestError`.
namespace faultline::server {

std::string format_json_string(std::string_view text);
// Formats the column or field `name` as a JSON object key.
std::string format_json_key(std::string_view name);
std::string to_json(const cql::Type& type, cql::ValueView value);

cql::Value parse_json_value(const cql::Type& type, std::string_view text);
// Parses the object `text` of an INSERT JSON into values by column name.
std::map<std::string, cql::Value> parse_json_row(const Table& table, std::string_view text);

}  // namespace faultline::server
