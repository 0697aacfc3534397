#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"

namespace faultline {

// Parses `--topology`: `dc1:3`, `eu:3,us:3`, or with racks `eu:2+2+1`. Racks are rack1, rack2, ...
// If `tokens_per_node` is 1, the i-th of the k nodes of a datacenter whose first node is nF has the
// token -2^63 + i * floor(2^64 / k) + F. Otherwise the tokens are pseudorandom, seeded by the
// node's index. Throws InputError.
Layout parse_topology(std::string_view text, int tokens_per_node = 1);

// Returns the datacenter names in order of first occurrence in `layout`.
std::vector<std::string> list_datacenters(const Layout& layout);
NodeIds list_all_nodes(const Layout& layout);
NodeIds list_nodes_in_dc(const Layout& layout, std::string_view dc);

}  // namespace faultline
