#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/node.h"

namespace faultline {

// Selects the default values for the settings that the user does not specify.
enum class DefaultsProfile : std::uint8_t {
  stock,   // those of the cassandra.yaml that ships with Cassandra
  legacy,  // those of `faultline node`, and of a scenario file without `defaults = "stock"`
};

// Adds each setting whose default differs between the two profiles, unless `settings` has it. A
// key-value flavor has `commitlog_sync: batch` in both profiles.
Settings add_defaults(Settings settings, DefaultsProfile defaults);

// Adds the stock value of every absent setting that decides when a write is durable or hinted. A
// setting that is absent from the result, such as commitlog_compression, is off.
Settings get_effective_settings(Settings settings, std::string_view cassandra_version);

// False also for a setting whose stock value is not known here.
bool is_stock_setting(const std::string& name, const std::string& value);

}  // namespace faultline
