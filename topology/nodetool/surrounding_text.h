#pragma once

#include <cstdint>
#include <string_view>

namespace faultline::nodetool {

// The kinds of input line other than nodetool's tables.
enum class NonTableLineKind : std::uint8_t {
  log,               // from the JVM or a logger, which may write at any point of the output
  notice,            // nodetool's legends and notes, a code fence, or a prompt without a command
  command,           // a shell command line
  filtered_command,  // one that pipes its output through a filter such as `head`
  omission,          // `...`, `<snip>`, `(500 more rows)`
  unknown,
};

// `line` is trimmed and not empty.
NonTableLineKind classify_text(std::string_view line);

bool has_ellipsis(std::string_view text);

}  // namespace faultline::nodetool
