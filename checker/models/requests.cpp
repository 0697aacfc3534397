#include "checker/models/requests.h"

#include <algorithm>
#include <array>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"

namespace faultline::models {
namespace {

using jepsen::Operation;
using jepsen::Value;

constexpr std::array<std::string_view, 5> read_names{"read", "get", "r", "final-read",
                                                     "strong-read"};

// Returns the function of each operation, or `std::nullopt` for one that can be ignored.
std::vector<std::optional<ModelFunction>> resolve_functions(
    const jepsen::History& history, std::span<const FunctionAlias> aliases) {
  std::vector<FunctionAlias> all_aliases(aliases.begin(), aliases.end());
  for (const std::string_view name : read_names) all_aliases.push_back({name, ModelFunction::read});
  absl::flat_hash_map<std::int64_t, std::optional<ModelFunction>> functions_by_id;
  std::vector<std::optional<ModelFunction>> functions;
  functions.reserve(history.operations.size());
  for (const Operation& operation : history.operations) {
    const auto [entry, is_new] = functions_by_id.try_emplace(operation.f.get_id());
    std::string_view name = history.values.get_text(operation.f);
    name.remove_prefix(name.starts_with(':') ? 1 : 0);
    for (auto alias = all_aliases.begin(); is_new && alias != all_aliases.end(); ++alias) {
      if (is_same_name(alias->name, name)) entry->second = alias->function;
    }
    if (!entry->second && operation.outcome != Outcome::fail && !operation.process.is_text()) {
      if (name.empty() || name == "txn") {
        history.reject_operation(operation,
                                 "this operation has no function that the model knows; for "
                                 "transactions, use --model list-append or rw-register");
      }
      history.reject_operation(
          operation, format_unknown_name_error("function for this model:", name.substr(0, 40),
                                               get_names(all_aliases)));
    }
    functions.push_back(entry->second);
  }
  return functions;
}

// In a file, `[key value]` is indistinguishable from any other pair, so this uses heuristics.
bool infer_keyed(const jepsen::History& history,
                 const std::vector<std::optional<ModelFunction>>& functions) {
  const jepsen::ValueStore& values = history.values;
  const Operation* pair = nullptr;
  bool has_unkeyed_result = false;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    const Operation& operation = history.operations[index];
    if (!functions[index]) continue;
    const ModelFunction function = *functions[index];
    const bool has_pair = values.is_pair(operation.argument);
    if (function == ModelFunction::cas) {
      if (!has_pair) continue;
      const auto items = values.get_items(operation.argument);
      if (!values.is_pair(items[1])) return false;
      if (!values.is_pair(items[0]) && !items[0].is_nil()) return true;
    } else if (function == ModelFunction::read) {
      if (has_pair && values.get_items(operation.argument)[1].is_nil()) return true;
      has_unkeyed_result |= !operation.result.is_nil() && !values.is_pair(operation.result);
    } else if (function != ModelFunction::write && function != ModelFunction::add &&
               function != ModelFunction::append) {
      return has_pair;
    } else if (!has_pair) {
      return false;
    } else if (pair == nullptr) {
      pair = &operation;
    }
  }
  if (pair == nullptr || has_unkeyed_result) return false;
  history.reject_operation(
      *pair,
      fmt::format("{} may be a key with its value, or one value. Pass --keyed yes or --keyed no",
                  values.format_abbreviated(pair->argument)));
}

// Takes the key out of the request's values, and returns it.
Value take_key(jepsen::History& history, const Operation& operation, ModelRequest& request) {
  jepsen::ValueStore& values = history.values;
  const bool is_key_in_result =
      request.function == ModelFunction::read && !values.is_pair(request.argument);
  const Value pair = is_key_in_result ? request.result : request.argument;
  if (!values.is_pair(pair)) {
    const std::string hint =
        request.function == ModelFunction::cas ? format_flat_cas_hint(values, pair) : "";
    if (!hint.empty()) history.reject_operation(operation, hint);
    history.reject_operation(operation,
                             fmt::format("expected [key value], but found {}. If this history "
                                         "has no keys, pass --keyed no",
                                         values.format_abbreviated(pair)));
  }
  const Value key = values.get_items(pair)[0];
  request.argument = values.get_items(pair)[1];
  // Some clients return a read's value without its key.
  if (values.is_pair(request.result) &&
      values.get_id(values.get_items(request.result)[0]) == values.get_id(key)) {
    request.result = values.get_items(request.result)[1];
  }
  return key;
}

}  // namespace

