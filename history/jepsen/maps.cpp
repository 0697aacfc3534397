#include <cctype>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "history/jepsen/readers.h"

namespace faultline::jepsen {
namespace {

class MapReader {
 public:
  MapReader(EdnParser& parser, EventPairer& pairer) : parser_(parser), pairer_(pairer) {}

  void read_form() {
    const char next = parser_.peek_character();
    if (next == '(') return read_list();
    if (next == '[') return parser_.parse_elements([&] { read_form(); });
    if (next == '\'') {
      parser_.skip_quotes();
      return read_form();
    }
    if (next != '{') parser_.throw_expected("an operation, which is a map");
    EventFields fields;
    fields.event.line = parser_.get_line();
    parser_.parse_elements([&] {
      const std::string_view name = parser_.parse_name();
      if (!read_field(name, fields) && !read_field(to_lower(name), fields)) parser_.skip_value();
    });
    if (fields.is_wrapper) return;
    if (!fields.has_type) {
      parser_.seek_to(parser_.get_position(), fields.event.line);
      parser_.throw_error("this operation has no type (invoke, ok, fail or info)");
    }
    pairer_.add_event(fields.event);
  }

 private:
  struct EventFields {
    JepsenEvent event;
    bool has_type = false;
    bool is_wrapper = false;  // a test's map, which holds its history
  };

  // A list of operations, or Clojure source around one: `(ns ...)`, `(def name ...)` or
  // `(history ...)`.
  void read_list() {
    std::string head;
    std::size_t index = 0;
    parser_.parse_elements([&] {
      const char next = parser_.peek_character();
      const std::size_t position = index++;
      if (position == 0 && std::isalpha(static_cast<unsigned char>(next)) != 0) {
        head = read_list_head();
      } else if (head == "ns" || (head == "def" && (position == 1 || next == '"'))) {
        parser_.skip_value();
      } else {
        read_form();
      }
    });
  }

  std::string read_list_head() {
    const char* const start = parser_.get_position();
    std::string head(parser_.parse_name());
    if (head == "def") {
      if (has_definition_)
        parser_.throw_error("this is a second def; put each history in a file of its own");
      has_definition_ = true;
    }
    if (head == "def" || head == "ns" || head == "history" || head.ends_with("/history"))
      return head;
    parser_.seek_to(start, parser_.get_line());
    parser_.throw_expected("an operation, which is a map");
  }

  // Returns the member of `event` that stores the field `name` verbatim, or null.
  static Value* find_value_field(std::string_view name, JepsenEvent& event) {
    if (name == "value") return &event.value;
    if (name == "process") return &event.process;
    if (name == "f") return &event.f;
    if (name == "time") return &event.time;
    if (name == "index") return &event.index;
    if (name == "key") return &event.key;
    return nullptr;
  }

  bool read_field(std::string_view name, EventFields& fields) {
    JepsenEvent& event = fields.event;
    if (Value* const value = find_value_field(name, event)) {
      *value = parser_.parse_value();
    } else if (name == "type") {
      if (fields.has_type) parser_.throw_error("this operation has two types; is a line cut off?");
      fields.has_type = true;
      event.type = read_type();
    } else if (name == "final?") {
      event.is_final = parser_.parse_name() == "true";
    } else if (name == "history" && !fields.has_type && event.process.is_nil()) {
      fields.is_wrapper = true;
      read_form();
    } else {
      return false;
    }
    return true;
  }

  EventType read_type() {
    const std::string_view name = parser_.parse_name();
    if (const std::optional<EventType> type = find_event_type(name)) return *type;
    if (parser_.peek_character() == '\0') parser_.throw_expected("the rest of an operation");
    parser_.throw_error(
        format_unknown_name_error("type", name.substr(0, 40), {"invoke", "ok", "fail", "info"}));
  }

  EdnParser& parser_;
  EventPairer& pairer_;
  bool has_definition_ = false;
};

}  // namespace

void read_maps(EdnParser& parser, EventPairer& pairer) {
  MapReader reader(parser, pairer);
  while (parser.peek_character() != '\0') reader.read_form();
}

}  // namespace faultline::jepsen
