#include "cluster/server_info.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/cassandra/configuration.h"
#include "cluster/cassandra/jvm.h"
#include "cluster/default_settings.h"
#include "server/membership/range_streamer.h"

namespace faultline {
namespace {

// A flavor's quorums and versioning are flags, which every result's summary names.
Settings get_non_stock_flavor_settings(Settings settings) {
  for (const char* const flag : {"n", "r", "w", "pr", "pw", "dw", "versioning"}) {
    settings.erase(flag);
  }
  for (const auto& [name, value] : add_defaults({{"flavor", ""}}, DefaultsProfile::stock)) {
    if (settings.contains(name) && to_lower(settings.at(name)) == value) settings.erase(name);
  }
  return settings;
}

}  // namespace

ServerInfo get_server_info(const ClusterConfig& config) {
  const TargetProfile profile = get_target_profile(config);
  if (profile.is_existing_cluster) return {.product = profile.product};
  ServerInfo info{.product = profile.product, .version = profile.version};
  if (config.flavor != nullptr) {
    info.non_stock_settings = get_non_stock_flavor_settings(config.settings);
    return info;
  }
  Settings& settings = info.non_stock_settings;
  settings = config.settings;
  settings["num_tokens"] = std::to_string(config.layout.front().tokens.size());
  if (profile.is_bundled) {
    settings["cassandra.ring_delay_ms"] = std::to_string(server::ring_delay / 1ms);
  } else {
    settings.merge(cassandra::get_harness_settings());
    settings.merge(cassandra::get_jvm_settings());
  }
  std::erase_if(settings, [](const auto& setting) {
    return is_stock_setting(setting.first, setting.second);
  });
  return info;
}

void record_server_info(const ServerInfo& info, Result& result) {
  result.server_product = info.product;
  result.server_version = info.version;
  result.non_stock_settings = info.non_stock_settings;
}

std::string format_toml_comment(const ServerInfo& info) {
  std::string comment;
  const auto add_line = [&](std::string text) {
    std::ranges::replace(text, '\n', ' ');
    comment += "# " + escape_control_characters(text) + '\n';
  };
  if (!info.product.empty()) add_line(fmt::format("Server: {} {}", info.product, info.version));
  for (const auto& [name, value] : info.non_stock_settings) {
    add_line(fmt::format("Not stock: {}={}", name, value));
  }
  return comment;
}

}  // namespace faultline
