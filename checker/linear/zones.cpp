#include "checker/linear/zones.h"

#include <algorithm>

#include "base/contains.h"
#include "checker/linear/stale_values.h"

namespace faultline::linear {
namespace {

constexpr std::int64_t min_time = std::numeric_limits<std::int64_t>::min();

// The zone of a cluster of operations that are contiguous in every linearization: its earliest
// return and its latest invocation.
struct Zone {
  std::int64_t first_end = unbounded;
  std::int64_t last_begin = min_time;
  std::uint32_t first = none;  // `none` with `first_end == min_time` is the initial value
  std::uint32_t last = none;

  static Zone make_for_operation(const NormalizedOperation& operation) {
    return {operation.end, operation.begin, operation.source, operation.source};
  }
  void merge_zone(const Zone& other) {
    if (other.first_end < first_end) {
      first_end = other.first_end;
      first = other.first;
    }
    if (other.last_begin > last_begin) {
      last_begin = other.last_begin;
      last = other.last;
    }
  }
};

struct RegisterVersion {
  const NormalizedOperation* writer = nullptr;
  const NormalizedOperation* successor = nullptr;  // the `cas` that replaced it
  Zone reads;
  std::uint32_t observer = none;  // an `ok` operation that proves that it took effect
  bool took_effect = false;
  bool is_in_chain = false;
};

LinearizabilityResult make_invalid_result(ViolationKind violation_kind,
                                          std::initializer_list<std::uint32_t> ops) {
  LinearizabilityResult result{.verdict = Verdict::invalid, .violation_kind = violation_kind};
  for (const std::uint32_t op : ops) {
    if (op != none) result.ops.push_back(op);
  }
  return result;
}

class ZoneChecker {
 public:
  explicit ZoneChecker(const NormalizedHistory& normalized)
      : normalized_(normalized), versions_(normalized.value_count) {}

  LinearizabilityResult check_linearizability() {
    for (const auto* operations : {&normalized_.operations, &normalized_.crashed}) {
      for (const NormalizedOperation& operation : *operations) {
        if (operation.is_update()) {
          versions_[operation.output].writer = &operation;
        } else {
          versions_[operation.precondition].reads.merge_zone(Zone::make_for_operation(operation));
        }
      }
    }
    versions_[NormalizedHistory::initial].took_effect = true;
    for (const NormalizedOperation& operation : normalized_.operations) {
      if (!operation.is_optional && !confirm_value(operation)) return result_;
    }
    for (std::uint32_t value = 0; value < normalized_.value_count; ++value) {
      const RegisterVersion& version = versions_[value];
      const bool starts_chain =
          version.writer == nullptr || version.writer->action == RegisterAction::write;
      if (version.took_effect && starts_chain && !add_chain(value)) return result_;
    }
    if (find_cas_cycle()) return result_;
    return find_interleaving();
  }

  // Adds the operations that prove that the timed-out operations of `result` took effect.
  void add_support(LinearizabilityResult& result) const {
    for (const RegisterVersion& version : versions_) {
      if (version.writer == nullptr || !version.writer->is_optional) continue;
      if (contains(result.ops, version.writer->source))
        result.supporting_ops.push_back(version.observer);
    }
  }

  // Adds the `cas` operations that lie between two operations of `result` in one chain.
  void add_links(LinearizabilityResult& result) const {
    std::vector<std::size_t> sources = result.ops;
    sources.insert(sources.end(), result.supporting_ops.begin(), result.supporting_ops.end());
    std::ranges::sort(sources);
    std::vector<const NormalizedOperation*> members;
    std::vector<bool> is_anchor(normalized_.value_count);
    is_anchor[NormalizedHistory::initial] =
        result.violation_kind == ViolationKind::interleaved && result.ops.size() == 2;
    for (const auto* operations : {&normalized_.operations, &normalized_.crashed}) {
      for (const NormalizedOperation& operation : *operations) {
        if (!std::ranges::binary_search(sources, operation.source)) continue;
        members.push_back(&operation);
        is_anchor[operation.output] = true;
      }
    }
    for (const NormalizedOperation* member : members) {
      if (member->precondition == none || (member->is_update() && is_anchor[member->precondition]))
        continue;
      std::vector<std::size_t> path;
      const NormalizedOperation* writer = versions_[member->precondition].writer;
      // The size limit ends a circular chain.
      while (writer != nullptr && writer->action == RegisterAction::cas &&
             path.size() < normalized_.value_count) {
        path.push_back(writer->source);
        if (is_anchor[writer->precondition]) {
          result.linking_ops.insert(result.linking_ops.end(), path.rbegin(), path.rend());
          break;
        }
        writer = versions_[writer->precondition].writer;
      }
    }
  }

