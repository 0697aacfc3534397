#include "cql/type.h"

#include <array>

#include "base/text.h"

namespace faultline::cql {
namespace {

struct TypeName {
  TypeId id;
  std::string_view name;
};

constexpr auto type_names = std::to_array<TypeName>({
    {TypeId::custom, "custom"},
    {TypeId::ascii, "ascii"},
    {TypeId::bigint, "bigint"},
    {TypeId::blob, "blob"},
    {TypeId::boolean, "boolean"},
    {TypeId::counter, "counter"},
    {TypeId::decimal, "decimal"},
    {TypeId::float64, "double"},
    {TypeId::float32, "float"},
    {TypeId::int32, "int"},
    {TypeId::timestamp, "timestamp"},
    {TypeId::uuid, "uuid"},
    {TypeId::text, "text"},
    {TypeId::text, "varchar"},
    {TypeId::varint, "varint"},
    {TypeId::timeuuid, "timeuuid"},
    {TypeId::inet, "inet"},
    {TypeId::date, "date"},
    {TypeId::time, "time"},
    {TypeId::smallint, "smallint"},
    {TypeId::tinyint, "tinyint"},
    {TypeId::duration, "duration"},
    {TypeId::list, "list"},
    {TypeId::map, "map"},
    {TypeId::set, "set"},
    {TypeId::udt, "udt"},
    {TypeId::tuple, "tuple"},
});

}  // namespace

std::string_view get_name(TypeId id) {
  for (const TypeName& entry : type_names) {
    if (entry.id == id) return entry.name;
  }
  return {};
}

std::string get_name(const Type& type) {
  if (type.id == TypeId::custom) return "'" + type.names.at(0) + "'";
  if (!type.name.empty()) return type.frozen ? "frozen<" + type.name + ">" : type.name;
  std::string name(get_name(type.id));
  if (type.parameters.empty()) return name;
  std::vector<std::string> parts;
  parts.reserve(type.parameters.size());
  for (const Type& part : type.parameters) parts.push_back(get_name(part));
  name += "<" + join_text(parts, ", ") + ">";
  return type.frozen ? "frozen<" + name + ">" : name;
}

std::optional<TypeId> find_scalar_type(std::string_view name) {
  for (const TypeName& entry : type_names) {
    if (entry.name == name && entry.id != TypeId::custom && entry.id < TypeId::list)
      return entry.id;
  }
  return std::nullopt;
}

}  // namespace faultline::cql
