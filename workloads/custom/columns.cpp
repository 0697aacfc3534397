#include "workloads/custom/columns.h"

#include <fmt/core.h>

#include "base/text.h"

namespace faultline::workload_file {
namespace {

using cql::TypeId;

// Each pattern is valid for any number, and is the canonical encoding of its value.
std::string get_value_pattern(TypeId type) {
  switch (type) {
    case TypeId::ascii:
    case TypeId::text:
      return std::string(20, 't');
    case TypeId::boolean:
      return "01";
    case TypeId::tinyint:
      return "nn";
    case TypeId::smallint:
      return "nnnn";
    case TypeId::bigint:
    case TypeId::counter:
    case TypeId::time:
      return "00000000nnnnnnnn";
    case TypeId::float64:
      return "40000000nnnnnnnn";
    case TypeId::timestamp:
      return "00000190nnnnnnnn";
    case TypeId::varint:
      return "01nnnnnnnn";
    case TypeId::decimal:
      return "0000000001nnnnnnnn";
    case TypeId::duration:
      return "0000f1nnnnnnnn";
    case TypeId::uuid:
      return "nnnnnnnn000040008000000000000000";
    case TypeId::timeuuid:
      return "nnnnnnnn000011ef8000000000000000";
    default:
      return "nnnnnnnn";
  }
}

}  // namespace

CopiedColumnType resolve_column_type(const server::syntax::TypeName& type) {
  const std::string& name = type.name.name;
  if (type.parameters.empty()) {
    const auto scalar = type.name.keyspace.empty() ? cql::find_scalar_type(name) : std::nullopt;
    if (!scalar)
      return {.cql = "blob", .pattern = get_value_pattern(TypeId::blob), .has_substitute = true};
    return {name, get_value_pattern(*scalar), scalar, scalar != TypeId::counter};
  }
  if (name == "frozen") {
    CopiedColumnType inner = resolve_column_type(type.parameters[0]);
    if (inner.cql != "blob") inner.cql = "frozen<" + inner.cql + ">";
    inner.is_single_cell = true;
    return inner;
  }
  // A collection gets one element.
  const bool is_tuple = name == "tuple";
  CopiedColumnType collection{.pattern = is_tuple ? "" : "00000001", .is_single_cell = is_tuple};
  std::vector<std::string> names;
  for (const server::syntax::TypeName& parameter : type.parameters) {
    const CopiedColumnType element = resolve_column_type(parameter);
    names.push_back(element.cql);
    collection.pattern += fmt::format("{:08x}{}", element.pattern.size() / 2, element.pattern);
    collection.has_substitute |= element.has_substitute;
  }
  collection.cql = fmt::format("{}<{}>", name, join_text(names, ", "));
  return collection;
}

}  // namespace faultline::workload_file