std::vector<ObjectHistory> group_by_object(jepsen::History& history,
                                           std::span<const FunctionAlias> aliases,
                                           const ModelOptions& options) {
  const std::vector<std::optional<ModelFunction>> functions = resolve_functions(history, aliases);
  const bool has_key_fields = std::ranges::any_of(
      history.operations, [](const Operation& operation) { return !operation.key.is_nil(); });
  const bool keyed = options.keyed ? *options.keyed : infer_keyed(history, functions);
  std::vector<ObjectHistory> objects;
  absl::flat_hash_map<std::int64_t, std::size_t> numbers;
  for (std::uint32_t index = 0; index < functions.size(); ++index) {
    const Operation& operation = history.operations[index];
    if (!functions[index] ||
        (functions[index] == ModelFunction::read && operation.outcome != Outcome::ok))
      continue;
    ModelRequest request{operation.argument,
                         operation.result,
                         operation.begin,
                         operation.outcome == Outcome::info ? unbounded : operation.end,
                         index,
                         *functions[index],
                         operation.outcome};
    const Value key = keyed ? take_key(history, operation, request) : operation.key;
    const auto [number, is_new] = numbers.try_emplace(history.values.get_id(key), objects.size());
    if (is_new) objects.push_back({keyed || has_key_fields ? std::optional(key) : std::nullopt});
    objects[number->second].requests.push_back(request);
  }
  for (ObjectHistory& object : objects) {
    if (!std::ranges::is_sorted(object.requests, {}, &ModelRequest::begin)) {
      std::ranges::stable_sort(object.requests, {}, &ModelRequest::begin);
    }
  }
  return objects;
}

std::string format_flat_cas_hint(const jepsen::ValueStore& values, Value argument) {
  const auto items = values.get_items(argument);
  if (argument.get_kind() != Value::EdnType::sequence || items.size() != 3) return "";
  return fmt::format("a cas on a key needs [key [old new]]: write [{} [{} {}]] instead of {}",
                     values.format_abbreviated(items[0]), values.format_abbreviated(items[1]),
                     values.format_abbreviated(items[2]), values.format_abbreviated(argument));
}

WitnessFormatOptions make_format_options(const jepsen::History& history) {
  const auto& operations = history.operations;
  // A line names nothing in a file that is all one line.
  const bool has_lines = operations.size() < 2 || operations.front().line != operations.back().line;
  return {.format_op =
              [&operations, has_lines](std::size_t index) {
                return has_lines ? fmt::format("line {}", operations[index].line)
                                 : fmt::format("op {}", operations[index].index);
              },
          .format_value =
              [&history](std::int64_t id) {
                return history.values.format_abbreviated(Value::from_id(id));
              }};
}

Witness make_object_witness(const jepsen::History& history, const ObjectHistory& object,
                            std::vector<std::uint64_t> indexes, const std::string& sentence) {
  const std::string key =
      object.key ? fmt::format("Key {}: ", history.values.format_abbreviated(*object.key)) : "";
  return {.ops = std::move(indexes), .text = key + sentence};
}

std::string explain_type_mismatch(const jepsen::ValueStore& values, Value read, Value written) {
  const auto format_unquoted = [&](Value value) {
    return value.is_text() ? std::string(values.get_text(value)) : values.format_value(value);
  };
  if (read.get_kind() == written.get_kind() || format_unquoted(read) != format_unquoted(written))
    return "";
  return fmt::format(
      "The client wrote {} and read {}. That mismatch of types is the likely cause, "
      "rather than the database.",
      values.format_abbreviated(written), values.format_abbreviated(read));
}

}  // namespace faultline::models
