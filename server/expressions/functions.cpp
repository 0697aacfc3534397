#include "server/expressions/functions.h"

#include <algorithm>

#include "cql/value_text.h"
#include "server/types/json.h"
#include "server/types/numbers.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::Type;
using cql::TypeId;
using syntax::Expression;

Term compile_token_function(ExpressionCompiler& compiler, const Expression& call) {
  require_arguments(call, compiler.get_table().partition_key_size);
  std::vector<Term> parts;
  for (const Column& column : compiler.get_table().get_partition_key_columns()) {
    parts.push_back(compiler.compile_value(call.parts[column.position], column.type,
                                           fmt::format("arg{}(system.token)", column.position)));
  }
  return {{TypeId::bigint}, [parts](const EvaluationContext& scope) -> cql::Value {
            std::vector<std::string> values;
            for (const Term& part : parts) {
              const cql::Value value = part(scope);
              if (!value) return std::nullopt;
              values.push_back(*value);
            }
            return to_bytes(make_partition_key(values).token);
          }};
}

// Compiles WRITETIME, MAXWRITETIME and TTL. For a multi-cell column, WRITETIME and TTL return a
// list.
Term compile_cell_metadata_function(ExpressionCompiler& compiler, const Expression& call) {
  require_arguments(call, 1);
  const Column* column = compiler.compile_selector(call.parts[0]).column;
  if (column == nullptr) throw_unsupported(call.text + " of anything but an entire column");
  if (column->is_in_primary_key()) {
    throw_invalid_request("Cannot use selection function {} on PRIMARY KEY part {}", call.text,
                          column->name);
  }
  const bool is_ttl = call.text == "ttl";
  const bool as_list = is_multi_cell(column->type) && call.text != "maxwritetime";
  const Type type{is_ttl ? TypeId::int32 : TypeId::bigint};
  return {as_list ? make_collection_type(TypeId::list, {type}) : type,
          [column, is_ttl, as_list](const EvaluationContext& scope) -> cql::Value {
            if (scope.row == nullptr) return std::nullopt;
            const auto get_cell_metadata = [&](const Cell& cell) -> cql::Value {
              if (!is_ttl) return to_bytes(cell.timestamp);
              if (cell.ttl == 0) return std::nullopt;
              const auto remaining_seconds =
                  static_cast<std::uint64_t>(cell.local_deletion_time) - scope.row->now;
              return to_bytes(static_cast<std::int32_t>(remaining_seconds));
            };
            const Cell* latest = nullptr;
            std::vector<cql::Value> times;
            for (const Cell& cell : scope.row->get_cells(*column)) {
              if (!cell.is_live(scope.row->now)) continue;
              if (latest == nullptr || cell.timestamp > latest->timestamp) latest = &cell;
              if (!as_list) continue;
              if (column->type.id != TypeId::udt) {
                times.push_back(get_cell_metadata(cell));
                continue;
              }
              times.resize(column->type.parameters.size());
              times.at(ByteReader(cell.path).read_fixed<std::uint16_t>()) = get_cell_metadata(cell);
            }
            if (latest == nullptr) return std::nullopt;
            return as_list ? cql::pack_value(TypeId::list, {times.begin(), times.end()})
                           : get_cell_metadata(*latest);
          }};
}

// Compiles the conversions to and from blob, such as intAsBlob and blobAsInt.
std::optional<Term> compile_blob_conversion(ExpressionCompiler& compiler, const Expression& call,
                                            const std::string& name) {
  const bool from_blob = name.starts_with("blobas");
  if (!from_blob && !name.ends_with("asblob")) return std::nullopt;
  constexpr std::size_t affix_length = std::string_view("blobas").size();
  const auto other =
      cql::find_scalar_type(name.substr(from_blob ? affix_length : 0, name.size() - affix_length));
  if (!other) return std::nullopt;
  require_arguments(call, 1);
  const Type from{from_blob ? TypeId::blob : *other};
  const Type to{from_blob ? *other : TypeId::blob};
  return map_term(compiler.compile_value(call.parts[0], from, "arg0(system." + call.text + ")"), to,
                  [to](const std::string& value) { return canonicalize_value(to, value); });
}

Term compile_json_conversion(ExpressionCompiler& compiler, const Expression& call,
                             const Type* expected_type) {
  require_arguments(call, 1);
  if (normalize_function_name(call) == "tojson") {
    return {
        {TypeId::text},
        [value = compiler.compile_selector(call.parts[0], true)](const EvaluationContext& scope) {
          return cql::Value(to_json(value.type, value(scope)));
        }};
  }
  if (expected_type == nullptr)
    throw_invalid_request("{}() cannot be used in the selection clause", call.text);
  return map_term(compiler.compile_value(call.parts[0], {TypeId::text}, "arg0(system.from_json)"),
                  *expected_type, [type = *expected_type](const std::string& text) {
                    return parse_json_value(type, text);
                  });
}

