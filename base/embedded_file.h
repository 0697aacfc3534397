#pragma once

#include <span>
#include <string_view>

namespace faultline {

// A source file compiled into the binary by `embed` in cmake/embed.cmake.
struct EmbeddedFile {
  std::string_view name;  // the file name, without its directory
  std::string_view content;
};

}  // namespace faultline
