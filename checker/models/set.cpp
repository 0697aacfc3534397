// A set that only grows. Each element is followed through all reads, as in Jepsen's set-full.

#include <algorithm>
#include <array>
#include <ranges>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "base/text.h"
#include "checker/models/requests.h"

namespace faultline::models {
namespace {

using jepsen::Value;

constexpr std::array set_aliases{
    FunctionAlias{"add", ModelFunction::add}, FunctionAlias{"write", ModelFunction::add},
    FunctionAlias{"insert", ModelFunction::add}, FunctionAlias{"append", ModelFunction::add},
    FunctionAlias{"broadcast", ModelFunction::add}};

constexpr Cause eventual_consistency{
    .name = "eventual-consistency",
    .remedy = "The model allows stale reads of a set. To reject them, pass --forbid stale-read."};

struct TrackedElement {
  std::int64_t id;
  const ModelRequest* add = nullptr;  // the first that did not fail, or else one that did
  const ModelRequest* proof =
      nullptr;  // the first to end of the add and the reads that show it is there
  const ModelRequest* last_seen = nullptr;     // by begin
  const ModelRequest* last_missed = nullptr;   // by begin
  const ModelRequest* current_read = nullptr;  // the current read, if it contains the element
  bool is_duplicated = false;

  bool is_read_after_add() const {
    return last_seen != nullptr || (last_missed != nullptr && last_missed->begin > proof->end);
  }
  void record_proof(const ModelRequest& request) {
    if (proof == nullptr || request.end < proof->end) proof = &request;
  }
};

class SetModelChecker {
 public:
  SetModelChecker(jepsen::History& history, const ObjectHistory& object,
                  AnomalyCollector& collector)
      : history_(history),
        object_(object),
        collector_(collector),
        format_options_(make_format_options(history)) {}

  // Returns whether any element was checked, which requires a read after its add.
  bool run_check() {
    for (const ModelRequest& request : object_.requests) {
      if (request.function != ModelFunction::add) continue;
      TrackedElement& element = get_element(request.argument);
      if (element.add == nullptr || element.add->outcome == Outcome::fail) element.add = &request;
      if (request.outcome == Outcome::ok) element.record_proof(request);
    }
    // In reverse order, an element is tracked only until a read misses it, so this takes linear
    // time.
    std::vector<std::size_t> never_missed(elements_.size());
    for (std::size_t index = 0; index < elements_.size(); ++index) never_missed[index] = index;
    for (const ModelRequest& read : std::views::reverse(object_.requests)) {
      if (read.function != ModelFunction::read) continue;
      record_read_contents(read);
      std::erase_if(never_missed, [&](std::size_t index) {
        if (elements_[index].current_read != &read) elements_[index].last_missed = &read;
        return elements_[index].current_read != &read;
      });
    }
    bool has_checked_element = false;
    for (const TrackedElement& element : elements_) has_checked_element |= check_element(element);
    return has_checked_element;
  }

  // After `run`: the number of acknowledged adds that no successful read holds or follows.
  std::size_t count_unchecked_adds() const {
    return std::ranges::count_if(elements_, [](const TrackedElement& element) {
      return element.proof != nullptr && !element.is_read_after_add();
    });
  }

 private:
  TrackedElement& get_element(Value value) {
    const auto [entry, is_new] =
        element_indexes_.try_emplace(history_.values.get_id(value), elements_.size());
    if (is_new) elements_.push_back({entry->first});
    return elements_[entry->second];
  }

  void record_read_contents(const ModelRequest& read) {
    if (!read.result.is_nil() &&
        (!read.result.is_collection() || read.result.get_kind() == Value::EdnType::map)) {
      history_.reject_result(history_.operations[read.index],
                             "expected a collection as the result of a read of a set, got " +
                                 history_.values.format_abbreviated(read.result));
    }
    for (const Value value : history_.values.get_items(read.result)) {
      TrackedElement& element = get_element(value);
      if (element.current_read == &read) report_duplicate(element, read);
      element.current_read = &read;
      if (element.last_seen == nullptr) element.last_seen = &read;
      element.record_proof(read);
    }
  }

  // Counted once for each element.
  void report_duplicate(TrackedElement& element, const ModelRequest& read) {
    if (element.is_duplicated) return;
    element.is_duplicated = true;
    collector_.add_anomaly("duplicate-elements", [&] {
      const std::string sentence =
          fmt::format("The read on {} holds {} more than once.", format_request(read),
                      format_options_.format_value(element.id));
      return element.add == nullptr ? make_witness({&read}, sentence)
                                    : make_witness({element.add, &read}, sentence);
    });
  }

