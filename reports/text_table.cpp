#include "reports/text_table.h"

#include <algorithm>

#include <fmt/core.h>

namespace faultline {

std::string format_table(const TableRows& rows, std::string_view alignment) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += alignment[std::min(i, alignment.size() - 1)] == 'r'
                  ? fmt::format("{:>{}}  ", row[i], widths[i])
                  : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace faultline
