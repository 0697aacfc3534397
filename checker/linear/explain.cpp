#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "checker/linear/linearizability.h"

namespace faultline::linear {
namespace {

constexpr std::size_t max_ops_per_sentence = 12;  // in one sentence
constexpr std::size_t max_witness_ops = 50;

class ViolationFormatter {
 public:
  ViolationFormatter(const RegisterHistory& history, const WitnessFormatOptions& format_options)
      : history_(history), format_options_(format_options) {}

  std::string format_violation(ViolationKind violation_kind,
                               const std::vector<std::size_t>& ops) const {
    switch (violation_kind) {
      case ViolationKind::unwritten:
        return fmt::format("{} found {}, which was never written.", format_short_name(ops[0]),
                           format_observed_value(ops[0]));
      case ViolationKind::failed_write:
        return fmt::format("{} found {}, but {} failed, and no other write of it had begun.",
                           format_short_name(ops[1]), format_observed_value(ops[1]),
                           format_name(ops[0]));
      case ViolationKind::future_write:
        return fmt::format("{} found {} and ended before any write of it began, such as {}.",
                           format_short_name(ops[1]), format_observed_value(ops[1]),
                           format_name(ops[0]));
      case ViolationKind::overwritten:
        return format_overwritten(ops);
      case ViolationKind::forked:
        return fmt::format("{} and {} both took effect, but {} can be replaced only once.",
                           format_name(ops[0]), format_name(ops[1]), format_observed_value(ops[0]));
      case ViolationKind::circular:
        return fmt::format("each of {} needs a value that only another of them writes.",
                           format_list(ops));
      case ViolationKind::reordered:
        return fmt::format("{} ended before {} began, but its value can only have come later.",
                           format_name(ops[1]), format_name(ops[0]));
      case ViolationKind::interleaved:
        return format_interleaved(ops);
      default:
        return format_no_linearization(ops);
    }
  }

  // Like `format_name`, but omits the value of a read.
  std::string format_short_name(std::size_t index) const {
    if (history_.ops[index].action != RegisterAction::read) return format_name(index);
    return fmt::format("the read ({})", format_options_.format_op(index));
  }

  std::string format_name(std::size_t index) const {
    const RegisterOperation& op = history_.ops[index];
    constexpr std::array<std::string_view, 4> nouns{"read of", "write of", "change from",
                                                    "append of"};
    const std::string from =
        op.action == RegisterAction::cas ? format_observed_value(index) + " to " : "";
    const std::string action =
        format_options_.format_action
            ? format_options_.format_action(index)
            : fmt::format("{} {}{}", nouns.at(static_cast<std::size_t>(op.action)), from,
                          format_options_.format_value(op.value));
    return fmt::format("the {}{} ({})", op.outcome == Outcome::info ? "timed-out " : "", action,
                       format_options_.format_op(index));
  }

  std::string format_list(const std::vector<std::size_t>& ops) const {
    const std::size_t omitted_count = ops.size() - std::min(ops.size(), max_ops_per_sentence - 1);
    std::vector<std::string> names;
    for (std::size_t index = omitted_count; index < ops.size(); ++index)
      names.push_back(format_name(ops[index]));
    if (omitted_count > 0) names.push_back(format_count(omitted_count, "earlier operation"));
    const std::string last = names.back();
    names.pop_back();
    return names.empty() ? last : join_text(names, ", ") + " and " + last;
  }

 private:
  std::string format_overwritten(const std::vector<std::size_t>& ops) const {
    const std::size_t other = ops[ops.size() - 2];
    const std::string start =
        fmt::format("{} found {}, but began after {} had ended", format_short_name(ops.back()),
                    format_observed_value(ops.back()), format_name(other));
    if (ops.size() == 2) return start + ", and nothing had written the initial value back.";
    return fmt::format("{}, and that began after the last write of {} had ended: {}.", start,
                       format_observed_value(ops.back()), format_name(ops[0]));
  }

  std::string format_interleaved(const std::vector<std::size_t>& ops) const {
    if (ops.size() == 2) {
      return fmt::format(
          "{} builds on the initial value, but began after {} had ended, which builds on a write "
          "that replaced it.",
          format_name(ops[1]), format_name(ops[0]));
    }
    return fmt::format(
        "{} ended before {} began, and {} ended before {} began. The first and last build on one "
        "write and the other two on another, so each write must come before the other.",
        format_name(ops[0]), format_name(ops[1]), format_name(ops[2]), format_name(ops[3]));
  }

  std::string format_no_linearization(const std::vector<std::size_t>& ops) const {
    const std::string last = fmt::format("{} cannot have found {}", format_short_name(ops.back()),
                                         format_observed_value(ops.back()));
    if (ops.size() == 1) return last + ": no order of the writes that had begun gives that value.";
    return fmt::format(
        "{}, given {}. In every order, each write of that value is already overwritten.", last,
        format_list({ops.begin(), ops.end() - 1}));
  }

  std::string format_observed_value(std::size_t index) const {
    const RegisterOperation& op = history_.ops[index];
    return format_options_.format_value(op.action == RegisterAction::cas ? op.expected : op.value);
  }

  const RegisterHistory& history_;
  const WitnessFormatOptions& format_options_;
};

}  // namespace

Witness make_witness(const RegisterHistory& history, const LinearizabilityResult& result,
                     const WitnessFormatOptions& format_options) {
  const ViolationFormatter formatter(history, format_options);
  Witness witness{.text = formatter.format_violation(result.violation_kind, result.ops)};
  witness.text.replace(0, 1, to_upper(witness.text.substr(0, 1)));
  // Adds the last of `ops` that fit, and returns those that were not yet in the witness.
  const auto add_ops = [&](const std::vector<std::size_t>& ops) {
    std::vector<std::size_t> is_new;
    const std::size_t remaining_count = max_witness_ops - witness.ops.size();
    for (const std::size_t op : std::span(ops).last(std::min(ops.size(), remaining_count))) {
      if (contains(witness.ops, op)) continue;
      witness.ops.push_back(op);
      is_new.push_back(op);
    }
    return is_new;
  };
  add_ops(result.ops);
  const std::vector<std::size_t> support = add_ops(result.supporting_ops);
  const std::vector<std::size_t> links = add_ops(result.linking_ops);
  if (!support.empty()) {
    witness.text +=
        fmt::format(result.violation_kind == ViolationKind::no_linearization
                        ? fmt::runtime(" The last writes of that value: {}.")
                        : fmt::runtime(" The timed-out operations took effect, as shown by {}."),
                    formatter.format_list(support));
  }
  if (!links.empty())
    witness.text +=
        fmt::format(" The values derive from each other through {}.", formatter.format_list(links));
  std::ranges::stable_sort(witness.ops, {}, [&](std::size_t op) { return history.ops[op].begin; });
  return witness;
}

}  // namespace faultline::linear
