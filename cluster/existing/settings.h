#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "base/time.h"
#include "cql/response.h"

namespace faultline::existing {

// Every `name` and `value` of system_views.settings or system.config, in the spelling of Cassandra
// 5.0. It may hold secrets.
Settings parse_node_settings(const cql::Response& response);

// Returns the subset of `node_settings` that affects a verdict.
Settings select_checked_settings(const Settings& node_settings);

// Whether `name` is one that select_checked_settings keeps and the bundled server does not have.
bool is_checker_only_setting(std::string_view name);

// Merges the settings of several nodes. Where they differ, the result has the value under which
// most data can be lost, and the name is appended to `differing_names`.
Settings merge_least_safe(const std::vector<Settings>& nodes,
                          std::vector<std::string>& differing_names);

// The subset of checked settings that differs from a stock installation.
Settings select_non_stock_settings(Settings settings, bool is_scylla);

Duration get_duration_setting(const Settings& settings, const std::string& name,
                              Duration default_value);

}  // namespace faultline::existing
