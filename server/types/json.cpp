#include "server/types/json.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cql/value_text.h"
#include "server/types/numbers.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::TypeId;

constexpr std::size_t max_depth = 100;

// Numbers are stored as text, since a decimal or varint can exceed the precision of a double.
struct JsonNode {
  enum class JsonNodeType : std::uint8_t { null, boolean, number, string, array, object };

  JsonNodeType kind = JsonNodeType::null;
  std::string text;
  std::vector<JsonNode> parts;  // of an object, keys and values alternate
};

class JsonTreeBuilder : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return add_node({}); }
  bool boolean(bool value) override {
    return add_node({JsonNode::JsonNodeType::boolean, value ? "true" : "false"});
  }
  bool number_integer(std::int64_t value) override {
    return number_float(0, std::to_string(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return number_float(0, std::to_string(value));
  }
  bool number_float(double, const std::string& text) override {
    return add_node({JsonNode::JsonNodeType::number, text});
  }
  bool string(std::string& text) override {
    return add_node({JsonNode::JsonNodeType::string, text});
  }
  bool key(std::string& text) override { return string(text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open_container(JsonNode::JsonNodeType::object); }
  bool start_array(std::size_t) override { return open_container(JsonNode::JsonNodeType::array); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    JsonNode closed = std::move(open_containers_.back());
    open_containers_.pop_back();
    return add_node(std::move(closed));
  }
  bool parse_error(std::size_t offset, const std::string&,
                   const nlohmann::detail::exception&) override {
    throw_invalid_request("Could not decode JSON string: it is malformed at byte {}", offset);
  }

  JsonNode take_root() { return std::move(open_containers_[0].parts[0]); }

 private:
  bool add_node(JsonNode node) {
    open_containers_.back().parts.push_back(std::move(node));
    return true;
  }
  bool open_container(JsonNode::JsonNodeType kind) {
    if (open_containers_.size() > max_depth)
      throw_invalid_request("JSON may be nested {} deep", max_depth);
    open_containers_.push_back({kind});
    return true;
  }

  std::vector<JsonNode> open_containers_{1};
};

JsonNode parse_json_tree(std::string_view text) {
  JsonTreeBuilder builder;
  nlohmann::json::sax_parse(text, &builder);
  return builder.take_root();
}

std::string parse_column_name(const std::string& key) {
  const bool is_quoted = key.size() >= 2 && key.front() == '"' && key.back() == '"';
  return is_quoted ? key.substr(1, key.size() - 2) : to_lower(key);
}

std::string convert_json_scalar(TypeId type, const JsonNode& node) {
  const bool is_compatible =
      node.kind == JsonNode::JsonNodeType::string ||
      (node.kind == JsonNode::JsonNodeType::boolean && type == TypeId::boolean) ||
      (node.kind == JsonNode::JsonNodeType::number &&
       (is_number(type) || type == TypeId::timestamp));
  try {
    if (!is_compatible) throw cql::InvalidValueError("it is another kind of JSON value");
    return cql::parse_scalar(type, node.text);
  } catch (const cql::InvalidValueError& error) {
    throw_invalid_request("Error decoding JSON value as {}: {}", cql::get_name(type), error.what());
  }
}

cql::Value convert_json_value(const cql::Type& type, const JsonNode& node) {
  if (node.kind == JsonNode::JsonNodeType::null) return std::nullopt;
  if (type.parameters.empty()) return convert_json_scalar(type.id, node);
  if (node.kind == JsonNode::JsonNodeType::string)
    return convert_json_value(type, parse_json_tree(node.text));

  const bool is_object = type.id == TypeId::map || type.id == TypeId::udt;
  if (node.kind != (is_object ? JsonNode::JsonNodeType::object : JsonNode::JsonNodeType::array) ||
      (type.id == TypeId::tuple && node.parts.size() != type.parameters.size())) {
    throw_invalid_request("Error decoding JSON value: it is no {}", cql::get_name(type));
  }
  std::vector<cql::Value> parts;
  if (type.id != TypeId::udt) {
    for (const JsonNode& part : node.parts)
      parts.push_back(convert_json_value(get_part_type(type, parts.size()), part));
    return compose_value(type, parts);
  }
  parts.resize(type.parameters.size());
  for (std::size_t i = 0; i < node.parts.size(); i += 2) {
    const std::size_t field = get_field_index(type, parse_column_name(node.parts[i].text));
    parts[field] = convert_json_value(type.parameters[field], node.parts[i + 1]);
  }
  return compose_value(type, parts);
}

std::string format_json_scalar(TypeId type, std::string_view value) {
  const std::string text = cql::format_scalar(type, value);
  if (value.empty() && !is_text(type) && type != TypeId::blob) return "\"\"";
  if (!is_number(type) && type != TypeId::boolean) return format_json_string(text);
  return text == "NaN" || text.ends_with("Infinity") ? "null" : text;
}

}  // namespace

std::string format_json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string format_json_key(std::string_view name) {
  return format_json_string(to_lower(name) == name ? std::string(name)
                                                   : fmt::format("\"{}\"", name));
}

std::string to_json(const cql::Type& type, cql::ValueView value) {
  if (!value) return "null";
  if (type.parameters.empty()) return format_json_scalar(type.id, *value);
  std::vector<cql::ValueView> parts = cql::unpack_value(type.id, *value);
  if (!cql::is_collection(type.id)) parts.resize(type.parameters.size());
  std::vector<std::string> items;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string item = to_json(get_part_type(type, i), parts[i]);
    if (type.id == TypeId::udt) {
      items.push_back(format_json_key(type.names[i]) + ": " + item);
    } else if (type.id != TypeId::map) {
      items.push_back(item);
    } else if (i % 2 == 0) {
      items.push_back(item.starts_with('"') ? item : format_json_string(item));
    } else {
      items.back() += ": " + item;
    }
  }
  const bool is_object = type.id == TypeId::map || type.id == TypeId::udt;
  return (is_object ? "{" : "[") + join_text(items, ", ") + (is_object ? "}" : "]");
}

cql::Value parse_json_value(const cql::Type& type, std::string_view text) {
  return convert_json_value(type, parse_json_tree(text));
}

std::map<std::string, cql::Value> parse_json_row(const Table& table, std::string_view text) {
  const JsonNode object = parse_json_tree(text);
  if (object.kind != JsonNode::JsonNodeType::object)
    throw_invalid_request("Could not decode JSON string as a map");
  std::map<std::string, cql::Value> row;
  for (std::size_t i = 0; i < object.parts.size(); i += 2) {
    const std::string name = parse_column_name(object.parts[i].text);
    const Column* column = table.find_column(name);
    if (column == nullptr)
      throw_invalid_request("JSON values map contains unrecognized column: {}", name);
    row[name] = convert_json_value(column->type, object.parts[i + 1]);
  }
  return row;
}

}  // namespace faultline::server
