#include "history/jepsen/value.h"

#include <algorithm>
#include <array>
#include <deque>

#include <absl/container/flat_hash_map.h>

#include "base/names.h"
#include "base/text.h"

namespace faultline::jepsen {
namespace {

std::string format_edn_string(std::string_view text) {
  constexpr std::string_view special = "\"\\\n\r\t";
  std::string out = "\"";
  for (const char character : text) {
    const std::size_t offset = special.find(character);
    if (offset != std::string_view::npos) out += '\\';
    out += offset == std::string_view::npos ? character : "\"\\nrt"[offset];
  }
  return out + '"';
}

// Moves a position back to the start of a UTF-8 character.
std::size_t find_character_start(std::string_view text, std::size_t offset) {
  while (offset > 0 && (text[offset] & 0xC0) == 0x80) --offset;
  return offset;
}

}  // namespace

struct ValueStore::StringTable {
  std::deque<std::string> owned;
  std::vector<std::string_view> by_number;
  absl::flat_hash_map<std::string_view, std::int64_t> numbers;
  std::array<std::int64_t, 64> recent{};  // a cache: a few keywords make up most of a history
};

ValueStore::ValueStore() : texts_(std::make_unique<StringTable>()) {
  texts_->by_number.emplace_back();
  texts_->numbers[{}] = 0;
}
ValueStore::~ValueStore() = default;
ValueStore::ValueStore(ValueStore&&) noexcept = default;
ValueStore& ValueStore::operator=(ValueStore&&) noexcept = default;

Value ValueStore::add_text(Value::EdnType kind, std::string_view text) {
  if (text.empty()) return {kind, 0};
  std::int64_t& recent = texts_->recent[(text.size() * 5 + text.front() + text.back() * 3) & 63];
  if (texts_->by_number[recent] == text) return {kind, recent};
  auto entry = texts_->numbers.find(text);
  if (entry == texts_->numbers.end()) {
    text = texts_->owned.emplace_back(text);
    entry = texts_->numbers.emplace(text, texts_->by_number.size()).first;
    texts_->by_number.push_back(text);
  }
  recent = entry->second;
  return {kind, recent};
}

Value ValueStore::add_collection(Value::EdnType kind, std::span<const Value> items) {
  const std::size_t start = items_.size();
  items_.insert(items_.end(), items.begin(), items.end());
  return {kind, static_cast<std::int64_t>(start << 26 | items.size())};
}

std::string_view ValueStore::get_text(Value value) const {
  return value.is_text() ? texts_->by_number[value.get_integer()] : std::string_view();
}

std::optional<Value> ValueStore::find_field(Value map, std::string_view name) const {
  if (map.get_kind() != Value::EdnType::map) return std::nullopt;
  const std::span<const Value> entries = get_items(map);
  for (std::size_t offset = 0; offset < entries.size(); offset += 2) {
    if (is_same_name(get_text(entries[offset]), name)) return entries[offset + 1];
  }
  return std::nullopt;
}

std::int64_t ValueStore::get_collection_id(Value value) {
  return add_text(Value::EdnType::other, format_value(value)).get_id();
}

std::string ValueStore::format_value(Value value) const {
  using EdnType = Value::EdnType;
  const EdnType kind = value.get_kind();
  if (kind == EdnType::nil) return "nil";
  if (kind == EdnType::integer) return std::to_string(value.get_integer());
  if (kind == EdnType::string) return format_edn_string(get_text(value));
  if (value.is_text()) return (kind == EdnType::keyword ? ":" : "") + std::string(get_text(value));
  std::vector<std::string> parts;
  for (std::span<const Value> remaining = get_items(value); !remaining.empty();) {
    parts.push_back(kind == EdnType::map
                        ? format_value(remaining[0]) + " " + format_value(remaining[1])
                        : format_value(remaining[0]));
    remaining = remaining.subspan(kind == EdnType::map ? 2 : 1);
  }
  if (kind == EdnType::sequence) return "[" + join_text(parts, " ") + "]";
  // Sorted, so that equal sets and maps print alike; shorter first, so that numbers are in order.
  std::ranges::sort(parts, {}, [&](std::string_view part) {
    return std::pair(std::min(part.size(), part.find(' ')), part);
  });
  return kind == EdnType::set ? "#{" + join_text(parts, " ") + "}"
                              : "{" + join_text(parts, ", ") + "}";
}

std::string ValueStore::format_abbreviated(Value value) const {
  constexpr std::size_t affix_length = 70;
  std::string full_text = format_value(value);
  if (full_text.size() <= 2 * affix_length + 10) return full_text;
  return full_text.substr(0, find_character_start(full_text, affix_length)) + " ... " +
         full_text.substr(find_character_start(full_text, full_text.size() - affix_length));
}

}  // namespace faultline::jepsen
