#include "checker/forbidden_anomalies.h"

#include <algorithm>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"

namespace faultline {
namespace {

template <class Entry, std::size_t Count>
const Entry* find_entry(const std::array<const Entry*, Count>& entries, std::string_view kind,
                        std::string_view name) {
  std::vector<std::string> valid_names;
  for (const Entry* entry : entries) {
    if (is_same_name(entry->name, name)) return entry;
    valid_names.emplace_back(entry->name);
  }
  throw InputError(format_unknown_name_error(kind, name, valid_names));
}

// Sentinel for an anomaly without a cause.
constexpr Cause unexplained{"unexplained"};

const Cause* parse_cause(std::string_view name) {
  return name.empty() || is_same_name(name, unexplained.name)
             ? &unexplained
             : find_entry(cause::all, "cause", name);
}

}  // namespace

ForbiddenAnomalies::ForbiddenAnomalies(std::string_view text) {
  for (const std::string_view item : split_text(text, ',')) {
    const std::size_t colon = item.find(':');
    const std::string_view name = trim_whitespace(item.substr(0, colon));
    rules_.push_back(
        {is_same_name(name, "all") ? nullptr : find_entry(anomaly::all, "anomaly", name),
         colon == std::string_view::npos ? nullptr
                                         : parse_cause(trim_whitespace(item.substr(colon + 1)))});
  }
}

bool ForbiddenAnomalies::is_forbidden(const AnomalyKind& kind, const Cause* cause) const {
  return cause == nullptr || matches_rule(kind, cause);
}

bool ForbiddenAnomalies::is_listed(std::string_view anomaly, std::string_view cause) const {
  return matches_rule(*find_entry(anomaly::all, "anomaly", anomaly), parse_cause(cause));
}

std::vector<const AnomalyKind*> ForbiddenAnomalies::get_named_kinds() const {
  std::vector<const AnomalyKind*> kinds;
  for (const ForbiddenAnomalyRule& rule : rules_) {
    if (rule.kind != nullptr && !contains(kinds, rule.kind)) {
      kinds.push_back(rule.kind);
    }
  }
  return kinds;
}

bool ForbiddenAnomalies::matches_rule(const AnomalyKind& kind, const Cause* cause) const {
  return std::ranges::any_of(rules_, [&](const ForbiddenAnomalyRule& rule) {
    return (rule.kind == nullptr || rule.kind == &kind || rule.kind == kind.special_case_of) &&
           (rule.cause == nullptr || rule.cause == cause);
  });
}

}  // namespace faultline
