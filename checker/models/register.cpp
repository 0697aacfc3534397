// The models that ask for linearizability: register, cas-register, kv and mutex.

#include <algorithm>
#include <array>
#include <functional>
#include <memory>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "base/text.h"
#include "checker/linear/linearizability.h"
#include "checker/models/requests.h"

namespace faultline::models {
namespace {

using jepsen::Value;
using linear::RegisterAction;

enum class RegisterType : std::uint8_t { values, strings, lock };

constexpr std::array register_aliases{FunctionAlias{"write", ModelFunction::write},
                                      FunctionAlias{"cas", ModelFunction::cas},
                                      FunctionAlias{"put", ModelFunction::write},
                                      FunctionAlias{"set", ModelFunction::write},
                                      FunctionAlias{"w", ModelFunction::write},
                                      FunctionAlias{"compare-and-set", ModelFunction::cas},
                                      FunctionAlias{"delete", ModelFunction::erase},
                                      FunctionAlias{"append", ModelFunction::append}};
constexpr std::array mutex_aliases{FunctionAlias{"acquire", ModelFunction::acquire},
                                   FunctionAlias{"release", ModelFunction::release},
                                   FunctionAlias{"lock", ModelFunction::acquire},
                                   FunctionAlias{"unlock", ModelFunction::release}};

class RegisterModelChecker {
 public:
  RegisterModelChecker(jepsen::History& history, const ModelOptions& options, RegisterType type)
      : history_(history), options_(options), type_(type) {
    objects_ = type == RegisterType::lock ? group_by_object(history, mutex_aliases, options)
                                          : group_by_object(history, register_aliases, options);
    Value initial;
    if (type == RegisterType::lock) {
      initial = make_lock_state("a free lock");
    } else if (options.initial) {
      initial = parse_value("--initial", *options.initial, history.values);
    }
    for (const ObjectHistory& object : objects_) {
      linear::RegisterHistory& key =
          keys_.emplace_back(linear::RegisterHistory{.initial = intern_value(initial)});
      key.ops.reserve(object.requests.size());
      for (const ModelRequest& request : object.requests)
        key.ops.push_back(translate_request(request));
    }
    for (linear::RegisterHistory& key : keys_) key.texts = texts_;
  }

  void run_check(const Budget& budget, AnomalyCollector& collector) const {
    const std::vector<linear::LinearizabilityResult> key_results =
        linear::check_all_keys(keys_, budget);
    if (std::ranges::none_of(keys_, has_observation)) {
      collector.mark_inconclusive(
          Reason::no_read,
          "No read or cas succeeded and observed a value, so nothing was checked.");
    }
    std::size_t undecided_count = 0;
    Reason undecided_reason = Reason::none;
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      const linear::LinearizabilityResult& key_result = key_results[key];
      if (key_result.verdict == Verdict::invalid) {
        collector.add_anomaly("non-linearizable",
                              [&] { return make_key_witness(key, key_result); });
      } else if (key_result.verdict == Verdict::unknown) {
        ++undecided_count;
        undecided_reason = key_result.reason;
      }
    }
    if (undecided_count > 0) {
      collector.mark_inconclusive(undecided_reason,
                                  format_undecided_note(undecided_count, undecided_reason));
    }
  }

 private:
  // Writes alone are linearizable in any order.
  static bool has_observation(const linear::RegisterHistory& key) {
    return std::ranges::any_of(key.ops, [](const linear::RegisterOperation& op) {
      return op.outcome == Outcome::ok &&
             (op.action == RegisterAction::read || op.action == RegisterAction::cas);
    });
  }

  Value make_lock_state(std::string_view name) {
    return history_.values.add_text(Value::EdnType::other, name);
  }

  // Maps `value` to the integer that the linearizability checker uses.
  std::int64_t intern_value(Value value) {
    jepsen::ValueStore& values = history_.values;
    if (type_ != RegisterType::strings) return values.get_id(value);
    if (value.get_kind() != Value::EdnType::string) {
      value =
          values.add_text(Value::EdnType::string, value.is_nil() ? "" : values.format_value(value));
    }
    const auto [entry, is_new] = numbers_.try_emplace(value.get_id(), texts_.size());
    if (is_new) {
      texts_.push_back(values.get_text(value));
      strings_.push_back(value);
    }
    return entry->second;
  }
  Value get_value(std::int64_t number) const {
    return type_ == RegisterType::strings ? strings_[number] : Value::from_id(number);
  }

  linear::RegisterOperation translate_request(const ModelRequest& request) {
    const jepsen::Operation& operation = history_.operations[request.index];
    linear::RegisterOperation op{
        .begin = request.begin, .end = request.end, .outcome = request.outcome};
    const auto set_cas = [&](Value from, Value to) {
      op.action = RegisterAction::cas;
      op.expected = intern_value(from);
      op.value = intern_value(to);
    };
    const Value argument = request.argument.is_nil() && request.function != ModelFunction::erase
                               ? request.result
                               : request.argument;
    if (request.function == ModelFunction::read) {
      if (type_ == RegisterType::lock) history_.reject_operation(operation, "a mutex has no reads");
      op.value = intern_value(request.result);
      if (options_.nil_matches_any && request.result.is_nil()) op.outcome = Outcome::fail;
    } else if (request.function == ModelFunction::acquire) {
      set_cas(make_lock_state("a free lock"), make_lock_state("a held lock"));
    } else if (request.function == ModelFunction::release) {
      set_cas(make_lock_state("a held lock"), make_lock_state("a free lock"));
    } else if (request.function == ModelFunction::cas) {
      if (!history_.values.is_pair(argument)) {
        const std::string hint = format_flat_cas_hint(history_.values, argument);
        if (!hint.empty()) history_.reject_operation(operation, hint);
        history_.reject_operation(operation, "a cas needs [old new], got " +
                                                 history_.values.format_abbreviated(argument));
      }
      set_cas(history_.values.get_items(argument)[0], history_.values.get_items(argument)[1]);
    } else {
      if (request.function == ModelFunction::append && type_ != RegisterType::strings) {
        history_.reject_operation(operation, "a register has no append; use --model kv");
      }
      op.action = request.function == ModelFunction::append ? RegisterAction::append
                                                            : RegisterAction::write;
      op.value = intern_value(request.function == ModelFunction::erase ? Value() : argument);
    }
    return op;
  }