  bool check_element(const TrackedElement& element) {
    if (element.proof == nullptr) return false;
    if (element.add == nullptr || element.add->outcome == Outcome::fail ||
        element.proof->end < element.add->begin) {
      collector_.add_anomaly("phantom", [&] { return make_phantom_witness(element); });
      return true;
    }
    const ModelRequest* missed = element.last_missed;
    if (missed == nullptr || missed->begin <= element.proof->end)
      return element.last_seen != nullptr;
    const bool has_reappeared =
        element.last_seen != nullptr && element.last_seen->begin >= missed->begin;
    const auto make_miss_witness = [&] {
      const std::string start = fmt::format(
          "The read on {} lacks {}, though it began after the {} on {} had ended",
          format_request(*missed), format_options_.format_value(element.id),
          element.proof->function == ModelFunction::add ? "add of it" : "read that held it",
          format_request(*element.proof));
      if (!has_reappeared)
        return make_witness({element.proof, missed}, start + ". No later read holds it.");
      return make_witness({element.proof, missed, element.last_seen},
                          fmt::format("{}. The read on {} holds it again.", start,
                                      format_request(*element.last_seen)));
    };
    if (has_reappeared) {
      collector_.add_anomaly(
          {anomaly::stale_read, &eventual_consistency, static_cast<Key>(element.id)},
          make_miss_witness);
    } else {
      collector_.add_anomaly(anomaly::lost_write.name, make_miss_witness);
    }
    return true;
  }

  Witness make_phantom_witness(const TrackedElement& element) const {
    const std::string start =
        fmt::format("The read on {} holds {}, ", format_request(*element.proof),
                    format_options_.format_value(element.id));
    if (element.add != nullptr) {
      return make_witness(
          {element.add, element.proof},
          fmt::format("{}but its add on {} {}.", start, format_request(*element.add),
                      element.add->outcome == Outcome::fail ? "failed" : "had not begun"));
    }
    Witness witness = make_witness({element.proof}, start + "which was never added.");
    for (auto other = elements_.begin(); other != elements_.end() && witness.explanation.empty();
         ++other) {
      if (other->add == nullptr) break;
      witness.explanation = explain_type_mismatch(history_.values, Value::from_id(element.id),
                                                  Value::from_id(other->id));
    }
    return witness;
  }

  std::string format_request(const ModelRequest& request) const {
    return format_options_.format_op(request.index);
  }
  Witness make_witness(std::initializer_list<const ModelRequest*> requests,
                       const std::string& sentence) const {
    std::vector<std::uint64_t> indexes;
    for (const ModelRequest* request : requests) indexes.push_back(request->index);
    return make_object_witness(history_, object_, indexes, sentence);
  }

  jepsen::History& history_;
  const ObjectHistory& object_;
  AnomalyCollector& collector_;
  WitnessFormatOptions format_options_;
  std::vector<TrackedElement> elements_;  // those that were added come first
  absl::flat_hash_map<std::int64_t, std::size_t> element_indexes_;
};

// With `needs_final_read`, an acknowledged add that no read follows makes the verdict unknown.
void check_sets(jepsen::History& history, const std::vector<ObjectHistory>& objects,
                bool needs_final_read, AnomalyCollector& collector) {
  const bool has_final_marks =
      std::ranges::any_of(history.operations, &jepsen::Operation::is_final);
  const auto is_final_read = [&](const ModelRequest& request) {
    return request.function == ModelFunction::read && history.operations[request.index].is_final;
  };
  bool has_checked_element = false;
  std::size_t unchecked_add_count = 0;
  std::size_t missing_final_read_count = 0;
  for (const ObjectHistory& object : objects) {
    SetModelChecker checker(history, object, collector);
    has_checked_element |= checker.run_check();
    unchecked_add_count += checker.count_unchecked_adds();
    if (has_final_marks && std::ranges::none_of(object.requests, is_final_read))
      ++missing_final_read_count;
  }
  if (!has_checked_element) {
    collector.mark_inconclusive(Reason::no_final_read,
                                "No read succeeded after an add, so nothing was checked.");
    return;
  }
  if (missing_final_read_count > 0) {
    collector.mark_inconclusive(Reason::no_final_read,
                                fmt::format("For {}, no read marked :final? succeeded.",
                                            format_count(missing_final_read_count, "set")));
  }
  if (unchecked_add_count == 0) return;
  std::string note = fmt::format("No successful read follows {}, so a loss would not be detected.",
                                 format_count(unchecked_add_count, "acknowledged add"));
  if (needs_final_read) {
    collector.mark_inconclusive(Reason::no_final_read, std::move(note));
  } else {
    collector.add_note(std::move(note));
  }
}

PreparedCheck prepare_sets(jepsen::History& history, const ModelOptions& options,
                           bool needs_final_read) {
  return [&history, needs_final_read, objects = group_by_object(history, set_aliases, options)](
             const Budget&, AnomalyCollector& collector) {
    check_sets(history, objects, needs_final_read, collector);
  };
}

}  // namespace

PreparedCheck prepare_set(jepsen::History& history, const ModelOptions& options) {
  return prepare_sets(history, options, true);
}

PreparedCheck prepare_set_full(jepsen::History& history, const ModelOptions& options) {
  return prepare_sets(history, options, false);
}

}  // namespace faultline::models
