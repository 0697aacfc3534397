#pragma once

#include <string_view>

#include "base/node.h"

namespace faultline {

// Murmur3Partitioner's token for a partition key's bytes.
Token compute_murmur3_token(std::string_view key);

// (start, end], which wraps around the ring if start >= end.
struct TokenRange {
  Token start = 0;
  Token end = 0;

  bool contains(Token token) const {
    return start < end ? start < token && token <= end : start < token || token <= end;
  }
  bool operator==(const TokenRange&) const = default;
};

}  // namespace faultline
