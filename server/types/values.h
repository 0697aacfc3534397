#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cql/notation.h"
#include "cql/type.h"

// These functions throw `RequestError` for a value that is invalid for its type.
namespace faultline::server {

// Validates the `bytes` sent by a client, and returns them with sets and maps sorted and
// deduplicated.
std::string canonicalize_value(const cql::Type& type, std::string_view bytes);

// Builds a collection, tuple or UDT value from valid `parts`. The inverse of `cql::unpack_value`.
std::string compose_value(const cql::Type& type, std::vector<cql::ValueView> parts);
std::string compose_value(const cql::Type& type, const std::vector<cql::Value>& parts);

// Returns the type of the part at `index` in the result of `cql::unpack_value`.
inline const cql::Type& get_part_type(const cql::Type& type, std::size_t index) {
  return type.parameters[index % type.parameters.size()];
}

// Returns the set or map element with `key`, or the list element at the int index `key`, or null.
cql::ValueView find_element(const cql::Type& type, std::string_view collection,
                            std::string_view key);
// Returns the index of `field` in the user-defined `type`.
std::size_t get_field_index(const cql::Type& type, const std::string& field);
cql::ValueView get_field(std::string_view value, std::size_t index);

bool contains_type(const cql::Type& type, cql::TypeId id);

// Whether every value of `from` is a value of `to`, with the same meaning.
bool is_assignable(const cql::Type& from, const cql::Type& to);

inline cql::Type make_collection_type(cql::TypeId id, std::vector<cql::Type> parameters) {
  return {.id = id, .parameters = std::move(parameters)};
}

}  // namespace faultline::server
