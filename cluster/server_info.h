#pragma once

#include <string>

#include "cluster/target.h"
#include "history/result.h"

namespace faultline {

// The server software and configuration that produced a result.
struct ServerInfo {
  std::string product;
  std::string version;
  // The settings that the user specified, and those that the harness requires.
  Settings non_stock_settings;
};

// Describes a cluster that the harness starts. Empty for an existing cluster, whose nodes must be
// queried.
ServerInfo get_server_info(const ClusterConfig& config);

void record_server_info(const ServerInfo& info, Result& result);

// Comment lines for the top of a TOML file.
std::string format_toml_comment(const ServerInfo& info);

}  // namespace faultline
