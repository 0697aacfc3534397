#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runner/test_options.h"

namespace faultline {

// The text form of one type of option value. `parse` throws InputError, and inverts `format`.
template <class Value>
struct OptionSyntax {
  std::function<Value(std::string_view)> parse;
  std::function<std::string(const Value&)> format;
};

OptionSyntax<std::string> make_text_syntax();
// Defined for int, std::uint32_t and std::uint64_t.
template <class Integer>
OptionSyntax<Integer> make_integer_syntax(std::int64_t min, std::int64_t max);
OptionSyntax<bool> make_boolean_syntax();
OptionSyntax<Duration> make_duration_syntax(Duration min);
OptionSyntax<double> make_fraction_syntax();
OptionSyntax<double> make_rate_syntax();
OptionSyntax<ConsistencyLevel> make_level_syntax();
OptionSyntax<ReplicaCount> make_replica_count_syntax();
OptionSyntax<kv::VersioningScheme> make_versioning_syntax();
OptionSyntax<std::vector<std::pair<NodeId, double>>> make_capacity_syntax();
OptionSyntax<TimestampSource> make_timestamp_source_syntax();
OptionSyntax<std::vector<std::string>> make_fault_list_syntax();
OptionSyntax<Concurrency> make_concurrency_syntax();
OptionSyntax<KeyDistribution> make_key_distribution_syntax();
OptionSyntax<std::string> make_forbid_syntax();

// The maximum number of workers of a test.
inline constexpr int max_concurrency = 10'000;

}  // namespace faultline
