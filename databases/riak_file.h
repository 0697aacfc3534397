#pragma once

#include <string>
#include <vector>

#include "runner/test_config.h"

namespace faultline::kv {

// Whether `target` is a cluster file with `protocol = "riak"`. Throws InputError.
bool is_riak_file(const std::string& target);

// Returns the HTTP endpoints in a Riak cluster file, at least one. Throws InputError.
std::vector<Endpoint> read_riak_contacts(const std::string& path);

// Sets the layout, contacts and bucket of `config` from its environment. Throws InputError.
void apply_riak_cluster(TestConfig& config);

}  // namespace faultline::kv
