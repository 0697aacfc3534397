#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/models/model.h"
#include "checker/witness_format_options.h"

namespace faultline::models {

// What an operation's `:f` means.
enum class ModelFunction : std::uint8_t {
  read,
  write,
  cas,
  append,
  erase,
  add,
  subtract,
  acquire,
  release,
  transfer
};

struct FunctionAlias {
  std::string_view name;
  ModelFunction function;
};

// An operation on one object, with the object's key taken out of its values.
struct ModelRequest {
  jepsen::Value argument;
  jepsen::Value result;
  std::int64_t begin;
  std::int64_t end;     // `unbounded` for `info`
  std::uint32_t index;  // in History::operations
  ModelFunction function;
  Outcome outcome;
};

struct ObjectHistory {
  std::optional<jepsen::Value> key;
  std::vector<ModelRequest> requests;  // by begin
};

// Groups the operations of `history` by object: by `:key`, by the key of a `[key value]` pair, or
// all in one. Unsuccessful reads are omitted. The accepted function names are the common names of a
// read, and `aliases`. Throws `InputError`.
std::vector<ObjectHistory> group_by_object(jepsen::History& history,
                                           std::span<const FunctionAlias> aliases,
                                           const ModelOptions& options);

// For the `argument` of a `cas`: if it is `[key old new]`, a sentence that gives the expected form.
std::string format_flat_cas_hint(const jepsen::ValueStore& values, jepsen::Value argument);

// Names operations by their lines and values by their EDN. The history must outlive it.
WitnessFormatOptions make_format_options(const jepsen::History& history);

// A witness whose text is the sentence, after the object's key if it has one.
Witness make_object_witness(const jepsen::History& history, const ObjectHistory& object,
                            std::vector<std::uint64_t> indexes, const std::string& sentence);

// Returns a hint if `read` and `written` differ only in type, such as 1 and "1"; otherwise "".
std::string explain_type_mismatch(const jepsen::ValueStore& values, jepsen::Value read,
                                  jepsen::Value written);

}  // namespace faultline::models
