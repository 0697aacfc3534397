#pragma once

#include "server/node.h"

namespace faultline::kv {

// The key-value implementations of `server::validate_settings` and `server::NodeService`.
void validate_settings(const Settings& settings, const std::string& bug);
std::unique_ptr<server::NodeService> make_service(server::NodeConfig config, Host& host, Disk& disk,
                                                  internode::Transport& transport);

}  // namespace faultline::kv
