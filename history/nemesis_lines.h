#pragma once

#include <string>
#include <string_view>

#include "history/history_builder.h"

namespace faultline {

// These format the `nemesis` lines of history.jsonl, each with its line feed.
std::string format_metadata_line(const TestMetadata& setup);
std::string format_start_line(const NemesisOperation& action);
std::string format_end_line(const NemesisOperation& action, Index index);

// Parses one such line into `builder`. Throws InputError.
void read_nemesis_line(std::string_view line, bool is_first, HistoryBuilder& builder);

// Parses a name such as `n1`. Throws InputError.
NodeId parse_node_name(std::string_view name);

}  // namespace faultline
