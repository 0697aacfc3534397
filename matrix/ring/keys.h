#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cql/type.h"

namespace faultline {

// Reads `--key-type`: `uuid`, or `text,int` for a partition key of several columns. Throws
// InputError.
std::vector<cql::TypeId> parse_key_types(std::string_view text);

// Returns the serialized key that a partitioner hashes. As in `nodetool getendpoints`, colons in
// `text` separate the columns of a composite key, and `\:` is a literal colon. Throws InputError.
std::string encode_partition_key(std::string_view text, const std::vector<cql::TypeId>& types);

}  // namespace faultline