  Witness make_key_witness(std::size_t key, const linear::LinearizabilityResult& key_result) const {
    const ObjectHistory& object = objects_[key];
    const WitnessFormatOptions file_format = make_format_options(history_);
    WitnessFormatOptions format_options{
        .format_op =
            [&](std::size_t index) { return file_format.format_op(object.requests[index].index); },
        .format_value =
            [&](std::int64_t number) {
              return file_format.format_value(get_value(number).get_id());
            }};
    if (type_ == RegisterType::lock) {
      format_options.format_action = [&](std::size_t index) {
        return object.requests[index].function == ModelFunction::acquire ? "acquire" : "release";
      };
    }
    Witness found = linear::make_witness(keys_[key], key_result, format_options);
    for (std::uint64_t& op : found.ops) op = object.requests[op].index;
    Witness witness = make_object_witness(history_, object, found.ops, found.text);
    witness.explanation = type_ == RegisterType::lock ? explain_lock_count(object, key_result)
                                                      : suggest_cause(keys_[key], key_result);
    return witness;
  }

  // When clients queue for a lock, no small witness exists, but counting acquires and releases may
  // prove the violation.
  static std::string explain_lock_count(const ObjectHistory& object,
                                        const linear::LinearizabilityResult& key_result) {
    const std::int64_t now = object.requests[key_result.ops.back()].end;
    std::uint64_t acquire_count = 0;
    std::uint64_t release_count = 0;
    for (const ModelRequest& request : object.requests) {
      if (request.outcome == Outcome::fail) continue;
      acquire_count += request.function == ModelFunction::acquire && request.end <= now ? 1 : 0;
      release_count += request.function == ModelFunction::release && request.begin <= now ? 1 : 0;
    }
    if (acquire_count <= release_count + 1) return "";
    return fmt::format("By then {} had succeeded, and at most {}.",
                       format_count(acquire_count, "acquire"),
                       format_count(release_count, "release"));
  }

  // Many violations are caused by the test rather than by the database.
  std::string suggest_cause(const linear::RegisterHistory& key,
                            const linear::LinearizabilityResult& key_result) const {
    const linear::RegisterOperation& blocked = key.ops[key_result.ops.back()];
    const Value found =
        get_value(blocked.action == RegisterAction::cas ? blocked.expected : blocked.value);
    for (const std::size_t index : key_result.ops) {
      if (key.ops[index].action == RegisterAction::read &&
          get_value(key.ops[index].value).is_nil()) {
        return "This violation depends on a read of nil. Knossos lets nil match any value; "
               "--nil-matches-any "
               "does the same.";
      }
    }
    bool changed_before = false;
    for (const linear::RegisterOperation& op : key.ops) {
      if (op.action == RegisterAction::read || op.outcome == Outcome::fail) continue;
      changed_before |= op.end < blocked.begin;
      if (key_result.violation_kind != linear::ViolationKind::unwritten) continue;
      std::string mismatch = explain_type_mismatch(history_.values, found, get_value(op.value));
      if (!mismatch.empty()) return mismatch;
    }
    const bool is_unwritten =
        key_result.violation_kind == linear::ViolationKind::unwritten ||
        (key_result.violation_kind <= linear::ViolationKind::future_write && !changed_before);
    if (!is_unwritten || options_.initial) return "";
    const std::string value = history_.values.format_abbreviated(found);
    return fmt::format("If the register starts at {}, pass --initial {}.", value,
                       quote_shell_argument(value));
  }

  std::string format_undecided_note(std::size_t undecided_count, Reason reason) const {
    const std::string search = keys_.size() == 1
                                   ? "The search"
                                   : "For " + format_count(undecided_count, "key") + ", the search";
    if (reason == Reason::not_needed)
      return search + " was stopped because another key was invalid.";
    if (reason == Reason::too_concurrent)
      return search + " exceeded its limit of 2,048 concurrent operations.";
    return fmt::format("{} ran out of {}. Raise --{}.", search,
                       reason == Reason::time_limit ? "time" : "memory", get_name(reason));
  }

  jepsen::History& history_;
  const ModelOptions& options_;
  RegisterType type_;
  std::vector<ObjectHistory> objects_;
  std::vector<linear::RegisterHistory> keys_;  // parallel to `objects_` and their requests
  absl::flat_hash_map<std::int64_t, std::int64_t> numbers_;
  std::vector<std::string_view> texts_;
  std::vector<Value> strings_;
};

PreparedCheck prepare_register_check(jepsen::History& history, const ModelOptions& options,
                                     RegisterType type) {
  return std::bind_front(&RegisterModelChecker::run_check,
                         std::make_shared<RegisterModelChecker>(history, options, type));
}

}  // namespace

PreparedCheck prepare_register(jepsen::History& history, const ModelOptions& options) {
  return prepare_register_check(history, options, RegisterType::values);
}

PreparedCheck prepare_kv(jepsen::History& history, const ModelOptions& options) {
  return prepare_register_check(history, options, RegisterType::strings);
}

PreparedCheck prepare_mutex(jepsen::History& history, const ModelOptions& options) {
  return prepare_register_check(history, options, RegisterType::lock);
}

}  // namespace faultline::models
