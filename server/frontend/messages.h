#pragma once

#include <string_view>
#include <vector>

#include "cql/notation.h"
#include "server/statements/statement.h"

// Server-side codecs for native protocol message bodies. Reading throws `MalformedBytesError` or
// `RequestError`.
namespace faultline::server {

// Reads a value count and the values, and validates them against `variables`.
BoundValues read_bindings(cql::ProtocolReader& in, const ColumnSpecs& variables, bool named);

// Reads the trailing query parameters of a QUERY, EXECUTE or BATCH.
QueryOptions read_request(cql::ProtocolReader& in, const ColumnSpecs& variables,
                          ReplyChannel& reply);

void write_result(cql::ProtocolWriter& out, const StatementResult& result, bool skip_metadata);
void write_prepared(cql::ProtocolWriter& out, std::string_view id, const StatementPlan& statement);
void write_schema_change(cql::ProtocolWriter& out, const SchemaChange& change);

// Returns the schema change events for the transition from `before` to `after`.
std::vector<SchemaChange> diff_schemas(const Schema& before, const Schema& after);

}  // namespace faultline::server
