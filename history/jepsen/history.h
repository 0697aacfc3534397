#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/outcome.h"
#include "history/jepsen/value.h"

namespace faultline::jepsen {

// A client's invocation together with its completion.
struct Operation {
  static constexpr std::int64_t absent = -1;

  Value process;
  Value f;
  Value key;       // its `:key`, if it has that field
  Value argument;  // the invocation's `:value`
  Value result;    // the completion's; nil unless the outcome is `ok`
  // Positions among the file's events. They define the order, because `:time` can decrease.
  std::int64_t begin = 0;
  std::int64_t end = absent;
  std::int64_t begin_time = absent;
  std::int64_t end_time = absent;
  std::uint64_t index = 0;  // the invocation's `:index`, or else its position
  std::uint32_t line = 0;   // of the invocation
  std::uint32_t end_line = 0;
  Outcome outcome = Outcome::info;  // also without a completion
  bool is_final = false;            // `:final? true`, which marks a read after the cluster settled
};

struct History {
  // Throws InputError with the file and the operation's line.
  [[noreturn]] void reject_operation(const Operation& operation, std::string_view message) const;
  // The same with the line of its completion.
  [[noreturn]] void reject_result(const Operation& operation, std::string_view message) const;

  std::string file;
  ValueStore values;
  std::deque<Operation> operations;  // in the order of their invocations
  std::int64_t event_count = 0;      // including nemesis events
  std::vector<std::string> notes;    // what the reader had to assume
};

// Parses EDN, JSON, JSON lines, history.txt or Jepsen's log, detecting the format. A NUL byte must
// follow `text`, as in a std::string. Throws InputError.
History parse_history(std::string file, std::string_view text);

// Like `parse_history`. `path` is a file, optionally gzipped, a test directory in Jepsen's store,
// or `-` for standard input.
History read_history(const std::filesystem::path& path);

// Parses one EDN value from the command line. `source_name` is used in errors. Throws InputError.
Value parse_value(std::string_view source_name, const std::string& text, ValueStore& values);

}  // namespace faultline::jepsen
