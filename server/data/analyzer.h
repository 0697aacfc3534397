#pragma once

#include <string>
#include <string_view>

#include "server/schema/schema.h"

namespace faultline::server {

// How a storage-attached index transforms text before it compares it.
struct TextAnalyzer {
  bool lowercases = false;      // case_sensitive: false
  bool normalizes = false;      // normalize: true, which is Unicode's NFC
  bool folds_to_ascii = false;  // ascii: true

  bool is_identity() const { return !lowercases && !normalizes && !folds_to_ascii; }
  // Throws the unsupported-feature `RequestError` if `text` requires Unicode normalization or
  // folding tables.
  std::string analyze_text(std::string_view text) const;
};

// Throws `RequestError` for an unknown option or an invalid value.
TextAnalyzer parse_analyzer(const TextMap& index_options);

}  // namespace faultline::server
