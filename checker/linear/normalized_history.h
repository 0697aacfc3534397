#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "checker/linear/linearizability.h"
#include "checker/linear/prefixes.h"

namespace faultline::linear {

inline constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

// An operation that can affect the verdict, with its values interned as indexes from 0.
struct NormalizedOperation {
  std::int64_t begin;
  std::int64_t end;
  std::uint32_t precondition;  // the value that it requires, or `none`
  std::uint32_t output;        // the value after it; for an append, the text that it adds
  std::uint32_t source;        // its index in `RegisterHistory::ops`
  RegisterAction action;
  bool is_optional;  // it may never have taken effect

  bool is_update() const { return action != RegisterAction::read; }
};

// A register's history without failed operations and timed-out reads.
struct NormalizedHistory {
  static constexpr std::uint32_t initial = 0;

  explicit NormalizedHistory(const RegisterHistory& history);

  std::vector<NormalizedOperation> operations;  // those with an `end`, sorted by `begin`
  std::vector<NormalizedOperation> crashed;     // those without an `end`, sorted by `begin`
  std::uint32_t value_count = 0;
  bool has_unique_writes = true;           // no value is written twice, and none appended to
  std::unique_ptr<PrefixStates> prefixes;  // only if there are appends
};

}  // namespace faultline::linear