// map_keys, map_values and collection_count.
Term compile_collection_function(ExpressionCompiler& compiler, const Expression& call,
                                 const std::string& name) {
  require_arguments(call, 1);
  const Term container = compiler.compile_selector(call.parts[0]);
  const bool is_count = name == "collectioncount";
  if (is_count ? !cql::is_collection(container.type.id) : container.type.id != TypeId::map) {
    throw_invalid_request("Function {} cannot take a {}", call.text, cql::get_name(container.type));
  }
  if (is_count) {
    return map_term(container, {TypeId::int32}, [](const std::string& collection) {
      return collection.substr(0, sizeof(std::int32_t));
    });
  }
  const std::size_t offset = name == "mapkeys" ? 0 : 1;
  const Type type = make_collection_type(offset == 0 ? TypeId::set : TypeId::list,
                                         {container.type.parameters[offset]});
  return map_term(container, type, [offset](const std::string& map) {
    const std::vector<cql::ValueView> parts = cql::unpack_value(TypeId::map, map);
    std::vector<cql::ValueView> selected;
    for (std::size_t i = offset; i < parts.size(); i += 2) selected.push_back(parts[i]);
    return cql::pack_value(TypeId::list, selected);
  });
}

// The term evaluates to null if either operand is null, or is an empty non-text value.
template <class Function>
Term make_binary_term(std::vector<Term> operands, TypeId type, Function function) {
  return {{type}, [operands = std::move(operands), type, function](const EvaluationContext& scope) {
            const cql::Value left = operands[0](scope);
            const cql::Value right = operands[1](scope);
            const bool missing =
                !left || !right || (!is_text(type) && (left->empty() || right->empty()));
            return missing ? std::nullopt : cql::Value(function(*left, *right));
          }};
}

}  // namespace

std::string normalize_function_name(const Expression& call) {
  std::string name = call.text;
  std::erase(name, '_');
  return name;
}

void require_arguments(const Expression& call, std::size_t count) {
  if (call.parts.size() == count) return;
  throw_invalid_request(
      "Invalid number of arguments in call to function {}: {} required but {} provided", call.text,
      count, call.parts.size());
}

Term compile_call(ExpressionCompiler& compiler, const Expression& call, const Type* expected_type) {
  const std::string name = normalize_function_name(call);
  if (name == "token") return compile_token_function(compiler, call);
  if (name == "ttl" || name == "writetime" || name == "maxwritetime") {
    return compile_cell_metadata_function(compiler, call);
  }
  if (name == "tojson" || name == "fromjson")
    return compile_json_conversion(compiler, call, expected_type);
  if (name == "mapkeys" || name == "mapvalues" || name == "collectioncount") {
    return compile_collection_function(compiler, call, name);
  }
  if (auto term = compile_aggregate(compiler, call)) return *term;
  if (auto term = compile_time_function(compiler, call)) return *term;
  if (auto term = compile_blob_conversion(compiler, call, name)) return *term;
  throw_unsupported("the function " + call.text);
}

Term compile_cast(Term value, const Type& to) {
  const TypeId from = value.type.id;
  if (from == to.id && to.parameters.empty()) return value;
  if (is_number(from) && is_number(to.id) && to.id != TypeId::counter) {
    return map_term(std::move(value), to, [from, to = to.id](const std::string& number) {
      return number.empty() ? std::nullopt : cql::Value(convert_number(from, number, to));
    });
  }
  if (is_text(to.id) && value.type.parameters.empty() && from != TypeId::blob &&
      from != TypeId::duration && from != TypeId::text) {
    return map_term(std::move(value), to, [from](const std::string& scalar) {
      std::string text = cql::format_scalar(from, scalar);
      if (from == TypeId::timestamp) std::ranges::replace(text, ' ', 'T');
      return text;
    });
  }
  if (to.id != TypeId::bigint) {
    if (auto term = compile_time_conversion(value, to.id)) return *term;
  }
  throw_invalid_request("{} cannot be cast to {}", cql::get_name(value.type), cql::get_name(to));
}

Term compile_operation(char op, std::vector<Term> operands) {
  if (operands.size() == 1) {
    op = '*';
    operands.push_back(make_constant_term({TypeId::tinyint}, "\xFF"));
  }
  const TypeId left = operands[0].type.id;
  const TypeId right = operands[1].type.id;
  if (is_number(left) && is_number(right)) {
    const TypeId type = get_wider_number_type(left, right);
    return make_binary_term(std::move(operands), type,
                            [=](const std::string& a, const std::string& b) {
                              return evaluate_arithmetic(op, type, convert_number(left, a, type),
                                                         convert_number(right, b, type));
                            });
  }
  if (op == '+' && is_text(left) && is_text(right)) {
    return make_binary_term(std::move(operands), left == right ? left : TypeId::text, std::plus());
  }
  if ((op == '+' || op == '-') && (left == TypeId::timestamp || left == TypeId::date) &&
      right == TypeId::duration) {
    return make_binary_term(
        std::move(operands), left,
        [=](const std::string& a, const std::string& b) { return shift_time(op, left, a, b); });
  }
  throw_invalid_request("the '{}' operation is not supported between {} and {}", op,
                        cql::get_name(left), cql::get_name(right));
}

}  // namespace faultline::server
