#pragma once

#include <string>
#include <vector>

#include "cluster/loopback/node_backend.h"

namespace faultline::cassandra {

// Returns the cassandra.yaml settings in which the harness's nodes differ from a stock
// installation, excluding addresses and tokens. None affects consistency or durability.
Settings get_harness_settings();

// Throws InputError for a key of `settings` that is reserved for the harness or is malformed.
// Cassandra validates the other keys at startup.
void check_settings(const Settings& settings);

// Writes cassandra.yaml and the other configuration files to `node.directory`, and returns the
// matching Java options. Throws HarnessError.
std::vector<std::string> write_node_configuration(const NodeSetup& node);

// Extracts the reason for a node's exit from its `log`. Throws InputError if one of `settings`
// caused the exit.
std::string parse_log_exit_reason(const std::string& log, const Settings& settings);

}  // namespace faultline::cassandra
