#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "server/node.h"

namespace faultline {

// The parameters of a bundled node that runs as its own process.
struct BundledNodeOptions {
  server::NodeConfig node;
  std::uint16_t admin_port = 0;
  std::uint16_t http_port = 0;                          // for a flavor with an HTTP API
  std::optional<std::filesystem::path> data_directory;  // a temporary one if absent
  std::optional<std::filesystem::path> clock_file;      // in `data_directory` if absent
};

// Serves clients, peers and the admin API, and logs to stderr, until the process is interrupted.
void run_bundled_node(const BundledNodeOptions& options);

}  // namespace faultline
