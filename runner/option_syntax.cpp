#include "runner/option_syntax.h"

#include <cctype>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "checker/forbidden_anomalies.h"
#include "history/nemesis_lines.h"

namespace faultline {
namespace {

template <class Enum>
OptionSyntax<Enum> make_enum_syntax(std::string_view noun, const std::vector<Enum>& values) {
  const auto format = [](Enum value) { return std::string(get_name(value)); };
  const auto parse = [=](std::string_view text) {
    std::vector<std::string> names;
    for (const Enum value : values) {
      if (is_same_name(get_name(value), trim_whitespace(text))) return value;
      names.push_back(format(value));
    }
    throw InputError(format_unknown_name_error(noun, text, names));
  };
  return {parse, format};
}

std::string copy_option_text(std::string_view text) { return std::string(text); }
std::string format_option_number(double number) { return fmt::format("{}", number); }
std::string format_level_name(ConsistencyLevel level) { return to_lower(get_name(level)); }

}  // namespace

OptionSyntax<std::string> make_text_syntax() { return {copy_option_text, copy_option_text}; }

template <class Integer>
OptionSyntax<Integer> make_integer_syntax(std::int64_t min, std::int64_t max) {
  return {
      [=](std::string_view text) { return static_cast<Integer>(parse_integer(text, min, max)); },
      [](Integer value) { return std::to_string(value); }};
}
template OptionSyntax<int> make_integer_syntax(std::int64_t, std::int64_t);
template OptionSyntax<std::uint32_t> make_integer_syntax(std::int64_t, std::int64_t);
template OptionSyntax<std::uint64_t> make_integer_syntax(std::int64_t, std::int64_t);

OptionSyntax<bool> make_boolean_syntax() {
  return {parse_boolean, [](bool value) { return value ? "true" : "false"; }};
}

OptionSyntax<Duration> make_duration_syntax(Duration min) {
  const auto parse = [=](std::string_view text) {
    const Duration duration = parse_duration(text);
    if (duration >= min) return duration;
    throw InputError(fmt::format("'{}' is less than {}", text, format_duration(min)));
  };
  return {parse, format_exact_duration};
}

OptionSyntax<double> make_fraction_syntax() {
  return {[](std::string_view text) { return parse_number(text, 0, 1); }, format_option_number};
}

OptionSyntax<double> make_rate_syntax() {
  const auto parse = [](std::string_view text) {
    const bool is_unlimited = parse_number(text, 0, 1e9) == 0;
    return is_unlimited ? 0 : parse_number(text, 0.001, 1e9);
  };
  return {parse, format_option_number};
}

OptionSyntax<ConsistencyLevel> make_level_syntax() { return {parse_level, format_level_name}; }

OptionSyntax<ReplicaCount> make_replica_count_syntax() {
  const auto parse = [](std::string_view text) -> ReplicaCount {
    text = trim_whitespace(text);
    const bool is_name = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
    if (is_name) return parse_level(text);
    return static_cast<int>(parse_integer(text, 0, kv::max_replicas));
  };
  const auto format = [](const ReplicaCount& count) {
    const auto* level = std::get_if<ConsistencyLevel>(&count);
    return level != nullptr ? format_level_name(*level) : std::to_string(std::get<int>(count));
  };
  return {parse, format};
}

OptionSyntax<kv::VersioningScheme> make_versioning_syntax() {
  using kv::VersioningScheme;
  return make_enum_syntax<VersioningScheme>(
      "versioning", {VersioningScheme::lww, VersioningScheme::vv, VersioningScheme::dvv});
}

OptionSyntax<std::vector<std::pair<NodeId, double>>> make_capacity_syntax() {
  using CapacityWeights = std::vector<std::pair<NodeId, double>>;
  const auto parse = [](std::string_view text) {
    CapacityWeights weights;
    for (const std::string& item : split_text(text, ',')) {
      const std::vector<std::string> parts = split_text(item, ':');
      if (parts.size() != 2) {
        throw InputError(fmt::format("'{}' is not NODE:FACTOR, such as n1:2", item));
      }
      weights.emplace_back(parse_node_name(to_lower(parts[0])), parse_number(parts[1], 0.01, 100));
    }
    return weights;
  };
  const auto format = [](const CapacityWeights& weights) {
    std::vector<std::string> items;
    for (const auto& [node, weight] : weights) {
      items.push_back(fmt::format("{}:{}", format_node_name(node), weight));
    }
    return join_text(items, ",");
  };
  return {parse, format};
}

OptionSyntax<TimestampSource> make_timestamp_source_syntax() {
  return make_enum_syntax<TimestampSource>("timestamp source",
                                           {TimestampSource::client, TimestampSource::server});
}

OptionSyntax<std::vector<std::string>> make_fault_list_syntax() {
  const auto parse = [](std::string_view text) {
    std::vector<std::string> names = split_text(text, ',');
    if (names.empty()) throw InputError("expected a list of faults, all or none");
    if (names.size() == 1 && is_same_name(names[0], "none")) names.clear();
    return names;
  };
  return {parse, format_fault_names};
}

OptionSyntax<Concurrency> make_concurrency_syntax() {
  const auto parse = [](std::string_view text) {
    const bool is_per_node = text.ends_with('n');
    if (is_per_node) text.remove_suffix(1);
    return Concurrency{static_cast<int>(parse_integer(text, 1, max_concurrency)), is_per_node};
  };
  const auto format = [](const Concurrency& concurrency) {
    return fmt::format("{}{}", concurrency.worker_count, concurrency.is_per_node ? "n" : "");
  };
  return {parse, format};
}

OptionSyntax<KeyDistribution> make_key_distribution_syntax() {
  return make_enum_syntax<KeyDistribution>(
      "distribution",
      {KeyDistribution::uniform, KeyDistribution::zipf, KeyDistribution::exponential});
}

OptionSyntax<std::string> make_forbid_syntax() {
  const auto parse = [](std::string_view text) {
    const ForbiddenAnomalies validated(text);
    return std::string(text);
  };
  return {parse, copy_option_text};
}

}  // namespace faultline
