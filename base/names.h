#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace faultline {

// Compares `a` and `b`, ignoring letter case and treating `_` and `-` as equal.
bool is_same_name(std::string_view a, std::string_view b);

// Returns the element of `valid_names` with the smallest edit distance to `input`, or nullopt if
// none is close enough to be a typo.
std::optional<std::string> find_nearest_name(std::string_view input,
                                             const std::vector<std::string>& valid_names);

// Returns "unknown workload 'regster'; did you mean 'register'?", or a message that lists
// `valid_names` if none is close to `input`.
std::string format_unknown_name_error(std::string_view kind, std::string_view input,
                                      const std::vector<std::string>& valid_names);

// Returns the `name` field of each of `entries`.
template <class Entries>
std::vector<std::string> get_names(const Entries& entries) {
  std::vector<std::string> names;
  for (const auto& entry : entries) names.emplace_back(entry.name);
  return names;
}

// Returns the entry whose `name` matches `input`. Throws InputError with a suggestion.
template <class Entries>
const auto& find_by_name(const Entries& entries, std::string_view kind, std::string_view input) {
  for (const auto& entry : entries) {
    if (is_same_name(entry.name, input)) return entry;
  }
  throw InputError(format_unknown_name_error(kind, input, get_names(entries)));
}

}  // namespace faultline
