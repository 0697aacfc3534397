#include "history/reason.h"

#include <algorithm>
#include <array>

namespace faultline {
namespace {

struct NamedReason {
  Reason reason;
  std::string_view name;
};

constexpr auto named_reasons = std::to_array<NamedReason>({
    {Reason::none, ""},
    {Reason::anomaly, "anomaly"},
    {Reason::low_success_rate, "low-success-rate"},
    {Reason::no_write, "no-write"},
    {Reason::no_read, "no-read"},
    {Reason::no_final_read, "no-final-read"},
    {Reason::nothing_checked, "nothing-checked"},
    {Reason::not_tested, "not-tested"},
    {Reason::not_drained, "not-drained"},
    {Reason::fault_not_injected, "fault-not-held"},
    {Reason::truncated, "cut-off"},
    {Reason::repeated_values, "repeated-values"},
    {Reason::time_limit, "time-limit"},
    {Reason::memory_limit, "memory-limit"},
    {Reason::too_concurrent, "too-concurrent"},
    {Reason::not_needed, "not-needed"},
    {Reason::skipped, "skipped"},
    {Reason::unsupported, "unsupported"},
    {Reason::no_seed, "no-seed"},
    {Reason::bad_input, "bad-input"},
    {Reason::unhealthy, "unhealthy"},
    {Reason::locked, "locked"},
    {Reason::unreachable, "unreachable"},
    {Reason::interrupted, "interrupted"},
    {Reason::harness_failed, "harness-failed"},
    {Reason::not_recovered, "not-recovered"},
});
static_assert(named_reasons.size() == static_cast<std::size_t>(Reason::not_recovered) + 1);

}  // namespace

std::string_view get_name(Reason reason) {
  return std::ranges::find(named_reasons, reason, &NamedReason::reason)->name;
}

std::optional<Reason> find_reason(std::string_view name) {
  const auto entry = std::ranges::find(named_reasons, name, &NamedReason::name);
  return entry == named_reasons.end() ? std::nullopt : std::optional(entry->reason);
}

}  // namespace faultline
