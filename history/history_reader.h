#pragma once

#include <filesystem>

#include "history/history.h"

namespace faultline {

// Whether `file` starts like a history.jsonl that faultline wrote.
bool is_native_history(const std::filesystem::path& file);

// Reads history.jsonl. An incomplete last line, as left by a crash, is skipped and recorded in
// `truncated_line`. Throws InputError with the line number for any other corruption.
History read_history(const std::filesystem::path& file);

}  // namespace faultline
