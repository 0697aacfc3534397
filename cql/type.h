#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultline::cql {

// The values are the native protocol's type codes.
enum class TypeId : std::uint8_t {
  custom = 0x00,
  ascii = 0x01,
  bigint = 0x02,
  blob = 0x03,
  boolean = 0x04,
  counter = 0x05,
  decimal = 0x06,
  float64 = 0x07,
  float32 = 0x08,
  int32 = 0x09,
  timestamp = 0x0B,
  uuid = 0x0C,
  text = 0x0D,
  varint = 0x0E,
  timeuuid = 0x0F,
  inet = 0x10,
  date = 0x11,
  time = 0x12,
  smallint = 0x13,
  tinyint = 0x14,
  duration = 0x15,
  list = 0x20,
  map = 0x21,
  set = 0x22,
  udt = 0x30,
  tuple = 0x31,
};

struct Type {
  TypeId id = TypeId::blob;
  std::vector<Type> parameters;    // a collection's element types, or the fields' types
  std::vector<std::string> names;  // a user type's field names, or a custom type's class
  bool frozen = false;             // known from a schema, never from the wire
  std::string keyspace;            // of a user type; also known only from a schema
  std::string name;

  bool operator==(const Type&) const = default;
};

constexpr bool is_text(TypeId id) { return id == TypeId::text || id == TypeId::ascii; }

constexpr bool is_collection(TypeId id) {
  return id == TypeId::list || id == TypeId::map || id == TypeId::set;
}

// Returns the CQL spelling, such as `int` or `map`. Empty for an invalid type code.
std::string_view get_name(TypeId id);
// Returns the full CQL spelling, such as `frozen<map<int, text>>`.
std::string get_name(const Type& type);
// Returns the scalar type with the lower-case CQL `name`, including the alias `varchar`.
std::optional<TypeId> find_scalar_type(std::string_view name);

// A value in the protocol's encoding of its type, or null.
using Value = std::optional<std::string>;

}  // namespace faultline::cql
