#include <algorithm>

#include "history/jepsen/readers.h"

namespace faultline::jepsen {
namespace {

constexpr std::string_view whitespace = " \t";

// Removes the next whitespace-separated token from `text` and returns it.
std::string_view take_token(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(whitespace), text.size()));
  const std::string_view token = text.substr(0, text.find_first_of(whitespace));
  text.remove_prefix(token.size());
  return token;
}

bool is_process(std::string_view token) {
  return token == ":nemesis" ||
         (!token.empty() && token.find_first_not_of("0123456789") == std::string_view::npos);
}

// If `line` holds an event, returns its suffix that starts at the process column.
std::optional<std::string_view> find_event(std::string_view line) {
  std::string_view previous = take_token(line);
  for (std::string_view token = take_token(line); !token.empty(); token = take_token(line)) {
    if (token.starts_with(':') && is_process(previous) && find_event_type(token.substr(1))) {
      return std::string_view(previous.data(), line.data() + line.size());
    }
    // Jepsen also logs operations as maps, in its analysis.
    if (token.starts_with('{') || token.starts_with(":process")) break;
    previous = token;
  }
  return std::nullopt;
}

// Whether `line` starts like an event: with a process, either after the logger name or, if
// `is_unprefixed`, at the start. A process followed by a type without its colon always counts.
bool is_event_prefix(std::string_view line, bool is_unprefixed) {
  bool is_logged = false;
  for (const std::string_view logger : {"jepsen.util", "jepsen.print"}) {
    if (const std::size_t offset = line.find(logger); offset != std::string_view::npos) {
      is_logged = true;
      line.remove_prefix(offset + logger.size());
      line.remove_prefix(std::min(line.find_first_not_of(" :-"), line.size()));
    }
  }
  if (!is_process(take_token(line))) return false;
  const std::string_view next = take_token(line);
  return find_event_type(next) ||
         ((is_logged || is_unprefixed) && (next.empty() || next.starts_with(':')));
}

void read_event(std::string_view columns, EdnParser& parser, EventPairer& pairer) {
  JepsenEvent event{.line = parser.get_line()};
  const char* end = columns.data() + columns.size();
  const std::string_view process = take_token(columns);
  event.type = *find_event_type(take_token(columns).substr(1));
  take_token(columns);
  if (take_token(columns).empty())
    parser.throw_error("this operation has no value; is the line cut off?");
  parser.seek_to(process.data(), event.line);
  event.process = parser.parse_value();
  parser.skip_value();
  event.f = parser.parse_value();
  // The value of any other event may be an unquoted message, and is not needed.
  if (event.process.is_integer() &&
      (event.type == EventType::invoke || event.type == EventType::ok)) {
    event.value = parser.parse_value();
    if (parser.get_position() > end) {
      parser.seek_to(end, event.line);
      parser.throw_error("the value does not end on this line; is the line cut off?");
    }
  }
  pairer.add_event(event);
}

}  // namespace

bool read_columns(std::string_view text, EdnParser& parser, EventPairer& pairer) {
  bool found = false;
  bool is_unprefixed = false;
  for (std::uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view line(text.begin(), std::ranges::find_if(text, [](char character) {
                                  return character == '\n' || character == '\r';
                                }));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    parser.seek_to(line.data(), number);
    if (const std::optional<std::string_view> columns = find_event(line)) {
      read_event(*columns, parser, pairer);
      found = true;
      is_unprefixed = columns->data() == line.data();
    } else if (is_event_prefix(line, is_unprefixed)) {
      parser.throw_expected(
          "a process, a type (:invoke, :ok, :fail or :info), a function and a value");
    }
  }
  return found;
}

}  // namespace faultline::jepsen
