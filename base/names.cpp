#include "base/names.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace faultline {
namespace {

char fold_character(char c) {
  if (c == '_') return '-';
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substitution_cost =
          diagonal + (fold_character(character) == fold_character(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({substitution_cost, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

bool is_same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, fold_character, fold_character);
}

std::optional<std::string> find_nearest_name(std::string_view input,
                                             const std::vector<std::string>& valid_names) {
  std::optional<std::string> nearest;
  std::size_t min_distance = std::max<std::size_t>(2, input.size() / 3) + 1;
  for (const std::string& name : valid_names) {
    const bool is_prefix = input.size() >= 4 && is_same_name(name.substr(0, input.size()), input);
    const std::size_t distance =
        std::min(compute_edit_distance(input, name), is_prefix ? 2 : min_distance);
    if (distance < min_distance) {
      min_distance = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::string format_unknown_name_error(std::string_view kind, std::string_view input,
                                      const std::vector<std::string>& valid_names) {
  if (const auto nearest = find_nearest_name(input, valid_names)) {
    return fmt::format("unknown {} '{}'; did you mean '{}'?", kind, input, *nearest);
  }
  return fmt::format("unknown {} '{}'; choose from {}", kind, input, join_text(valid_names, ", "));
}

}  // namespace faultline
