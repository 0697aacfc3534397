#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cql/response.h"
#include "cql/type.h"
#include "history/operation.h"

namespace faultline {

// Conversions between history values and CQL encodings. Decoding throws MalformedBytesError.

// `no_value` for null.
std::int64_t decode_bigint(const cql::Value& value);
cql::Value encode_bigint(std::int64_t number);
// The elements of a list or set of bigint; none for null.
std::vector<std::int64_t> decode_bigint_collection(const cql::Value& value);
std::string encode_bigint_collection(const std::vector<std::int64_t>& elements);

// Returns whether an LWT was applied. If not, `pending` fails with `not_applied`.
bool decode_applied_flag(const cql::Response& response, PendingOperation& pending);

}  // namespace faultline