 private:
  // Marks the output of `operation` as written, and transitively each value that a `cas` replaced
  // to produce it. Returns false on a violation.
  bool confirm_value(const NormalizedOperation& operation) {
    const NormalizedOperation* reader = &operation;
    for (std::uint32_t value = operation.output; !versions_[value].took_effect;) {
      RegisterVersion& version = versions_[value];
      version.took_effect = true;
      version.observer = operation.source;
      if (version.writer == nullptr)
        return record_violation(make_invalid_result(ViolationKind::unwritten, {reader->source}));
      if (version.writer->action == RegisterAction::write) break;
      reader = version.writer;
      value = reader->precondition;
      const NormalizedOperation* other_successor =
          std::exchange(versions_[value].successor, reader);
      if (other_successor != nullptr) {
        return record_violation(
            make_invalid_result(ViolationKind::forked, {other_successor->source, reader->source}));
      }
    }
    return true;
  }

  // A write, its reads, the `cas` that replaced it, its reads and so on can come in one order only.
  bool add_chain(std::uint32_t value) {
    Zone chain;
    if (value == NormalizedHistory::initial) chain.first_end = min_time;
    const auto extend_chain = [&](const Zone& zone) {
      if (zone.first_end < chain.last_begin) {
        return record_violation(
            make_invalid_result(ViolationKind::reordered, {chain.last, zone.first}));
      }
      chain.merge_zone(zone);
      return true;
    };
    while (true) {
      RegisterVersion& version = versions_[value];
      version.is_in_chain = true;
      if (version.writer != nullptr && !extend_chain(Zone::make_for_operation(*version.writer)))
        return false;
      if (!extend_chain(version.reads)) return false;
      if (version.successor == nullptr) break;
      value = version.successor->output;
    }
    chains_.push_back(chain);
    return true;
  }

  // A version that took effect but is in no chain belongs to a cycle of `cas` operations.
  bool find_cas_cycle() {
    const auto unchained = std::ranges::find_if(versions_, [](const RegisterVersion& version) {
      return version.took_effect && !version.is_in_chain;
    });
    if (unchained == versions_.end()) return false;
    result_ = make_invalid_result(ViolationKind::circular, {});
    for (RegisterVersion* version = &*unchained; !version->is_in_chain;
         version = &versions_[version->writer->precondition]) {
      version->is_in_chain = true;
      result_.ops.push_back(version->writer->source);
    }
    return true;
  }

  // Two chains conflict if each has an operation that ended before one of the other began.
  LinearizabilityResult find_interleaving() {
    std::ranges::stable_sort(chains_, {}, &Zone::first_end);
    std::vector<const Zone*> latest;  // of the chains up to each position
    latest.reserve(chains_.size());
    for (auto chain = chains_.begin(); chain != chains_.end(); ++chain) {
      if (!latest.empty() && latest.back()->last_begin > chain->first_end) {
        const auto before = std::ranges::lower_bound(chains_.begin(), chain, chain->last_begin, {},
                                                     &Zone::first_end);
        const Zone* other =
            before == chains_.begin() ? nullptr : latest[before - chains_.begin() - 1];
        if (other != nullptr && other->last_begin > chain->first_end) {
          return make_invalid_result(
              ViolationKind::interleaved,
              {other->first, other->first == none ? none : chain->last, chain->first, other->last});
        }
      }
      const bool is_later = latest.empty() || chain->last_begin > latest.back()->last_begin;
      latest.push_back(is_later ? &*chain : latest.back());
    }
    return {};
  }

  bool record_violation(LinearizabilityResult result) {
    result_ = std::move(result);
    return false;
  }

  const NormalizedHistory& normalized_;
  std::vector<RegisterVersion> versions_;
  std::vector<Zone> chains_;
  LinearizabilityResult result_;
};

}  // namespace

LinearizabilityResult check_unique_writes(const RegisterHistory& history,
                                          const NormalizedHistory& normalized) {
  ZoneChecker checker(normalized);
  LinearizabilityResult result = checker.check_linearizability();
  if (result.verdict == Verdict::valid) return result;
  // A stale value, if there is one, makes a simpler witness.
  if (auto stale_result = find_stale_value(history, normalized)) return *stale_result;
  checker.add_support(result);
  checker.add_links(result);
  return result;
}

}  // namespace faultline::linear
