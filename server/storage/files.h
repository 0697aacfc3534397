#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace faultline::server {

// A series of numbered files, whose names sort by number.
struct FileSeries {
  std::string_view prefix;

  std::string format_name(std::uint64_t number) const {
    return fmt::format("{}{:08}", prefix, number);
  }
  // Returns nullopt if `file` is not in this series.
  std::optional<std::uint64_t> parse_number(std::string_view file) const {
    if (!file.starts_with(prefix)) return std::nullopt;
    std::uint64_t number = 0;
    std::from_chars(file.begin() + prefix.size(), file.end(), number);
    return format_name(number) == file ? std::optional(number) : std::nullopt;
  }
};

inline constexpr FileSeries segment_files{"commitlog-"};
inline constexpr FileSeries sstable_files{"sstable-"};

}  // namespace faultline::server
