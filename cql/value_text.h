#pragma once

#include <compare>
#include <stdexcept>
#include <string>
#include <string_view>

#include "cql/notation.h"
#include "cql/type.h"

namespace faultline::cql {

// Thrown when a text is not a valid value of the requested type.
struct InvalidValueError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Encodes the unquoted `text` as a scalar of `type`, as Cassandra parses a literal:
//
//   integers, varint    -12
//   float, double       1.5, 1e-3, NaN, Infinity
//   decimal             1.50 (the scale is kept), 15e-1
//   blob                0xCAFE
//   inet                10.0.0.1, ::1 (never a host name)
//   timestamp           2027-01-05 10:15:00.123+0100 or a prefix of it (UTC by default), or
//                       milliseconds since 1970
//   date                2027-01-05, or a day number with 1970-01-01 at 2^31
//   time                10:15:00.123456789, or nanoseconds
//   duration            1y2mo3d4h, P1Y2M3DT4H, P2W, P0001-02-03T04:00:00
//
// Throws InvalidValueError.
std::string parse_scalar(TypeId type, std::string_view text);

// The inverse of `parse_scalar`, in the format of toJson(). Empty `bytes`, which every type allows,
// give empty text except for a blob. Throws MalformedBytesError if `bytes` are invalid for `type`,
// so it also serves as validation.
std::string format_scalar(TypeId type, std::string_view bytes);

// Formats any value as a CQL literal: `'it''s'`, `{1: [2, 3]}`, `null`. Throws MalformedBytesError.
std::string format_literal(const Type& type, ValueView value);

// Compares numerically, so 1.0 and 1.00 are equivalent. Neither argument may be empty.
std::weak_ordering compare_decimals(std::string_view left, std::string_view right);

}  // namespace faultline::cql
