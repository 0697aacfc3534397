#include "history/history_lines.h"

#include <utility>

#include <fmt/core.h>
#include <simdjson.h>

#include "base/errors.h"
#include "base/text.h"
#include "history/items.h"
#include "history/nemesis_lines.h"

namespace faultline {
namespace {

namespace dom = simdjson::dom;

static_assert(line_padding >= simdjson::SIMDJSON_PADDING);

template <class Int>
Int read_integer(dom::element field) {
  const auto number = static_cast<std::int64_t>(field);
  if (!std::in_range<Int>(number)) throw InputError(fmt::format("{} is out of range", number));
  return static_cast<Int>(number);
}

Outcome parse_outcome(std::string_view type) {
  for (const Outcome outcome : {Outcome::ok, Outcome::fail, Outcome::info}) {
    if (type == get_name(outcome)) return outcome;
  }
  throw InputError(fmt::format("the type '{}' is not invoke, ok, fail or info", type));
}

// The parser limits the recursion depth.
void read_items(dom::array list, std::vector<std::int64_t>& items) {  // NOLINT(misc-no-recursion)
  for (const dom::element element : list) {
    if (element.is_array()) {
      items.push_back(item::open);
      read_items(element, items);
      items.push_back(item::close);
    } else if (element.is_string()) {
      items.push_back(to_item(parse_list_tag(element)));
    } else {
      items.push_back(element.is_null() ? no_value : static_cast<std::int64_t>(element));
    }
  }
}

void read_optional_field(std::string_view name, dom::element field, HistoryLine& line) {
  PendingOperation& call = line.call;
  if (field.is_null()) return;
  if (name == "value" && field.is_array()) {
    read_items(field, call.results);
  } else if (name == "value" || name == "found") {
    call.op.value = field;
  } else if (name == "serial") {
    call.op.serial = parse_level(field);
  } else if (name == "timestamp") {
    call.op.timestamp = field;
  } else if (name == "final") {
    call.op.is_final = field;
  } else if (name == "fallbacks") {
    call.op.fallback_count = std::min<std::uint8_t>(read_integer<std::uint8_t>(field), INT8_MAX);
  } else if (name == "error") {
    line.error = std::string_view(field);
  }
}

void read_operation(dom::object event, HistoryLine& line) {
  constexpr int expected_field_count = 8;
  int required_field_count = 0;
  std::string_view type;
  Time time{};
  Operation& op = line.call.op;
  for (const auto [name, field] : event) {
    ++required_field_count;
    if (name == "index") {
      line.index = read_integer<Index>(field);
    } else if (name == "time") {
      time = Time(read_integer<std::int64_t>(field));
    } else if (name == "type") {
      type = field;
    } else if (name == "process") {
      op.process = read_integer<std::uint32_t>(field);
    } else if (name == "f") {
      op.function = parse_function(field);
    } else if (name == "key") {
      op.key = read_integer<Key>(field);
    } else if (name == "node") {
      op.node = parse_node_name(field);
    } else if (name == "level") {
      op.level = parse_level(field);
    } else {
      --required_field_count;
      read_optional_field(name, field, line);
    }
  }
  if (required_field_count != expected_field_count) {
    throw InputError(
        "an operation requires the fields index, time, type, process, f, key, node and level");
  }
  if (time < 0s || time > 24h * 365 * 100)
    throw InputError("the time must be between 0 and 100 years");
  if (type == "invoke") {
    line.kind = HistoryLine::HistoryLineKind::invocation;
    op.invocation_time = time;
    std::swap(line.call.arguments, line.call.results);
  } else {
    line.kind = HistoryLine::HistoryLineKind::completion;
    op.completion_time = time;
    op.outcome = parse_outcome(type);
  }
}

}  // namespace

std::vector<HistoryLine> parse_lines(std::string_view text, bool is_file_start) {
  constexpr std::size_t typical_line_bytes = 120;
  std::vector<HistoryLine> lines;
  lines.reserve(text.size() / typical_line_bytes);
  dom::parser parser;
  while (!text.empty()) {
    HistoryLine& line = lines.emplace_back();
    line.text = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.text.size() + 1, text.size()));
    if (!line.text.starts_with('{') && trim_whitespace(line.text).empty()) continue;
    line.kind = HistoryLine::HistoryLineKind::not_json;
    try {
      const dom::element parsed = parser.parse(line.text.data(), line.text.size(), false);
      line.kind = HistoryLine::HistoryLineKind::nemesis;
      const dom::object event = parsed;
      const bool is_first_event = std::exchange(is_file_start, false);
      if (!is_first_event && !event["process"].is_string()) read_operation(event, line);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      if (line.kind != HistoryLine::HistoryLineKind::not_json)
        line.kind = HistoryLine::HistoryLineKind::invalid;
      line.error = error.what();
      break;
    }
  }
  return lines;
}

}  // namespace faultline
