#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace faultline::jepsen {

// An EDN or JSON value in eight bytes. Strings and collections are stored in a `ValueStore`.
class Value {
 public:
  // An `other` is represented only by its text: a boolean, a fraction, a symbol or a very large
  // integer.
  enum class EdnType : std::uint8_t { nil, integer, keyword, string, other, sequence, set, map };

  static constexpr int max_integer_digits = 18;

  Value() = default;
  // `integer` must have at most `max_integer_digits` digits.
  static Value from_integer(std::int64_t integer) { return {EdnType::integer, integer}; }
  static Value from_id(std::int64_t id) { return {static_cast<EdnType>(id & 7), id >> 3}; }

  EdnType get_kind() const { return static_cast<EdnType>(bits_ & 7); }
  bool is_nil() const { return bits_ == 0; }
  bool is_integer() const { return get_kind() == EdnType::integer; }
  bool is_text() const { return get_kind() >= EdnType::keyword && get_kind() <= EdnType::other; }
  bool is_collection() const { return get_kind() >= EdnType::sequence; }
  std::int64_t get_integer() const { return bits_ >> 3; }
  // Equal for equal values, except for collections: see ValueStore::get_id.
  std::int64_t get_id() const { return bits_; }
  bool operator==(const Value&) const = default;

 private:
  friend class ValueStore;
  Value(EdnType kind, std::int64_t payload) : bits_(payload * 8 + static_cast<int>(kind)) {}

  std::int64_t bits_ = 0;
};

class ValueStore {
 public:
  static constexpr std::size_t max_item_count = (std::size_t{1} << 26) - 1;

  ValueStore();
  ~ValueStore();
  ValueStore(ValueStore&&) noexcept;
  ValueStore& operator=(ValueStore&&) noexcept;

  void reserve(std::size_t items) { items_.reserve(items); }
  Value add_text(Value::EdnType kind, std::string_view text);
  // For a map, keys and values alternate in `items`.
  Value add_collection(Value::EdnType kind, std::span<const Value> items);

  // Without a keyword's colon or a string's quotes. Empty unless the value `is_text`.
  std::string_view get_text(Value value) const;
  // Empty unless the value `is_collection`.
  std::span<const Value> get_items(Value value) const {
    if (!value.is_collection()) return {};
    const std::uint64_t payload = value.get_integer();
    return {items_.data() + (payload >> 26), payload & max_item_count};
  }
  bool is_pair(Value value) const {
    return value.get_kind() == Value::EdnType::sequence && get_items(value).size() == 2;
  }
  // The value of a map's entry, whether its key is a keyword or a string.
  std::optional<Value> find_field(Value map, std::string_view name) const;

  // Returns a number that is equal for two values if and only if they are equal. Value::from_id
  // maps it to a value that formats identically.
  std::int64_t get_id(Value value) {
    return value.is_collection() ? get_collection_id(value) : value.get_id();
  }

  // Formats `value` as EDN.
  std::string format_value(Value value) const;
  // Like `format_value`, but elides the middle of a long result.
  std::string format_abbreviated(Value value) const;

 private:
  struct StringTable;
  std::int64_t get_collection_id(Value value);

  std::vector<Value> items_;
  std::unique_ptr<StringTable> texts_;
};

}  // namespace faultline::jepsen
